//! Goes on with an expansion as rustc would, and checks that each step gives valid items.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, File, ImplItem, Item};

use crate::deferred::Deferred;

/// Whether `tokens` are one item, which syn understands well enough to write it again.
pub fn is_valid(tokens: &TokenStream) -> bool {
    let item = syn::parse2(tokens.clone()).ok().filter(|it| !matches!(it, Item::Verbatim(_)));
    item.is_some_and(|item| syn::parse2::<Item>(item.to_token_stream()).is_ok())
}

pub fn check(expanded: TokenStream) {
    for item in items(expanded) {
        match item {
            Item::Macro(call) if ends_in(&call.mac.path, "__by_mode") => {
                for token in call.mac.tokens {
                    if let TokenTree::Group(mode) = token {
                        assert_eq!(items(mode.stream()).len(), 1);
                    }
                }
            }
            Item::Fn(mut function) => {
                if let Some(arguments) = take_deferred(&mut function.attrs) {
                    check(crate::item::expand_deferred(arguments, function.to_token_stream()));
                }
            }
            Item::Impl(block) => {
                for member in block.items {
                    if let ImplItem::Fn(mut method) = member
                        && let Some(arguments) = take_deferred(&mut method.attrs)
                        && is_valid(&method.to_token_stream())
                    {
                        check(crate::item::expand_deferred(arguments, method.to_token_stream()));
                    }
                }
            }
            _ => {}
        }
    }
}

fn items(tokens: TokenStream) -> Vec<Item> {
    let file = syn::parse2::<File>(tokens.clone());
    file.unwrap_or_else(|error| panic!("{error} in {tokens}")).items
}

fn take_deferred(attributes: &mut Vec<Attribute>) -> Option<TokenStream> {
    let is_deferred = |it: &Attribute| it.path().segments.iter().any(|it| it.ident == "__private");
    let attribute = attributes.remove(attributes.iter().position(is_deferred)?);
    let arguments = attribute.meta.require_list().unwrap().tokens.clone();
    // If it could not read them again, the function would silently go untimed.
    if let Err(error) = syn::parse2::<Deferred>(arguments.clone()) {
        panic!("{error} in {arguments}");
    }
    Some(arguments)
}

fn ends_in(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}
