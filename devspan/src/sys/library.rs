//! Keeps devspan's code in memory when it is part of a shared library that the program unloads.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Keeps the library in memory until the process ends, however often it is unloaded. To be called
/// before the system is handed any of its code: a thread, a handler or a callback.
pub fn pin() {
    // Not a `Once`: a second caller may hold the loader's lock, which the first is waiting for.
    static IS_PINNED: AtomicBool = AtomicBool::new(false);
    if !IS_PINNED.swap(true, Relaxed) {
        pin_library_at((&raw const IS_PINNED).cast());
    }
}

#[cfg(unix)]
fn pin_library_at(address: *const c_void) {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `found` is plain data, and its name is the loader's own string. Nothing is loaded, so
    // no code runs.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let has_name = libc::dladdr(address, &mut found) != 0 && !found.dli_fname.is_null();
        if has_name && libc::dlopen(found.dli_fname, flags).is_null() {
            // It is the program itself, which must not find this error later.
            libc::dlerror();
        }
    }
}

#[cfg(windows)]
fn pin_library_at(address: *const c_void) {
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
    }
    // SAFETY: with these flags the name is only compared as an address, and one handle is written.
    unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, address, &mut std::ptr::null_mut()) };
}
