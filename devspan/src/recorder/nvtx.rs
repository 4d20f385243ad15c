//! Ranges for Nsight. The `nvtx` crate allocates for each, so it is called only under a tool.

use std::fmt;
use std::sync::LazyLock;

use crate::site::Key;

/// Whether a tool has asked NVTX to load it.
pub fn is_attached() -> bool {
    static ATTACHED: LazyLock<bool> = LazyLock::new(|| {
        let variable =
            if usize::BITS == 64 { "NVTX_INJECTION64_PATH" } else { "NVTX_INJECTION32_PATH" };
        std::env::var_os(variable).is_some_and(|path| !path.is_empty())
    });
    *ATTACHED
}

/// `label` or `label[key]`, with NUL spelt out, since C ends a string there.
#[derive(Clone, Copy)]
pub struct Title<'a>(pub &'a str, pub Option<Key<'a>>);

/// A range on this thread's stack.
pub struct Pushed(());

/// A range that may end on another thread.
pub struct Started(i32);

impl Title<'_> {
    pub fn push(self) -> Option<Pushed> {
        // Tools return an error here while working well, so the pop does not depend on it.
        is_attached().then(|| ::nvtx::range_push!("{self}")).map(|_| Pushed(()))
    }

    pub fn start(self) -> Option<Started> {
        is_attached().then(|| Started(::nvtx::range_start!("{self}")))
    }

    pub fn mark(self) {
        if is_attached() {
            ::nvtx::mark!("{self}");
        }
    }
}

impl Drop for Pushed {
    fn drop(&mut self) {
        ::nvtx::range_pop!();
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let id = self.0;
        ::nvtx::range_end!(id);
    }
}

impl fmt::Display for Title<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.1 {
            Some(key) => format!("{}[{key}]", self.0),
            None => self.0.into(),
        };
        f.write_str(&text.replace('\0', "\\0"))
    }
}
