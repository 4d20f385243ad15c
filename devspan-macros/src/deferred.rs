//! `#[profiled_last]`: the hidden attribute with which `#[profiled]` moves itself to the end of an
//! item's attributes.
//!
//! Attribute macros expand from the top. By going last, it lets all others see the function as the
//! user wrote it.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitInt, LitStr, Result, Token};

use crate::args::Args;
use crate::fragments::rejoin;
use crate::item::Item;

const NAME: &str = "profiled_last";

/// Another macro can add attributes behind this one or move itself last too, which must not loop.
const MOST_MOVES: u8 = 4;

/// Common attributes that are no macros. Any other costs only a needless move.
const INERT: [&str; 12] = [
    "allow",
    "cfg",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "track_caller",
    "warn",
];

#[derive(Default)]
pub struct Deferred {
    /// For the label of a container's member: `Type::`, `Trait::`, or nothing in a module.
    pub prefix: String,
    pub args: Args,
    moves: u8,
}

impl Deferred {
    pub fn new(prefix: String, args: Args) -> Self {
        Self { prefix, args, moves: 0 }
    }

    /// Removes the one that a container has put on `item`. Only that kind has no label.
    pub fn take_inherited(item: &mut Item) -> Option<Self> {
        let inherited = |(at, attribute): (usize, &Attribute)| {
            attribute.path().segments.last().filter(|last| last.ident == NAME)?;
            let deferred: Self = attribute.parse_args().ok()?;
            deferred.args.label.is_none().then_some((at, deferred))
        };
        let (at, deferred) = item.parsed_attributes().iter().enumerate().find_map(inherited)?;
        item.attributes.drain(2 * at..2 * at + 2);
        Some(deferred)
    }

    /// Whether `item` may have an attribute macro that should expand first.
    pub fn waits_for(&self, item: &Item) -> bool {
        let is_inert = |it: &Attribute| INERT.iter().any(|name| it.path().is_ident(name));
        self.moves < MOST_MOVES && !item.parsed_attributes().iter().all(is_inert)
    }

    /// `item` with this behind its other attributes.
    pub fn append_to(&self, item: &Item) -> TokenStream {
        let Self { prefix, args, moves } = self;
        let (label, options, devspan) = (args.label.iter(), &args.options, args.devspan());
        let (name, moves) = (Ident::new(NAME, Span::call_site()), moves + 1);
        let (attributes, rest) = (&item.attributes, rejoin(&item.rest));
        quote! {
            #(#attributes)*
            #[#devspan::__private::#name(#prefix, #moves, #(#label,)* #options crate = #devspan)]
            #rest
        }
    }
}

impl Parse for Deferred {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let prefix = input.parse::<LitStr>()?.value();
        input.parse::<Token![,]>()?;
        let moves = input.parse::<LitInt>()?.base10_parse()?;
        input.parse::<Token![,]>()?;
        Ok(Self { prefix, moves, args: input.parse()? })
    }
}
