//! Asks the CPU for memory ahead of its use. A future that has waited is seldom still in the cache.
#![allow(unsafe_code)]

const LINE: usize = 64;

/// Does not wait, and does nothing on other CPUs than x86-64.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    for offset in (0..size_of::<T>()).step_by(LINE) {
        let _address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has the instruction, and it takes any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
        }
    }
}
