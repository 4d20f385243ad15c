//! The names of kernels, each demangled once. They are bounded, and kept for good.

use std::ffi::CStr;
use std::sync::Arc;

use crate::summary::is_communication;
use crate::sys::QuickMap;
use crate::text::OVERFLOW;

const MOST_NAMES: usize = 16_384;
/// In characters. A few nested templates can demangle to megabytes.
const LONGEST_NAME: usize = 1_024;

pub struct KernelName {
    mangled: Box<CStr>,
    pub text: Arc<str>,
    pub is_communication: bool,
}

#[derive(Default)]
pub(super) struct KernelNames {
    /// A name that is loaded later can be at the same address, so this is only a guess.
    by_address: QuickMap<usize, &'static KernelName>,
    by_text: QuickMap<&'static CStr, &'static KernelName>,
}

impl KernelNames {
    pub fn of(&mut self, mangled: &CStr) -> &'static KernelName {
        let address = mangled.as_ptr().addr();
        if let Some(guess) = self.by_address.get(&address).filter(|it| *it.mangled == *mangled) {
            return guess;
        }
        let is_full = self.by_text.len() >= MOST_NAMES && !self.by_text.contains_key(mangled);
        let mangled = if is_full { c"" } else { mangled };
        let name = self.by_text.get(mangled).copied().unwrap_or_else(|| self.add(mangled));
        if self.by_address.len() >= MOST_NAMES {
            self.by_address.clear();
        }
        self.by_address.insert(address, name);
        name
    }

    fn add(&mut self, mangled: &CStr) -> &'static KernelName {
        let text: Arc<str> =
            if mangled.is_empty() { OVERFLOW.into() } else { demangle(mangled).into() };
        let name =
            KernelName { mangled: mangled.into(), is_communication: is_communication(&text), text };
        let name = Box::leak(Box::new(name));
        self.by_text.insert(&name.mangled, name);
        name
    }
}

/// Takes text until it has enough, and then stops its writer.
struct Beginning {
    text: String,
    /// In characters.
    room: usize,
}

impl std::fmt::Write for Beginning {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        for letter in text.chars().take(self.room) {
            self.text.push(letter);
            self.room -= 1;
        }
        if self.room == 0 { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn demangle(mangled: &CStr) -> String {
    // Without this check, a kernel named `f` would be taken for the type `float`.
    let bytes = Some(mangled.to_bytes()).filter(|bytes| bytes.starts_with(b"_Z"));
    let mut name = Beginning { text: String::new(), room: LONGEST_NAME };
    let symbol = bytes.and_then(|bytes| cpp_demangle::Symbol::new(bytes).ok());
    match symbol.map(|symbol| symbol.structured_demangle(&mut name, &Default::default())) {
        Some(written) if written.is_ok() || name.room == 0 => name.text,
        _ => mangled.to_string_lossy().chars().take(LONGEST_NAME).collect(),
    }
}
