//! The item under the attribute: what it is, and whose arguments apply to it.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, LitStr, Result, Token};

use crate::args::Args;
use crate::tokens::{braces, group, invisible, is, rejoin};
use crate::{container, function};

const MEMBER_ATTRIBUTE: &str = "profiled_member";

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

/// What a container hands down to a member.
#[derive(Default)]
pub struct Inherited {
    /// `Type::`, `Trait::`, or nothing in a module.
    pub prefix: String,
    pub args: Args,
}

/// Expands an attribute that the user wrote. It replaces one that a container has added.
pub fn expand_own(args: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut item = Item::new(tokens.into_iter().collect());
    let inherited = item.take_inherited().unwrap_or_default();
    let expanded = syn::parse2(args).and_then(|mut args: Args| {
        args.devspan = args.devspan.or(inherited.args.devspan);
        expand(&item, &inherited.prefix, &args)
    });
    // The item stays beside an error, so that its users raise no more.
    expanded.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

/// Expands an attribute that a container has added. A member that cannot be timed is left alone.
pub fn expand_inherited(args: TokenStream, tokens: TokenStream) -> TokenStream {
    let item = Item::new(tokens.clone().into_iter().collect());
    let expand = |inherited: Inherited| expand(&item, &inherited.prefix, &inherited.args);
    syn::parse2(args).and_then(expand).unwrap_or(tokens)
}

fn expand(item: &Item, prefix: &str, args: &Args) -> Result<TokenStream> {
    match item.kind() {
        _ if args.skip => Ok(item.to_token_stream()),
        Ok(Kind::Function) => function::expand(item, prefix, args),
        Ok(kind) => container::expand(item, kind, args),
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

    fn take_inherited(&mut self) -> Option<Inherited> {
        let is_inherited = |attribute: &Attribute| {
            attribute.path().segments.last().is_some_and(|last| last.ident == MEMBER_ATTRIBUTE)
        };
        let attributes = self.parsed_attributes();
        let at = attributes.iter().position(is_inherited)?;
        self.attributes.drain(2 * at..2 * at + 2);
        attributes[at].parse_args().ok()
    }
}

impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(rejoin(self.attributes.iter().chain(&self.rest)));
    }
}

impl Inherited {
    pub fn to_attribute(&self) -> TokenStream {
        let (prefix, options, devspan) = (&self.prefix, &self.args.options, self.args.devspan());
        let name = syn::Ident::new(MEMBER_ATTRIBUTE, Span::call_site());
        quote!(#[#devspan::__private::#name(#prefix, #options crate = #devspan)])
    }
}

impl Parse for Inherited {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let prefix = input.parse::<LitStr>()?.value();
        input.parse::<Token![,]>()?;
        Ok(Self { prefix, args: input.parse()? })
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
