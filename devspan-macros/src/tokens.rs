//! Moving the user's tokens about without changing what they mean.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::quote;
use syn::Expr;
use syn::parse::ParseStream;

/// Joins tokens that were taken out of a stream.
///
/// The invisible group around a macro's `$value` does not survive that: rustc would read
/// `$value * 2` as `1 + 1 * 2`. So it becomes parentheses where precedence could matter.
pub fn rejoin<'a>(tokens: impl IntoIterator<Item = &'a TokenTree>) -> TokenStream {
    let keep_together = |token: &TokenTree| match invisible(token) {
        Some(inner) if syn::parse2(inner.clone()).is_ok_and(|inner| can_come_apart(&inner)) => {
            quote!((#inner))
        }
        _ => token.clone().into(),
    };
    tokens.into_iter().map(keep_together).collect()
}

fn can_come_apart(expr: &Expr) -> bool {
    use Expr::{Binary, Cast, Closure, Group, Range, RawAddr, Reference, Struct, Unary};
    match expr {
        Group(group) => can_come_apart(&group.expr),
        Binary(_) | Cast(_) | Closure(_) | Range(_) | Struct(_) => true,
        RawAddr(_) | Reference(_) | Unary(_) => true,
        _ => false,
    }
}

/// Runs `parse`, and gives the tokens that it took beside its result.
pub fn taken_by<T>(
    input: ParseStream<'_>,
    parse: impl FnOnce(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<(T, Vec<TokenTree>)> {
    let mut cursor = input.cursor();
    let parsed = parse(input)?;
    let mut taken = Vec::new();
    while let Some((token, next)) = cursor.token_tree().filter(|_| cursor < input.cursor()) {
        taken.push(token);
        cursor = next;
    }
    Ok((parsed, taken))
}

/// The inside of a fragment that `macro_rules!` has put in.
pub fn invisible(token: &TokenTree) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => Some(group.stream()),
        _ => None,
    }
}

/// The group that `token` is, or that it holds as a macro's fragment.
pub fn group(token: &TokenTree, delimiter: Delimiter) -> Option<Group> {
    match (token, invisible(token)) {
        (_, Some(inner)) => match &Vec::from_iter(inner)[..] {
            [only] => group(only, delimiter),
            _ => None,
        },
        (TokenTree::Group(group), _) if group.delimiter() == delimiter => Some(group.clone()),
        _ => None,
    }
}

pub fn braces(token: &TokenTree) -> Option<Group> {
    group(token, Delimiter::Brace)
}

/// `group` with other contents. Its span stays, since that decides the edition's rules inside it.
pub fn refill(group: &Group, contents: TokenStream) -> Group {
    let mut refilled = Group::new(group.delimiter(), contents);
    refilled.set_span(group.span());
    refilled
}

/// Whether `token` is this word or this punctuation mark.
pub fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

/// Whether `word` is among `tokens`, at any depth. Text in a string does not count.
pub fn has_word(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_word(group.stream(), word),
        token => is(&token, word),
    })
}

/// Whether `tokens` may use the variable `name`, if only in a format string.
pub fn mentions(tokens: TokenStream, name: &str) -> bool {
    let (mut is_field, mut in_range) = (false, false);
    tokens.into_iter().any(|token| {
        let found = match &token {
            TokenTree::Group(group) => mentions(group.stream(), name),
            TokenTree::Ident(word) => {
                !is_field && word.to_string().trim_start_matches("r#") == name
            }
            TokenTree::Literal(literal) => literal.to_string().contains(name),
            TokenTree::Punct(_) => false,
        };
        let is_dot = is(&token, ".");
        is_field = is_dot && !in_range;
        in_range =
            is_dot && matches!(&token, TokenTree::Punct(dot) if dot.spacing() == Spacing::Joint);
        found
    })
}
