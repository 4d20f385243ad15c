//! `annotate above|below FILE...` puts `#[profiled]` on each function, `impl` and `trait`, in place.
//!
//! It goes above or below their other attributes. A method that has some gets one of its own too.
//! Lines keep their numbers. Code inside macro calls and definitions is left as it is.

use std::error::Error;
use std::{env, fs};

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{AttrStyle, Attribute, ImplItemFn, Item, ItemFn, ItemImpl, ItemTrait};

const ATTRIBUTE: &str = " #[::devspan::profiled] ";

fn main() -> Result<(), Box<dyn Error>> {
    let is_below = match env::args().nth(1).as_deref() {
        Some("above") => false,
        Some("below") => true,
        _ => return Err("usage: annotate above|below FILE...".into()),
    };
    let mut annotated = 0;
    for path in env::args().skip(2) {
        annotated += annotate(&path, is_below).map_err(|error| format!("{path}: {error}"))?;
    }
    println!("annotated {annotated} functions, impls and traits");
    Ok(())
}

fn annotate(path: &str, is_below: bool) -> Result<usize, Box<dyn Error>> {
    let mut text = fs::read_to_string(path)?;
    let mut places = Places { offsets: Vec::new(), is_below };
    places.visit_file(&syn::parse_file(&text)?);
    for &place in places.offsets.iter().rev() {
        text.insert_str(place, ATTRIBUTE);
    }
    fs::write(path, text)?;
    Ok(places.offsets.len())
}

struct Places {
    /// In bytes, and in order.
    offsets: Vec<usize>,
    is_below: bool,
}

impl Places {
    fn add(&mut self, item: &impl Spanned, attributes: &[Attribute]) {
        let last = attributes.iter().rfind(|it| is_outer_and_no_comment(it));
        self.offsets.push(match last {
            Some(last) if self.is_below => last.span().byte_range().end,
            _ => item.span().byte_range().start,
        });
    }
}

fn is_outer_and_no_comment(attribute: &Attribute) -> bool {
    matches!(attribute.style, AttrStyle::Outer) && !attribute.path().is_ident("doc")
}

impl Visit<'_> for Places {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Fn(ItemFn { attrs, sig, .. }) if sig.constness.is_none() => self.add(item, attrs),
            Item::Impl(ItemImpl { attrs, .. }) | Item::Trait(ItemTrait { attrs, .. }) => {
                self.add(item, attrs)
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &ImplItemFn) {
        if method.sig.constness.is_none() && method.attrs.iter().any(is_outer_and_no_comment) {
            self.add(method, &method.attrs);
        }
        visit::visit_impl_item_fn(self, method);
    }
}
