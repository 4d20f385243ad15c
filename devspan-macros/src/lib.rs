//! The `#[profiled]` attribute of devspan, and the argument check of its other macros.
//!
//! Cargo builds this crate once for all users of devspan, with and without `profile`. So it never
//! decides the mode: it expands to devspan's own `macro_rules!`, which do.

mod args;
mod body;
mod container;
mod deferred;
mod fragments;
mod function;
mod future;
mod invocation;
mod item;
mod parameters;
mod recursion;
mod results;
mod tail;
mod tokens;

use proc_macro::TokenStream;

/// The attribute is defined in `devspan-macros`. Use it through `devspan`.
#[proc_macro_attribute]
pub fn profiled(args: TokenStream, item: TokenStream) -> TokenStream {
    item::expand_own(args.into(), item.into()).into()
}

/// What `#[profiled]` leaves behind a function's other attributes, or on each member of an item.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn profiled_last(args: TokenStream, item: TokenStream) -> TokenStream {
    item::expand_deferred(args.into(), item.into()).into()
}

/// Checks the arguments of `span!`, `future!` or `interval!`, and hands them back to devspan.
#[doc(hidden)]
#[proc_macro]
pub fn check(input: TokenStream) -> TokenStream {
    invocation::check(input.into()).into()
}
