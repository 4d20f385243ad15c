//! What the `nvtx` crate links but does not offer: a tool that is part of the program, and range
//! IDs of all 64 bits. These are NVTX's weak symbols, which are relied on only on Linux.
#![allow(unsafe_code)]

pub use system::{RangeId, end_range, has_linked_tool, start_range};

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{CString, c_char, c_int, c_uint, c_void};

    pub type RangeId = u64;

    /// Those of nvtxTypes.h.
    const CORE_MODULE: c_int = 1;
    const RANGE_START: usize = 5;
    const RANGE_END: usize = 7;

    unsafe extern "C" {
        static mut InitializeInjectionNvtx2_fnptr: *const c_void;
        fn nvtxEtiGetModuleFunctionTable_v3(
            module: c_int,
            slots: &mut *const *const c_void,
            count: &mut c_uint,
        ) -> c_int;
    }

    pub fn has_linked_tool() -> bool {
        // SAFETY: a tool sets it before the first NVTX call, as NVTX itself requires.
        !unsafe { InitializeInjectionNvtx2_fnptr }.is_null()
    }

    /// `title` holds no NUL.
    pub fn start_range(title: String) -> RangeId {
        type Start = unsafe extern "C" fn(*const c_char) -> RangeId;
        let title = CString::new(title).unwrap_or_default();
        // SAFETY: that is the slot's type, and the string outlives the call.
        unsafe { function::<Start>(RANGE_START).map_or(0, |start| start(title.as_ptr())) }
    }

    pub fn end_range(id: RangeId) {
        // SAFETY: that is the slot's type.
        unsafe {
            if let Some(end) = function::<unsafe extern "C" fn(RangeId)>(RANGE_END) {
                end(id);
            }
        }
    }

    /// What NVTX's own inline functions call: at first its initialiser, and then the tool, if any.
    ///
    /// # Safety
    ///
    /// `slot` is in the core module, and `F` is the type of its function.
    unsafe fn function<F: Copy>(slot: usize) -> Option<F> {
        let mut slots = std::ptr::null();
        // SAFETY: the table is static, and each entry points to a function pointer that may be
        // null.
        unsafe {
            let is_found = nvtxEtiGetModuleFunctionTable_v3(CORE_MODULE, &mut slots, &mut 0) != 0;
            is_found.then(|| (*slots.add(slot)).cast::<Option<F>>().read_volatile())?
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub type RangeId = i32;

    pub fn has_linked_tool() -> bool {
        false
    }

    pub fn start_range(title: String) -> RangeId {
        ::nvtx::range_start!("{title}")
    }

    pub fn end_range(id: RangeId) {
        ::nvtx::range_end!(id);
    }
}
