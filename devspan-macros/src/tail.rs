//! Finds and changes the async block that a plain function ends in, as after `#[async_trait]`.

use std::cell::Cell;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;

use crate::body::Body;
use crate::fragments::rejoin;
use crate::tokens::{braces, ends_a_statement, has_word, invisible, is, mentions, refill};

/// Changes the block in code that ends in `async {}`, `async {}.boxed()` or `Box::pin(async {})`.
/// The last is what `#[async_trait]` writes. Any part can be in braces, or be a macro's fragment.
pub fn map_async_block(
    code: &[TokenTree],
    change: &impl Fn(TokenStream) -> TokenStream,
) -> Option<TokenStream> {
    let method_call = match code {
        [.., dot, name, _] if is(dot, ".") && (is(name, "boxed") || is(name, "boxed_local")) => 3,
        _ => 0,
    };
    let (code, call) = code.split_at(code.len() - method_call);
    let (before, changed) = match code {
        [before @ .., start, _] | [before @ .., start, _, _]
            if is(start, "async") && is_rest_of_async_block(&code[before.len() + 1..]) =>
        {
            let block = ends_a_statement(before).then(|| rejoin(&code[before.len()..]))?;
            (before, Group::new(Delimiter::None, change(block)))
        }
        [before @ .., TokenTree::Group(last)] => {
            let mut inside = Vec::from_iter(last.stream());
            let holds_the_value = match last.delimiter() {
                Delimiter::Brace | Delimiter::None => ends_a_statement(before),
                Delimiter::Parenthesis => ends_in_box_pin(before),
                Delimiter::Bracket => false,
            };
            inside.pop_if(|last| is(last, ","));
            let changed = holds_the_value.then(|| map_async_block(&inside, change))??;
            (before, refill(last, changed))
        }
        _ => return None,
    };
    Some(rejoin(&[before, &[changed.into()], call].concat()))
}

fn is_rest_of_async_block(tokens: &[TokenTree]) -> bool {
    match tokens {
        [block] => braces(block).is_some(),
        [capture, block] => is(capture, "move") && braces(block).is_some(),
        _ => false,
    }
}

/// Whether the last statement so far is a path to `Box::pin`.
fn ends_in_box_pin(code: &[TokenTree]) -> bool {
    let is_in_path = |token: &&TokenTree| is(token, ":") || matches!(token, TokenTree::Ident(_));
    let (before, is_the_path) = match code {
        [.., name, _, _, pin] if is(name, "Box") && is(pin, "pin") => {
            (&code[..code.len() - code.iter().rev().take_while(is_in_path).count()], true)
        }
        [before @ .., last] => {
            (before, invisible(last).is_some_and(|path| ends_in_box_pin(&Vec::from_iter(path))))
        }
        [] => return false,
    };
    is_the_path && ends_a_statement(before)
}

/// `#[async_trait]` declares each parameter again in its block, as `let id = id;`. This uses those
/// that the options use, in an arm that leaves no code, so that they draw no warning.
pub fn use_redeclared(body: Body, options: &TokenStream) -> Body {
    let is_changed = Cell::new(false);
    let code = map_async_block(body.code(), &|block| {
        let changed = add_uses(&Vec::from_iter(block.clone()), options);
        is_changed.set(changed.is_some());
        changed.unwrap_or(block)
    });
    code.filter(|_| is_changed.get()).map(|code| body.with_code(&code)).unwrap_or(body)
}

/// It looks into braces, since another attribute may have put the block inside its own.
fn add_uses(code: &[TokenTree], options: &TokenStream) -> Option<TokenStream> {
    let (mut result, mut is_changed) = (Vec::new(), false);
    for statement in code.split_inclusive(|token| is(token, ";")) {
        for token in statement {
            let changed = braces(token).and_then(|block| {
                Some(refill(&block, add_uses(&Vec::from_iter(block.stream()), options)?))
            });
            is_changed |= changed.is_some();
            result.push(changed.map_or_else(|| token.clone(), TokenTree::from));
        }
        if let [.., start, TokenTree::Ident(name), equals, value, _] = statement
            && (is(start, "let") || is(start, "mut"))
            && is(equals, "=")
            && is(value, &name.to_string())
            && mentions(options.clone(), &name.unraw().to_string())
            && !has_word(quote!(#(#statement)*), "cfg")
        {
            is_changed = true;
            result.extend(quote!(match () { _ => {} _ => { let _ = &#name; } }));
        }
    }
    is_changed.then(|| rejoin(&result))
}
