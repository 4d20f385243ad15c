//! Times the future of an `async fn`, or the one that a plain function returns, by wrapping it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{PathArguments, PathSegment, ReturnType, Signature, Type, TypeImplTrait, TypeParamBound};

use crate::args::Args;
use crate::body::Body;
use crate::results::Results;
use crate::tokens::{has_macro_call, has_word};
use crate::{parameters, recursion, tail};

/// The variable that holds the span of the future.
pub fn task() -> Ident {
    Ident::new("_devspan_task", Span::mixed_site())
}

/// Moves the body of an `async fn` into a block, and awaits that as a task.
pub fn wrap_async_fn(signature: &mut Signature, body: &Body, args: &Args) -> Body {
    let (devspan, task, moved) = (args.devspan(), task(), moved_body(signature, body, args));
    // These `return`s are never taken. The first learns the output, which a macro or an `impl` can
    // make impossible to name. The second has the values of the body coerced to that type.
    let value = Ident::new("_devspan_value", Span::mixed_site());
    let exit = exit_with(&value, args);
    body.with_code(&quote_spanned! {Span::mixed_site()=>
        let _devspan_output = #devspan::__private::Output::UNKNOWN;
        if let ::core::option::Option::Some(#value) = _devspan_output.none() { return #value; }
        let _devspan_slot = ::core::pin::pin!(#devspan::__private::Slot::Empty);
        _devspan_slot.fill(#task, move || async move {
            if let ::core::option::Option::Some(#value) = _devspan_output.none() { #exit }
            #moved
        }).await
    })
}

/// Whether a closure may take its signature from an `impl Trait` in the output. It does so only in
/// the function's own body, which then cannot move into a block. Through `Result<_>` it never does.
pub fn yields_a_closure(signature: &Signature, body: &Body) -> bool {
    fn is_closure(output: &Type, returns_one: &impl Fn() -> bool) -> bool {
        let is_fn = |last: &PathSegment| matches!(last.arguments, PathArguments::Parenthesized(_));
        match output {
            // Any other trait may extend `Fn`.
            Type::ImplTrait(opaque) => traits_of(opaque).any(is_fn) || returns_one(),
            Type::Macro(_) => returns_one(),
            Type::Tuple(tuple) => tuple.elems.iter().any(|it| is_closure(it, returns_one)),
            Type::Group(group) => is_closure(&group.elem, returns_one),
            Type::Paren(paren) => is_closure(&paren.elem, returns_one),
            Type::Reference(reference) => is_closure(&reference.elem, returns_one),
            _ => false,
        }
    }
    let returns_one = || Results::of(body).has_closure_with_parameters();
    matches!(&signature.output, ReturnType::Type(_, output) if is_closure(output, &returns_one))
}

/// Wraps the future of a plain function that evidently returns one. Timing only the function
/// would show the cost of building it.
pub fn wrap_returned(
    signature: &mut Signature,
    body: &Body,
    args: &Args,
    tracks_caller: bool,
) -> Option<Body> {
    let ReturnType::Type(_, output) = &signature.output else { return None };
    let (devspan, task) = (args.devspan(), task());
    let wrap = |future| quote!(#devspan::__private::wrap(#task, #future));
    if let Some(code) = tail::map_async_block(body.code(), &wrap) {
        return Some(body.with_code(&code));
    }
    // A call of itself has the wrapper's type, and the other branches do not.
    if !is_impl_future(output) || recursion::is_in_a_branch(signature, Results::of(body)) {
        return None;
    }

    // A `return` would pass the wrapper by. A closure catches it, but has a caller of its own.
    let returns = has_word(body.group.stream(), "return");
    let future = if !tracks_caller && (returns || has_macro_call(body.group.stream())) {
        let moved = moved_body(signature, body, args);
        quote!(#devspan::__private::call(move || { #moved }))
    } else if returns {
        return None;
    } else {
        // Only in a match arm are the braces never called unnecessary.
        let block = body.without_attributes();
        quote!(match () { () => #block })
    };
    Some(body.with_code(&wrap(future)))
}

/// The statements of a block or closure that takes over the function's parameters and body.
fn moved_body(signature: &mut Signature, body: &Body, args: &Args) -> TokenStream {
    let captures = parameters::capture(signature, &body.group.stream(), &args.options);
    // Clippy objects to a last expression that is a future.
    let exit = exit_with(&body.without_attributes(), args);
    quote!(#captures #exit)
}

/// The second arm keeps rustc from calling the `return` unreachable when `value` diverges.
fn exit_with(value: &impl ToTokens, args: &Args) -> TokenStream {
    let devspan = args.devspan();
    quote!(return match () { _ => #value, _ => #devspan::__private::unreached() };)
}

/// Whether `output` is `impl Future`, with no bound that the wrapper lacks.
fn is_impl_future(output: &Type) -> bool {
    const PASSED_ON: [&str; 5] = ["Future", "Send", "Sync", "Unpin", "UnwindSafe"];
    let opaque = match output {
        Type::ImplTrait(opaque) => opaque,
        // A macro's `$output`.
        Type::Group(group) => return is_impl_future(&group.elem),
        _ => return false,
    };
    // Another crate's `Future` has no `Output`.
    traits_of(opaque).any(|last| last.ident == "Future" && has_word(quote!(#last), "Output"))
        && traits_of(opaque).all(|last| PASSED_ON.iter().any(|name| last.ident == name))
}

/// Each trait without its module.
fn traits_of(opaque: &TypeImplTrait) -> impl Iterator<Item = &PathSegment> {
    opaque.bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    })
}
