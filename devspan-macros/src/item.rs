//! Where `#[profiled]` begins: finds out what kind of item it is on, and whether the item's own
//! arguments or those of its `impl`, `trait` or `mod` apply.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Attribute, Error, Result};

use crate::args::Args;
use crate::deferred::Deferred;
use crate::fragments::rejoin;
use crate::tokens::{braces, group, invisible, is};
use crate::{container, function};

/// An item as raw tokens, so that whatever is not changed stays exactly as it was.
pub struct Item {
    pub attributes: Vec<TokenTree>,
    /// From the visibility to the body.
    pub rest: Vec<TokenTree>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Impl,
    Trait,
    Mod,
}

/// Expands an attribute that the user wrote. It replaces one that a container has added.
pub fn expand_own(args: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut item = Item::new(tokens.into_iter().collect());
    let inherited = Deferred::take_inherited(&mut item).unwrap_or_default();
    let expanded = syn::parse2(args).and_then(|mut args: Args| {
        args.devspan = args.devspan.or(inherited.args.devspan);
        expand(&item, Deferred::new(inherited.prefix, args))
    });
    // The item stays beside an error, so that its users raise no more.
    expanded.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

/// Expands the hidden attribute. What cannot be timed is left alone: it is a container's member, or
/// the work of another macro.
pub fn expand_deferred(args: TokenStream, tokens: TokenStream) -> TokenStream {
    let item = Item::new(tokens.clone().into_iter().collect());
    syn::parse2(args).and_then(|deferred| expand(&item, deferred)).unwrap_or(tokens)
}

fn expand(item: &Item, deferred: Deferred) -> Result<TokenStream> {
    match item.kind() {
        _ if deferred.args.skip => Ok(item.to_token_stream()),
        Ok(Kind::Function) => function::expand(item, deferred),
        Ok(kind) => container::expand(item, kind, &deferred.args),
        Err(at) => {
            Err(Error::new(at, "`#[profiled]` goes on a function, an `impl`, a `trait` or a `mod`"))
        }
    }
}

impl Item {
    pub fn new(mut tokens: Vec<TokenTree>) -> Self {
        let is_attribute =
            |pair: &[TokenTree]| is(&pair[0], "#") && group(&pair[1], Delimiter::Bracket).is_some();
        let attributes = tokens.chunks_exact(2).take_while(|pair| is_attribute(pair)).count();
        let rest = tokens.split_off(2 * attributes);
        match rest.first().and_then(invisible) {
            // A macro's `$item`.
            Some(inner) if rest.len() == 1 => Self::new(tokens.into_iter().chain(inner).collect()),
            _ => Self { attributes: tokens, rest },
        }
    }

    /// What this is, or else the place of the word that says it is something else.
    pub fn kind(&self) -> std::result::Result<Kind, Span> {
        const QUALIFIERS: [&str; 7] =
            ["pub", "default", "const", "async", "unsafe", "auto", "extern"];
        // No item has punctuation before its keyword, but a part of a signature may: `>() -> impl`.
        let start = self.rest.iter().take_while(|token| !matches!(token, TokenTree::Punct(_)));
        let words = start.filter(|token| matches!(token, TokenTree::Ident(_)));
        let mut words = words.skip_while(|word| QUALIFIERS.iter().any(|text| is(word, text)));
        let word = words.next().ok_or_else(Span::call_site)?;
        match &*word.to_string() {
            "fn" => Ok(Kind::Function),
            "impl" => Ok(Kind::Impl),
            "trait" => Ok(Kind::Trait),
            "mod" => Ok(Kind::Mod),
            _ => Err(word.span()),
        }
    }

    /// The tokens between the attributes and the body, and the body.
    pub fn split(&self) -> Option<(&[TokenTree], proc_macro2::Group)> {
        let (last, head) = self.rest.split_last()?;
        Some((head, braces(last)?))
    }

    pub fn parsed_attributes(&self) -> Vec<Attribute> {
        let tokens = self.attributes.iter().cloned().collect();
        Attribute::parse_outer.parse2(tokens).unwrap_or_default()
    }
}

impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.attributes.iter().cloned().chain(rejoin(&self.rest)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// rustc stops at a syntax error before it expands anything. An editor does not.
    #[test]
    fn a_half_typed_body_reaches_the_expansion() {
        let code = quote!(let x = text.; x.le if);
        for item in [
            quote!(fn f() { #code }),
            quote!(async fn f() { #code }),
            quote!(impl A { fn f() { #code } }),
        ] {
            let expanded = expand_own(TokenStream::new(), item).to_string();
            assert!(expanded.contains(&code.to_string()), "{expanded}");
            assert!(
                expanded.contains("devspan") && !expanded.contains("compile_error"),
                "{expanded}"
            );
        }
    }
}
