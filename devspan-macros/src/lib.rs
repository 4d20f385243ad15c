//! The `#[profiled]` attribute of devspan.

use proc_macro::TokenStream;
use quote::quote;

/// Times a function.
#[proc_macro_attribute]
pub fn profiled(args: TokenStream, item: TokenStream) -> TokenStream {
    let args = proc_macro2::TokenStream::from(args);
    let syn::ItemFn { attrs, vis, sig, block } = syn::parse_macro_input!(item);
    quote!(#(#attrs)* #vis #sig { ::devspan::span!(#args, #block) }).into()
}
