//! Finding the future that a function stands for, and wrapping it.

use std::cell::Cell;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    PathArguments, PathSegment, ReturnType, Signature, Type, TypeImplTrait, TypeParamBound,
    parse_quote,
};

use crate::args::Args;
use crate::body::Body;
use crate::parameters;
use crate::tokens::{braces, group, has_word, is, mentions, refill, rejoin};

/// Moves the body of an `async fn` into a block, and awaits that through `wrap`.
pub fn wrap_async_fn(
    mut signature: Signature,
    body: &Body,
    args: &Args,
    wrap: impl Fn(TokenStream) -> TokenStream,
) -> (Signature, Body) {
    let captures = parameters::capture(&mut signature, &body.group.stream(), &args.options);
    let (pin_output, block) = (pin_output(&signature.output), body.without_attributes());
    // Clippy objects to a last expression that is a future, hence `return`. The second arm keeps
    // rustc from calling that unreachable when the body diverges.
    let devspan = args.devspan();
    let value = quote!(return match () { _ => #block, _ => #devspan::__private::unreached() };);
    // A variable for this future would be kept in the outer one, and double its size.
    let future = wrap(quote!(async move { #captures #pin_output #value }));
    (signature, body.with_code(&quote!(#future.await)))
}

/// Whether a closure can take its signature from an `impl Fn(..)` in the output. It does so only in
/// the function's own body, which then cannot move into a block. Through `Result<_>` it never does.
pub fn yields_a_closure(signature: &Signature) -> bool {
    fn is_closure(output: &Type) -> bool {
        match output {
            Type::ImplTrait(opaque) => traits_of(opaque)
                .any(|last| matches!(last.arguments, PathArguments::Parenthesized(_))),
            Type::Tuple(tuple) => tuple.elems.iter().any(is_closure),
            Type::Group(group) => is_closure(&group.elem),
            Type::Paren(paren) => is_closure(&paren.elem),
            Type::Reference(reference) => is_closure(&reference.elem),
            _ => false,
        }
    }
    matches!(&signature.output, ReturnType::Type(_, output) if is_closure(output))
}

/// Wraps the future of a plain function that evidently returns one. Timing only the function
/// would show the cost of building it.
pub fn wrap_returned(
    signature: &Signature,
    body: &Body,
    wrap: impl Fn(TokenStream) -> TokenStream,
) -> Option<Body> {
    let ReturnType::Type(_, output) = &signature.output else { return None };
    let code = wrap_last_async_block(body.code(), &wrap).or_else(|| {
        // An early `return` would yield the future without its wrapper, which is another type.
        let has_one_exit = !has_word(body.group.stream(), "return");
        (is_impl_future(output) && has_one_exit).then(|| wrap(value_of(body)))
    })?;
    Some(body.with_code(&code))
}

/// `#[async_trait]` declares each parameter again in its block, as `let id = id;`. This uses those
/// that the options use, in an arm that leaves no code, so that they draw no warning.
pub fn use_redeclared(body: Body, options: &TokenStream) -> Body {
    let changed = Cell::new(false);
    let add_use = |statement: &[TokenTree]| {
        let used = match statement {
            [.., start, TokenTree::Ident(name), equals, value, _]
                if (is(start, "let") || is(start, "mut"))
                    && is(equals, "=")
                    && is(value, &name.to_string())
                    && mentions(options.clone(), &name.unraw().to_string())
                    && !has_word(quote!(#(#statement)*), "cfg") =>
            {
                changed.set(true);
                quote!(match () { _ => {} _ => { let _ = &#name; } })
            }
            _ => TokenStream::new(),
        };
        rejoin(statement).into_iter().chain(used)
    };
    let code = wrap_last_async_block(body.code(), |future| {
        let add_uses = |token| match braces(&token) {
            Some(block) => {
                let code = Vec::from_iter(block.stream());
                let statements = code.split_inclusive(|token| is(token, ";"));
                refill(&block, statements.flat_map(add_use).collect()).into()
            }
            None => token,
        };
        future.into_iter().map(add_uses).collect()
    });
    code.filter(|_| changed.get()).map(|code| body.with_code(&code)).unwrap_or(body)
}

/// For code that ends in `async {}`, `async {}.boxed()` or `Box::pin(async {})`. The last is what
/// `#[async_trait]` writes.
fn wrap_last_async_block(
    code: &[TokenTree],
    wrap: impl Fn(TokenStream) -> TokenStream,
) -> Option<TokenStream> {
    let method_call = match code {
        [.., dot, name, _] if is(dot, ".") && (is(name, "boxed") || is(name, "boxed_local")) => 3,
        _ => 0,
    };
    let (code, call) = code.split_at(code.len() - method_call);
    if let Some((before, block)) = split_async_block(code) {
        let (statements, future) = (rejoin(before), wrap(rejoin(block)));
        return ends_a_statement(before).then(|| quote!(#statements #future #(#call)*));
    }

    let [path @ .., name, _, _, pin, arguments] = code else { return None };
    let arguments = group(arguments, Delimiter::Parenthesis)?;
    let mut inside = Vec::from_iter(arguments.stream());
    inside.pop_if(|last| is(last, ","));
    let ([], block) = split_async_block(&inside)? else { return None };
    let is_in_path = |token: &&TokenTree| is(token, ":") || matches!(token, TokenTree::Ident(_));
    let before = &path[..path.len() - path.iter().rev().take_while(is_in_path).count()];
    let (start, arguments) =
        (rejoin(&code[..code.len() - 1]), refill(&arguments, wrap(rejoin(block))));
    (is(name, "Box") && is(pin, "pin") && ends_a_statement(before))
        .then(|| quote!(#start #arguments #(#call)*))
}

/// Splits `tokens` before the async block that they end in.
fn split_async_block(tokens: &[TokenTree]) -> Option<(&[TokenTree], &[TokenTree])> {
    braces(tokens.last()?)?;
    let length = match tokens {
        [.., first, second, _] if is(first, "async") && is(second, "move") => 3,
        [.., first, _] if is(first, "async") => 2,
        _ => return None,
    };
    Some(tokens.split_at(tokens.len() - length))
}

/// If not, what follows is part of something else, such as the body of a closure.
fn ends_a_statement(tokens: &[TokenTree]) -> bool {
    tokens.last().is_none_or(|last| is(last, ";") || braces(last).is_some())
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

/// The body as an expression. Only in a match arm are its braces never called unnecessary.
fn value_of(body: &Body) -> TokenStream {
    let block = body.without_attributes();
    quote!(match () { () => #block })
}

/// A `return` that is never taken. It gives an async block its type before the body is checked, so
/// that the body's values are coerced to it, and errors point at them.
fn pin_output(output: &ReturnType) -> TokenStream {
    let mut output = match output {
        ReturnType::Type(_, output) => Type::clone(output),
        ReturnType::Default => parse_quote!(()),
    };
    InferUnnameable.visit_type_mut(&mut output);
    quote_spanned! {Span::mixed_site()=>
        if let ::core::option::Option::Some(_devspan_output) = ::core::option::Option::None::<#output> {
            return _devspan_output;
        }
    }
}

/// Puts `_` for the types that only a signature may name.
struct InferUnnameable;

impl VisitMut for InferUnnameable {
    fn visit_type_mut(&mut self, of: &mut Type) {
        match of {
            Type::ImplTrait(_) | Type::Never(_) => *of = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, of),
        }
    }
}
