//! Users' text, made safe for a terminal. A *name* is a label with its key, if it has one.

mod fit;
pub mod grid;
pub mod kernel;
pub mod section;
pub mod units;

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::sync::Arc;

/// Implements `Debug` with what the named methods return. A last `..` says that there is more.
macro_rules! debug_by_methods {
    ($type:ident { $($method:ident),* }) => { debug_by_methods!(finish: $type $($method)*); };
    ($type:ident { $($method:ident,)* .. }) => {
        debug_by_methods!(finish_non_exhaustive: $type $($method)*);
    };
    ($finish:ident: $type:ident $($method:ident)*) => {
        impl core::fmt::Debug for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($type))
                    $(.field(stringify!($method), &self.$method()))*
                    .$finish()
            }
        }
    };
}
pub(crate) use debug_by_methods;

/// The label, key, stream or event name of whatever is past a limit.
pub const OVERFLOW: &str = "(overflow)";

/// The label of the work that was launched outside every span.
pub const NO_SPAN: &str = "(no span)";

/// What tells one row from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub label: Cow<'static, str>,
    pub key: Option<Arc<str>>,
}

/// `text` with an escape for each character that would steer a terminal or break a line.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_a_terminal(c) {
            out.extend(c.escape_debug());
        } else {
            out.push(c);
        }
    }
    out
}

/// Whether `c` is a control character, reorders text or breaks a line.
pub fn steers_a_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A label or an event's name, which can be seen even if it is empty.
pub fn label(text: &str) -> String {
    if text.is_empty() { "\"\"".into() } else { printable(text) }
}

/// `label`, or `label[key]`.
pub fn name(name: &Name) -> String {
    let label = label(&name.label);
    match &name.key {
        Some(key) => alloc::format!("{label}[{}]", printable(key)),
        None => label,
    }
}

/// How many terminal columns `text` takes.
pub fn width(text: &str) -> usize {
    #[cfg(feature = "__wide-text")]
    return unicode_width::UnicodeWidthStr::width(text);
    // Nothing is recorded in such a build, so there are no labels to measure.
    #[cfg(not(feature = "__wide-text"))]
    return text.chars().count();
}
