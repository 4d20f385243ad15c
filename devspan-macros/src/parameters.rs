//! Moves the parameters of a function into the async block or closure that holds its body.
//!
//! A function drops its parameters last to first, used or not, and the block must do the same. A
//! block drops its own variables last to first, and then what it captured, in order of first
//! mention.
//!
//! So each parameter is either *mentioned*, in reverse order, or *declared* again as a variable.
//! Only a variable makes the future larger. It is needed for a pattern that leaves part of its
//! argument unnamed, and then for all later parameters too, to keep the order.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, FieldPat, FnArg, Ident, Pat, PatType, Signature, parse_quote};

use crate::tokens::{has_word, mentions, words};

/// Gives the statements to start the block with, and changes `signature` to match.
///
/// They hold no `#[allow]`, which a user's `forbid` would refuse.
pub fn capture(
    signature: &mut Signature,
    body: &TokenStream,
    options: &TokenStream,
) -> TokenStream {
    let is_in =
        |code: &TokenStream, name: &Ident| mentions(code.clone(), &name.unraw().to_string());
    let (mut mentioned, mut declared) = (Vec::new(), Vec::new());
    for (index, parameter) in signature.inputs.iter_mut().enumerate() {
        let parameter = match parameter {
            FnArg::Typed(parameter) => parameter,
            FnArg::Receiver(receiver) => {
                let (conditions, receiver) = (conditions(&receiver.attrs), receiver.self_token);
                mentioned.push(quote!(#conditions let _ = &#receiver;));
                continue;
            }
        };
        let whole = format_ident!("_argument{index}", span = Span::mixed_site());
        if matches!(*parameter.pat, Pat::Wild(_)) {
            *parameter.pat = parse_quote!(#whole);
        }

        let found = Bindings::of(&mut parameter.pat.clone(), Attributes::default(), false);
        let declares = !declared.is_empty();
        // The options are evaluated outside the block, so the names that they use must stay there.
        let mut names = found.all.iter().map(|binding| &binding.name).chain(&found.in_macros);
        if (declares || found.is_partial) && !names.any(|name| is_in(options, name)) {
            declared.push(move_pattern(parameter, whole));
            continue;
        }

        let mut unnamed = Vec::new();
        name_wildcards(&mut parameter.pat, index, &mut unnamed);
        let outer = Attributes::take(&mut parameter.attrs);
        let mut bindings = Bindings::of(&mut parameter.pat, outer, declares).all;
        // What had no name is dropped after the names, and first to last.
        bindings.sort_by_key(|it| {
            unnamed.iter().rev().position(|name| *name == it.name).unwrap_or(usize::MAX)
        });
        for binding in bindings {
            let Binding { attributes: Attributes { conditions, lints }, mutability, name } =
                binding;
            if is_like_a_unit_struct(&name) && !is_in(options, &name) {
                continue;
            }
            // Clippy sees no use of a `_name` on the left of an assignment.
            let mut statements = quote!(#conditions { *(&#name, &mut ()).1 = (); };);
            // The mention hides that the parameter is unused, so this variable draws the warning.
            if !(is_hushed(&name) || is_in(body, &name) || is_in(options, &name)) {
                statements.extend(quote!(#conditions #lints const { let #name = 0_u8; };));
            }
            if declares {
                // With `@ _`, Clippy takes the pattern for the macro's own, and sees no shadowing.
                declared.push(quote!(#conditions let #mutability #name @ _ = #name; #statements));
            } else {
                mentioned.push(statements);
            }
        }
    }
    mentioned.into_iter().rev().chain(declared).collect()
}

/// Gives a name to each `_` of a tuple, so that the block can take it too. A struct may forbid that,
/// by having a `Drop`, and its pattern does not show the order of its fields.
fn name_wildcards(pattern: &mut Pat, parameter: usize, names: &mut Vec<Ident>) {
    match pattern {
        Pat::Wild(_) => {
            let name =
                format_ident!("_argument{parameter}_{}", names.len(), span = Span::mixed_site());
            *pattern = parse_quote!(#name);
            names.push(name);
        }
        Pat::Paren(paren) => name_wildcards(&mut paren.pat, parameter, names),
        Pat::Tuple(tuple) => {
            for it in &mut tuple.elems {
                name_wildcards(it, parameter, names);
            }
        }
        _ => {}
    }
}

/// Takes the pattern and its lints out of `parameter`, which then binds its argument as `whole`.
fn move_pattern(parameter: &mut PatType, mut whole: Ident) -> TokenStream {
    let mut value = whole.to_token_stream();
    // The documentation keeps a plain name, and hygiene tells the two variables apart.
    if let Pat::Ident(binding) = &*parameter.pat
        && !is_like_a_unit_struct(&binding.ident)
    {
        whole = binding.ident.clone();
        whole.set_span(Span::mixed_site());
        // Clippy calls `let _name = variable;` useless.
        value = match is_hushed(&whole) {
            true => quote!(::core::convert::identity(#whole)),
            false => quote!(#whole),
        };
    }
    let pattern = std::mem::replace(&mut *parameter.pat, parse_quote!(#whole));
    let attributes = parameter.attrs.clone();
    parameter.attrs.retain(is_condition);
    let conditions = &parameter.attrs;
    quote! {
        #(#conditions)* let mut #whole = #whole;
        #(#attributes)* let #pattern = #value;
    }
}

/// What the statements for a variable need from the parameter and the fields around it.
#[derive(Clone, Default)]
struct Attributes {
    conditions: TokenStream,
    lints: TokenStream,
}

impl Attributes {
    /// Those about unused variables are moved, since an `expect` is no longer met where it stood.
    fn take(attributes: &mut Vec<Attribute>) -> Self {
        let is_about_use = |attribute: &mut Attribute| {
            let has = |word| has_word(attribute.to_token_stream(), word);
            !is_condition(attribute) && (has("unused") || has("unused_variables"))
        };
        let moved = attributes.extract_if(.., is_about_use).collect::<Vec<_>>();
        let allowed = attributes.iter().filter(|attribute| attribute.path().is_ident("allow"));
        Self { conditions: conditions(attributes), lints: quote!(#(#moved)* #(#allowed)*) }
    }
}

fn conditions(attributes: &[Attribute]) -> TokenStream {
    attributes.iter().filter(|it| is_condition(it)).map(ToTokens::to_token_stream).collect()
}

/// Whether this is a `cfg`, or a `cfg_attr` that holds one.
fn is_condition(attribute: &Attribute) -> bool {
    has_word(attribute.to_token_stream(), "cfg")
}

struct Binding {
    attributes: Attributes,
    mutability: Option<syn::Token![mut]>,
    name: Ident,
}

/// The variables that a pattern declares, in order.
#[derive(Default)]
struct Bindings {
    all: Vec<Binding>,
    /// The words in a macro call, which may be variables too.
    in_macros: Vec<Ident>,
    /// Whether some of the value may stay behind when they have been moved.
    is_partial: bool,
    around: Attributes,
    takes_mut: bool,
}

impl Bindings {
    /// With `takes_mut`, each `mut` is moved from the pattern to the result.
    fn of(pattern: &mut Pat, around: Attributes, takes_mut: bool) -> Self {
        let mut bindings = Self { around, takes_mut, ..Self::default() };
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
                let (attributes, name) = (self.around.clone(), binding.ident.clone());
                self.all.push(Binding { attributes, mutability, name });
                self.is_partial |=
                    !is_moved || binding.subpat.is_some() || is_like_a_unit_struct(&binding.ident);
            }
            Pat::Macro(call) => {
                self.in_macros.extend(words(call.mac.tokens.clone()));
                self.is_partial = true;
            }
            Pat::Struct(fields) => self.is_partial |= fields.rest.is_some(),
            Pat::Paren(_) | Pat::Reference(_) | Pat::Slice(_) => {}
            Pat::Tuple(_) | Pat::TupleStruct(_) => {}
            _ => self.is_partial = true,
        }
        visit_mut::visit_pat_mut(self, pattern);
    }

    fn visit_field_pat_mut(&mut self, field: &mut FieldPat) {
        let (outer, own) = (self.around.clone(), Attributes::take(&mut field.attrs));
        self.around.conditions.extend(own.conditions);
        self.around.lints.extend(own.lints);
        self.visit_pat_mut(&mut field.pat);
        self.around = outer;
    }
}

/// Whether rustc leaves out its warning that the variable is unused.
fn is_hushed(name: &Ident) -> bool {
    name.to_string().starts_with('_')
}

/// In a pattern, `PhantomData` reads as a variable but declares none.
fn is_like_a_unit_struct(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}
