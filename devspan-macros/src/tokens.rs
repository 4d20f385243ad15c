//! Looking at raw tokens.

use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};
use syn::parse::ParseStream;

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

/// Whether a statement can start after `tokens`. If not, what follows is part of something else,
/// such as the body of a closure.
pub fn ends_a_statement(tokens: &[TokenTree]) -> bool {
    match tokens {
        [] => true,
        [.., last] if is(last, ";") || braces(last).is_some() => true,
        [before @ .., last] if invisible(last).is_some() => ends_a_statement(before),
        // What follows a `cfg` may not be there.
        [before @ .., hash, TokenTree::Group(attribute)] if is(hash, "#") => {
            !has_word(attribute.stream(), "cfg") && ends_a_statement(before)
        }
        _ => false,
    }
}

/// Whether `tokens` may call a macro, at any depth.
pub fn has_macro_call(tokens: TokenStream) -> bool {
    let mut follows_bang = false;
    tokens.into_iter().any(|token| {
        let may_be_arguments = std::mem::replace(&mut follows_bang, is(&token, "!"));
        matches!(token, TokenTree::Group(group) if may_be_arguments || has_macro_call(group.stream()))
    })
}

/// The words among `tokens`, at any depth. Text in a string does not count.
pub fn words(tokens: TokenStream) -> Vec<Ident> {
    let of_token = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(word) => vec![word],
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

pub fn has_word(tokens: TokenStream, word: &str) -> bool {
    words(tokens).iter().any(|it| it == word)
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
