//! Moving the parameters of an `async fn` into the block that holds its body.
//!
//! They must be dropped last to first, used or not. A block drops its own variables last to first,
//! and then what it captured, in order of first mention. A mention costs no space in the future and
//! a variable does, so variables begin only at a pattern that leaves part of its argument unnamed.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Ident, Pat, PatType, Signature, parse_quote};

use crate::tokens::{has_word, mentions};

/// Gives the statements to start the block with, and changes `signature` to match.
pub fn capture(
    signature: &mut Signature,
    body: &TokenStream,
    options: &TokenStream,
) -> TokenStream {
    let is_in =
        |code: &TokenStream, name: &Ident| mentions(code.clone(), &name.unraw().to_string());
    let shadows = quote!(#[allow(clippy::shadow_same)]);
    let (mut mentioned, mut declared) = (Vec::new(), Vec::new());
    for (index, parameter) in signature.inputs.iter_mut().enumerate() {
        let parameter = match parameter {
            FnArg::Typed(parameter) => parameter,
            FnArg::Receiver(receiver) => {
                let receiver = receiver.self_token;
                mentioned.push(quote!(let _ = &#receiver;));
                continue;
            }
        };
        let attributes = take_attributes(parameter);
        let whole = format_ident!("_argument{index}", span = Span::mixed_site());
        if matches!(*parameter.pat, Pat::Wild(_)) {
            *parameter.pat = parse_quote!(#whole);
        }

        let found = Bindings::of(&mut parameter.pat.clone(), false);
        // The options are evaluated outside the block, so the names that they use must stay there.
        if found.is_partial && !found.names.iter().any(|(_, name)| is_in(options, name)) {
            let pattern = std::mem::replace(&mut *parameter.pat, parse_quote!(#whole));
            let conditions = parameter.attrs.iter().filter(|it| it.path().is_ident("cfg"));
            declared.push(quote! {
                #(#conditions)* let mut #whole = #whole;
                #attributes let #pattern = #whole;
            });
            continue;
        }

        let declares = !declared.is_empty();
        for (mutability, name) in Bindings::of(&mut parameter.pat, declares).names {
            let is_hushed = name.to_string().starts_with('_');
            let allow = is_hushed.then(|| quote!(#[allow(clippy::used_underscore_binding)]));
            let is_unused = !(is_hushed || is_in(body, &name) || is_in(options, &name));
            if declares {
                let used =
                    is_in(options, &name).then(|| quote!(#attributes #allow let _ = &#name;));
                declared
                    .push(quote!(#attributes #allow #shadows let #mutability #name = #name; #used));
            } else if is_unused {
                // The mention is a use. This variable draws the warning in the parameter's place.
                mentioned.push(quote!({ #attributes #shadows let #name = &#name; };));
            } else {
                mentioned.push(quote!(#attributes #allow let _ = &#name;));
            }
        }
    }
    mentioned.into_iter().rev().chain(declared).collect()
}

/// The attributes that a parameter's statement needs. Those about unused variables move there.
fn take_attributes(parameter: &mut PatType) -> TokenStream {
    let mut taken = TokenStream::new();
    parameter.attrs.retain(|attribute| {
        let tokens = attribute.to_token_stream();
        let moves =
            ["unused", "unused_variables"].iter().any(|lint| has_word(tokens.clone(), lint));
        if moves || attribute.path().is_ident("cfg") {
            taken.extend(tokens);
        }
        !moves
    });
    taken
}

/// The variables that a pattern declares, in order.
#[derive(Default)]
struct Bindings {
    names: Vec<(Option<syn::Token![mut]>, Ident)>,
    /// Whether some of the value may stay behind when they have been moved.
    is_partial: bool,
    takes_mut: bool,
}

impl Bindings {
    /// With `takes_mut`, each `mut` is moved from the pattern to the result.
    fn of(pattern: &mut Pat, takes_mut: bool) -> Self {
        let mut bindings = Self { takes_mut, ..Self::default() };
        bindings.visit_pat_mut(pattern);
        bindings
    }
}

impl VisitMut for Bindings {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Ident(binding) => {
                let is_moved = binding.by_ref.is_none();
                let mutability = binding.mutability.take_if(|_| self.takes_mut && is_moved);
                self.names.push((mutability, binding.ident.clone()));
                self.is_partial |=
                    !is_moved || binding.subpat.is_some() || is_like_a_unit_struct(&binding.ident);
            }
            Pat::Struct(fields) => self.is_partial |= fields.rest.is_some(),
            Pat::Paren(_) | Pat::Reference(_) | Pat::Slice(_) => {}
            Pat::Tuple(_) | Pat::TupleStruct(_) => {}
            _ => self.is_partial = true,
        }
        visit_mut::visit_pat_mut(self, pattern);
    }
}

/// In a pattern, `PhantomData` reads as a variable but declares none.
fn is_like_a_unit_struct(name: &Ident) -> bool {
    let name = name.unraw().to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}
