//! The public macros, functions and handles, written once for both modes.

/// Gives handles these four traits in both modes, whatever they hold, so that no use of them builds
/// in only one. `Drop` matters to the borrow checker and to lints. `Send` and `Sync` still come from
/// the fields, and "What builds in both modes" in docs/annotating.md has the code that does differ.
macro_rules! same_in_both_modes {
    ($($type:ident),*) => {$(
        impl core::panic::UnwindSafe for $type {}
        impl core::panic::RefUnwindSafe for $type {}
        impl Drop for $type {
            #[inline(always)]
            fn drop(&mut self) {}
        }
        impl core::fmt::Debug for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($type)).finish_non_exhaustive()
            }
        }
    )*};
}

pub mod context;
pub mod expansion;
pub mod future;
pub mod graph_spans;
pub mod interval;
mod macros;
pub mod monitoring;
pub mod profiler;
pub mod raw;
pub mod reading;
pub mod settings;
pub mod stream;

/// Makes a guard neither `Send` nor `Sync`.
type ThisThreadOnly = core::marker::PhantomData<*const ()>;
