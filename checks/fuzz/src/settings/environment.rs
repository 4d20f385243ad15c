//! Gives each input an environment of its own, as if it were a new process.

use std::ffi::CString;
use std::sync::LazyLock;

/// The process has these variables and no others, until this is dropped.
pub struct Environment {
    _variables: Vec<CString>,
}

impl Environment {
    /// `set_var` would leak each value.
    pub fn of(lines: &[u8]) -> Self {
        let lines = lines.split(|&byte| byte == b'\n').filter(|line| line.contains(&b'='));
        let variables = Vec::from_iter(lines.filter_map(|line| CString::new(line).ok()));
        // SAFETY: no other thread uses the environment, and the strings live until it is cleared.
        unsafe {
            libc::clearenv();
            variables.iter().for_each(|variable| _ = libc::putenv(variable.as_ptr().cast_mut()));
        }
        Self { _variables: variables }
    }
}

impl Drop for Environment {
    fn drop(&mut self) {
        // SAFETY: no other thread uses the environment.
        unsafe { libc::clearenv() };
    }
}

/// A copy of `setting` that reads the environment again.
pub fn afresh<T>(setting: &LazyLock<T>) -> LazyLock<T> {
    assert!(LazyLock::get(setting).is_none());
    // SAFETY: one that was never read holds only a function pointer, and no other thread has it.
    unsafe { std::ptr::read(setting) }
}
