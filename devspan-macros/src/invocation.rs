//! Checks the arguments of `span!`, `future!` or `interval!`, and passes them on to devspan's
//! `__expand!`. A `macro_rules!` could not point at the offending token.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Result, Token};

use crate::args::{Args, Form, bare, missing, starts_with_option};
use crate::fragments::rejoin;
use crate::tokens::{braces, group, taken_by};

/// `input` is `$crate form (arguments)`.
pub fn check(input: TokenStream) -> TokenStream {
    let input = Vec::from_iter(input);
    let [devspan, name, arguments] = &input[..] else { unreachable!("only devspan calls this") };
    let form = match &*name.to_string() {
        "span" => Form::Span,
        "future" => Form::Future,
        _ => Form::Interval,
    };
    let inside = group(arguments, Delimiter::Parenthesis).map(|group| group.stream());
    let inside = inside.unwrap_or_default();
    let parse = |input: ParseStream<'_>| {
        let args = Args::parse_for(form, input)?;
        Ok((args, taken_by(input, |input| check_subject(form, input))?.1))
    };
    let error = match parse.parse2(inside.clone()) {
        Ok((Args { label, lowered, .. }, subject)) => {
            let subject = rejoin(&subject);
            return quote!(#devspan::__expand! { _ #name (#label, #lowered #subject) });
        }
        Err(error) => error,
    };
    // The block stays, so that an editor still understands it.
    let block = inside.into_iter().last().as_ref().and_then(braces).filter(|_| form == Form::Span);
    let (error, block) = (error.into_compile_error(), block.into_iter());
    quote!({ #(let _ = || #block;)* #error })
}

/// Checks what follows the options: a block, a future or nothing.
fn check_subject(form: Form, input: ParseStream<'_>) -> Result<()> {
    match form {
        Form::Future if input.is_empty() => {
            return Err(missing("the future comes last: `future!(\"label\", future)`"));
        }
        _ if input.is_empty() => return Ok(()),
        // rustc explains a syntax error better, and an editor can complete in spite of it.
        Form::Future if input.fork().parse::<Expr>().is_err() => {
            return input.parse::<TokenStream>().map(drop);
        }
        Form::Future => drop(input.parse::<Expr>()),
        _ => check_block(input)?,
    }
    input.parse::<Option<Token![,]>>()?;
    let last = if form == Form::Span { "block" } else { "future" };
    match input.is_empty() {
        true => Ok(()),
        false if starts_with_option(input) => {
            Err(input.error(format!("options go between the label and the {last}")))
        }
        false => Err(input.error(format!("nothing can follow the {last}"))),
    }
}

fn check_block(input: ParseStream<'_>) -> Result<()> {
    let block = input.fork().parse::<TokenTree>().ok().as_ref().and_then(braces);
    let code = match &block {
        Some(block) => input.parse::<TokenTree>().and_then(|_| syn::parse2(block.stream())),
        None => input.parse::<Expr>(),
    };
    let message = match code.as_ref().map(bare) {
        Ok(Expr::Async(_)) => {
            "this would time only the making of the future: write `future!(\"label\", async { .. })`"
        }
        Ok(Expr::Closure(_)) => {
            "this would time only the making of the closure: write `|| span!(\"label\", { .. })`"
        }
        _ if block.is_some() => return Ok(()),
        _ => "the code to time goes in braces: `span!(\"label\", { .. })`",
    };
    Err(Error::new_spanned(code?, message))
}
