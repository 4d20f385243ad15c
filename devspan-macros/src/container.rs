//! `#[profiled]` on a *container*: an `impl`, a `trait` or a `mod`.
//!
//! It changes no body. It only puts the hidden attribute of `deferred` on each member, after the
//! member's other attributes. So a macro such as `#[async_trait]` sees the same bodies in either
//! order. A member's own `#[profiled]` runs first and removes the hidden one, even if it is written
//! under another name or in a `cfg_attr`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, ItemImpl, ItemTrait, Path, Result, Type, TypeParamBound};

use crate::args::{Args, missing};
use crate::body::Body;
use crate::deferred::Deferred;
use crate::fragments::{rejoin, rejoin_deeply};
use crate::item::{Item, Kind};
use crate::tokens::{braces, invisible, is, refill};

pub fn expand(item: &Item, kind: Kind, args: &Args) -> Result<TokenStream> {
    if let Some(label) = &args.label {
        let message = "each function here is labelled by its name: put this label on one of them";
        return Err(Error::new_spanned(label, message));
    }
    let Some((head, group)) = item.split() else {
        return Err(missing("`#[profiled]` needs the functions in braces here: put it on each"));
    };
    let (readable, head) = (rejoin_deeply(head), rejoin(head));
    let prefix = match kind {
        Kind::Impl => type_name(&syn::parse2::<ItemImpl>(quote!(#readable {}))?.self_ty) + "::",
        Kind::Trait => {
            format!("{}::", syn::parse2::<ItemTrait>(quote!(#readable {}))?.ident.unraw())
        }
        Kind::Mod | Kind::Function => String::new(),
    };
    let inherited = Deferred::new(prefix, args.clone());

    let body = Body::new(group.clone());
    let mut contents = body.inner_attributes();
    for member in body.code().split_inclusive(ends_member) {
        let member = Item::new(member.to_vec());
        let is_marked = member.kind().is_ok() && member.rest.last().is_some_and(|t| !is(t, ";"));
        contents.extend(match is_marked {
            true => inherited.append_to(&member),
            false => member.to_token_stream(),
        });
    }
    let (attributes, group) = (&item.attributes, refill(&group, contents));
    Ok(quote!(#(#attributes)* #head #group))
}

/// It also cuts at braces inside a member, as in `Array<{ N }>`. That does no harm: the piece after
/// them is no item, and so is passed on unchanged.
fn ends_member(token: &TokenTree) -> bool {
    let last_inside = invisible(token).and_then(|inner| inner.into_iter().last());
    is(token, ";") || braces(token).is_some() || last_inside.is_some_and(|last| ends_member(&last))
}

/// The type without its module, generics and references.
fn type_name(of: &Type) -> String {
    let last = |path: &Path| path.segments.last().map(|last| last.ident.unraw().to_string());
    let name = match of {
        Type::Path(path) => last(&path.path),
        Type::Group(group) => Some(type_name(&group.elem)),
        Type::Paren(paren) => Some(type_name(&paren.elem)),
        Type::Reference(reference) => Some(type_name(&reference.elem)),
        Type::Ptr(pointer) => Some(type_name(&pointer.elem)),
        Type::Slice(slice) => Some(format!("[{}]", type_name(&slice.elem))),
        Type::Array(array) => {
            Some(format!("[{}; {}]", type_name(&array.elem), array.len.to_token_stream()))
        }
        Type::Tuple(tuple) => {
            Some(format!("({})", Vec::from_iter(tuple.elems.iter().map(type_name)).join(", ")))
        }
        Type::TraitObject(object) => object.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(bound) => last(&bound.path),
            _ => None,
        }),
        _ => None,
    };
    name.unwrap_or_else(|| of.to_token_stream().to_string())
}
