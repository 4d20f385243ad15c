//! Whether a function that returns `impl Future` returns a call of itself, as far as its text
//! shows. Its future cannot then be wrapped: that call would have the wrapper's type, and other
//! branches not.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use syn::{Expr, Signature};

use crate::results::Results;
use crate::tokens::{group, is};

/// Whether one branch returns such a call and another does not. If all do, they must call
/// another function of that name, since this one would never end.
pub fn is_in_a_branch(signature: &Signature, results: Results) -> bool {
    let name = &signature.ident;
    if results.macro_arguments.iter().any(|tokens| has_own_call(tokens.clone(), signature)) {
        return true;
    }
    let values = results.through_variables();
    let is_in_some = |is_call: fn(&Expr, &Ident) -> bool| {
        values.iter().any(|it| is_call(it, name)) && !values.iter().all(|it| is_call(it, name))
    };
    is_in_some(is_own_call) || is_in_some(is_call_by_name)
}

fn is_own_call(expr: &Expr, name: &Ident) -> bool {
    let is_path = |expr: &Expr, expected: &[&str]| {
        let Expr::Path(path) = expr else { return false };
        path.path.segments.iter().map(|it| &it.ident).eq(expected)
    };
    let text = name.to_string();
    match expr {
        Expr::Call(call) => is_path(&call.func, &[&text]) || is_path(&call.func, &["Self", &text]),
        Expr::MethodCall(call) => call.method == *name && is_path(&call.receiver, &["self"]),
        _ => false,
    }
}

/// `child.name()` and `Tree::name()` may be the same function too.
fn is_call_by_name(expr: &Expr, name: &Ident) -> bool {
    match expr {
        Expr::Call(call) => matches!(&*call.func,
            Expr::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == *name)),
        Expr::MethodCall(call) => call.method == *name,
        _ => false,
    }
}

/// What a macro is given need not be Rust, so this looks only at neighbouring tokens.
fn has_own_call(tokens: TokenStream, signature: &Signature) -> bool {
    let (tokens, name) = (Vec::from_iter(tokens), signature.ident.to_string());
    let is_own = |before: &[TokenTree]| match before {
        [.., receiver, dot] if is(dot, ".") => is(receiver, "self"),
        [.., owner, first, second] if is(first, ":") && is(second, ":") => is(owner, "Self"),
        _ => signature.receiver().is_none(),
    };
    (0..tokens.len()).any(|at| match &tokens[at..] {
        [TokenTree::Group(inner), ..] => has_own_call(inner.stream(), signature),
        [word, next, ..] => {
            is(word, &name)
                && group(next, Delimiter::Parenthesis).is_some()
                && is_own(&tokens[..at])
        }
        _ => false,
    })
}
