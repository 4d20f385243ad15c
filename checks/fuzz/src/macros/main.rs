//! The macros' arguments, and whole items. The first line is the arguments, and the rest the item.
//! `$(…)` stands for a fragment that `macro_rules!` has put in.
#![no_main]

#[path = "../../../../devspan-macros/src/args.rs"]
mod args;
#[path = "../../../../devspan-macros/src/body.rs"]
mod body;
#[path = "../../../../devspan-macros/src/container.rs"]
mod container;
#[path = "../../../../devspan-macros/src/deferred.rs"]
mod deferred;
#[path = "../../../../devspan-macros/src/fragments.rs"]
mod fragments;
#[path = "../../../../devspan-macros/src/function.rs"]
mod function;
#[path = "../../../../devspan-macros/src/future.rs"]
mod future;
#[path = "../../../../devspan-macros/src/invocation.rs"]
mod invocation;
#[path = "../../../../devspan-macros/src/item.rs"]
mod item;
#[path = "../../../../devspan-macros/src/parameters.rs"]
mod parameters;
#[path = "../../../../devspan-macros/src/recursion.rs"]
mod recursion;
#[path = "../../../../devspan-macros/src/results.rs"]
mod results;
#[path = "../../../../devspan-macros/src/tail.rs"]
mod tail;
#[path = "../../../../devspan-macros/src/tokens.rs"]
mod tokens;

mod expansion;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (arguments, item) = text.split_once('\n').unwrap_or((text, "fn f() {}"));
    let Ok(arguments) = arguments.parse().map(with_fragments) else { return };
    for form in [quote!(span), quote!(future), quote!(interval)] {
        let expanded = invocation::check(quote!(devspan #form (#arguments)));
        assert!(
            ["__expand", "compile_error"].iter().any(|it| tokens::has_word(expanded.clone(), it))
        );
    }

    let Ok(item) = item.parse().map(with_fragments) else { return };
    // rustc gives an attribute only valid items, but an editor gives it anything.
    let is_valid = !text.contains('$') && !text.contains("__") && expansion::is_valid(&item);
    let expanded = item::expand_own(arguments, item);
    if is_valid {
        expansion::check(expanded);
    }
});

fn with_fragments(tokens: TokenStream) -> TokenStream {
    let mut result = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = token else {
            result.push(token);
            continue;
        };
        let is_fragment = result.pop_if(|last| tokens::is(last, "$")).is_some();
        let delimiter = if is_fragment { Delimiter::None } else { group.delimiter() };
        result.push(Group::new(delimiter, with_fragments(group.stream())).into());
    }
    result.into_iter().collect()
}
