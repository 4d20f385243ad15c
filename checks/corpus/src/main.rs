//! `annotate FILE...` puts `#[profiled]` on each function, `impl` and `trait`, in place.
//!
//! Lines keep their numbers. Code inside macro calls and definitions is left as it is.

use std::error::Error;
use std::{env, fs};

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Item, ItemFn};

const ATTRIBUTE: &str = "#[::devspan::profiled] ";

fn main() -> Result<(), Box<dyn Error>> {
    let mut annotated = 0;
    for path in env::args().skip(1) {
        annotated += annotate(&path).map_err(|error| format!("{path}: {error}"))?;
    }
    println!("annotated {annotated} functions, impls and traits");
    Ok(())
}

fn annotate(path: &str) -> Result<usize, Box<dyn Error>> {
    let mut text = fs::read_to_string(path)?;
    let mut places = Places(Vec::new());
    places.visit_file(&syn::parse_file(&text)?);
    for &place in places.0.iter().rev() {
        text.insert_str(place, ATTRIBUTE);
    }
    fs::write(path, text)?;
    Ok(places.0.len())
}

/// The byte offsets at which the attribute goes, in order.
struct Places(Vec<usize>);

impl Visit<'_> for Places {
    fn visit_item(&mut self, item: &Item) {
        let takes_attribute = match item {
            Item::Fn(ItemFn { sig, .. }) => sig.constness.is_none(),
            Item::Impl(_) | Item::Trait(_) => true,
            _ => false,
        };
        if takes_attribute {
            self.0.push(item.span().byte_range().start);
        }
        visit::visit_item(self, item);
    }
}
