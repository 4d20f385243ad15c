//! The label and options that all four macros take, and the mistakes that can be seen in them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::token::Brace;
use syn::{Error, Expr, ExprLit, Ident, Lit, Path, Result, Token};

use crate::fragments::rejoin;
use crate::tokens::taken_by;

/// Each option, and an example of it.
const OPTIONS: [(&str, &str); 11] = [
    ("stream", "stream = &stream"),
    ("host", "host"),
    ("cpu", "cpu"),
    ("key", "key = i"),
    ("tag", "tag = id"),
    ("bytes", "bytes = n"),
    ("flops", "flops = n"),
    ("items", "items = n"),
    ("every", "every = 64"),
    ("crate", "crate = path::to::devspan"),
    ("skip", "skip"),
];
const ONLY_IN_THE_ATTRIBUTE: [&str; 2] = ["crate", "skip"];
const USE_A_KEY: &str = "for a value known at run time, write `\"label\", key = value`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Attribute,
    Span,
    Future,
    Interval,
}

#[derive(Clone, Default)]
pub struct Args {
    pub label: Option<TokenStream>,
    /// Those that devspan's own macros take, each followed by a comma.
    pub options: TokenStream,
    /// The same with the key and the tag already borrowed, so that a type error points at the user's value.
    pub lowered: TokenStream,
    pub devspan: Option<Path>,
    pub skip: bool,
    given: Vec<Ident>,
}

impl Parse for Args {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let args = Self::parse_for(Form::Attribute, input)?;
        match args.given.iter().find(|name| *name == "skip") {
            Some(skip) if args.label.is_some() || !args.options.is_empty() => {
                Err(Error::new(skip.span(), "`skip` stands alone: write `#[profiled(skip)]`"))
            }
            _ => Ok(args),
        }
    }
}

impl Args {
    /// Stops before the block of a `span!` or the future of a `future!`.
    pub fn parse_for(form: Form, input: ParseStream<'_>) -> Result<Self> {
        let mut args = Self::default();
        if !input.is_empty() && !starts_with_option(input) {
            args.label = Some(parse_label(form, input)?);
            parse_comma(input)?;
        } else if form != Form::Attribute {
            return Err(Error::new(input.span(), "the label comes first, as in `\"name\"`"));
        }
        while !input.is_empty() {
            // A future may be in a variable called `cpu`.
            let is_last_word = |rest: ParseStream<'_>| {
                rest.parse::<Ident>().is_ok_and(|it| it == "cpu")
                    && parse_comma(rest).is_ok()
                    && rest.is_empty()
            };
            if form == Form::Future && is_last_word(&input.fork()) {
                break;
            } else if starts_with_option(input)
                || (starts_with_lone_word(input) && !is_future(form, input))
            {
                args.parse_option(form, input)?;
                parse_comma(input)?;
            } else if matches!(form, Form::Span | Form::Future) {
                break;
            } else {
                let accepted = accepted_options(form);
                return Err(input.error(format!("only options can follow here: {accepted}")));
            }
        }
        Ok(args)
    }

    /// The path to devspan.
    pub fn devspan(&self) -> TokenStream {
        self.devspan.as_ref().map_or_else(|| quote!(::devspan), Path::to_token_stream)
    }

    fn parse_option(&mut self, form: Form, input: ParseStream<'_>) -> Result<()> {
        let name = Ident::parse_any(input)?;
        let word = name.to_string();
        let refuse = |message: String| Err(Error::new(name.span(), message));
        let Some(example) = example_of(&word) else { return refuse(unknown_option(form, &word)) };
        if form != Form::Attribute && ONLY_IN_THE_ATTRIBUTE.contains(&&*word) {
            return refuse(format!("only `#[profiled]` takes `{word}`: remove it"));
        }
        if self.given.contains(&name) {
            return refuse(format!("`{word}` is given twice: remove one"));
        }
        let has_equals = input.parse::<Option<Token![=]>>()?.is_some();
        if example == word && has_equals {
            return refuse(format!("`{word}` takes no value: write `{word}` alone"));
        }
        if example != word && (!has_equals || input.is_empty() || input.peek(Token![,])) {
            return refuse(format!("`{word}` needs a value, as in `{example}`"));
        }
        match &*word {
            "skip" => self.skip = true,
            "crate" => self.devspan = Some(parse_path(input, example)?),
            "host" | "cpu" => {
                self.options.extend(quote!(#name,));
                self.lowered.extend(quote!(#name,));
            }
            _ => {
                let (value, tokens) = taken_by(input, Expr::parse)?;
                if word == "every" {
                    check_every(&value)?;
                }
                let (at, value) = (Span::call_site().located_at(value.span()), rejoin(&tokens));
                self.options.extend(quote!(#name = #value,));
                self.lowered.extend(match &*word {
                    "key" => quote_spanned!(at=> key_ref = &(#value),),
                    "tag" => quote_spanned!(at=> tag_ref = &(#value),),
                    _ => quote!(#name = #value,),
                });
            }
        }
        self.given.push(name);
        Ok(())
    }
}

/// Whether `input` starts with `name = value` or with the name of an option on its own.
pub fn starts_with_option(input: ParseStream<'_>) -> bool {
    let after = input.fork();
    let Ok(word) = Ident::parse_any(&after) else { return false };
    let is_known = example_of(&word.to_string()).is_some();
    (after.peek(Token![=]) && !after.peek(Token![==])) || (is_known && starts_with_lone_word(input))
}

fn starts_with_lone_word(input: ParseStream<'_>) -> bool {
    let after = input.fork();
    after.parse::<Ident>().is_ok() && (after.is_empty() || after.peek(Token![,]))
}

/// In `future!`, a lone word is a variable, unless it is a misspelt option with more to come.
fn is_future(form: Form, input: ParseStream<'_>) -> bool {
    let after = input.fork();
    let is_like_option =
        after.parse().is_ok_and(|word: Ident| nearest(&word.to_string()).is_some());
    form == Form::Future && (!is_like_option || parse_comma(&after).is_ok() && after.is_empty())
}

fn parse_comma(input: ParseStream<'_>) -> Result<()> {
    if input.is_empty() { Ok(()) } else { input.parse::<Token![,]>().map(drop) }
}

fn parse_path(input: ParseStream<'_>, example: &str) -> Result<Path> {
    let at = input.span();
    Path::parse_mod_style(input)
        .map_err(|_| Error::new(at, format!("`crate` takes a path, as in `{example}`")))
}

fn parse_label(form: Form, input: ParseStream<'_>) -> Result<TokenStream> {
    let (label, tokens) = taken_by(input, Expr::parse)?;
    let message = match (bare(&label), variable(&label)) {
        (_, Some(word)) if form == Form::Attribute && nearest(&word).is_some() => {
            unknown_option(form, &word)
        }
        (_, Some(word)) => {
            format!("a label is a constant `&str`, such as `\"{word}\"`; {USE_A_KEY}")
        }
        (Expr::Macro(call), _) if call.mac.path.is_ident("format") => {
            format!("a label is a constant `&str`; {USE_A_KEY}")
        }
        (Expr::Lit(ExprLit { lit: Lit::Str(text), .. }), _)
            if text.value().contains('{') && has_format_argument(form, input) =>
        {
            format!("a label takes no format arguments; {USE_A_KEY}")
        }
        (Expr::Lit(ExprLit { lit, .. }), _) if !matches!(lit, Lit::Str(_)) => {
            "a label is a constant `&str`, such as `\"name\"`".into()
        }
        _ => return Ok(rejoin(&tokens)),
    };
    Err(Error::new_spanned(label, message))
}

/// Whether the label is followed by a value that is not an option, the block or the future.
fn has_format_argument(form: Form, after_label: ParseStream<'_>) -> bool {
    let rest = after_label.fork();
    let is_value = parse_comma(&rest).is_ok()
        && !starts_with_option(&rest)
        && !rest.peek(Brace)
        && rest.parse::<Expr>().is_ok();
    is_value && (form != Form::Future || parse_comma(&rest).is_ok() && !rest.is_empty())
}

fn check_every(every: &Expr) -> Result<()> {
    let is_zero = matches!(bare(every), Expr::Lit(ExprLit { lit: Lit::Int(n), .. }) if n.base10_digits() == "0");
    if is_zero || variable(every).is_some() {
        let message = "`every` takes a constant of 1 or more, as in `every = 64`";
        return Err(Error::new_spanned(every, message));
    }
    Ok(())
}

/// `expr` without `&` or a macro's invisible group.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Reference(reference) => bare(&reference.expr),
        _ => expr,
    }
}

/// The name that `expr` is, if it is spelt like a variable and not like a constant.
fn variable(expr: &Expr) -> Option<String> {
    let Expr::Path(path) = bare(expr) else { return None };
    let word = path.path.get_ident().filter(|_| path.qself.is_none())?.unraw().to_string();
    word.starts_with(char::is_lowercase).then_some(word)
}

fn example_of(word: &str) -> Option<&'static str> {
    OPTIONS.iter().find(|(name, _)| *name == word).map(|&(_, example)| example)
}

fn unknown_option(form: Form, word: &str) -> String {
    match nearest(word) {
        Some(example) => format!("unknown option `{word}`: did you mean `{example}`?"),
        None if matches!(word, "name" | "label") => {
            format!("unknown option `{word}`: the label comes first, as a plain `\"string\"`")
        }
        None => format!("unknown option `{word}`: the options are {}", accepted_options(form)),
    }
}

fn accepted_options(form: Form) -> String {
    let names = OPTIONS.iter().map(|&(name, _)| name);
    let accepted =
        names.filter(|name| form == Form::Attribute || !ONLY_IN_THE_ATTRIBUTE.contains(name));
    accepted.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// The example of the option that is one slip of the fingers away from `word`.
fn nearest(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase();
    let is_near = |name: &str| {
        let (word, name) = (word.as_bytes(), name.as_bytes());
        let same = word.iter().zip(name).take_while(|(a, b)| a == b).count();
        match (&word[same..], &name[same..]) {
            ([a, b, rest @ ..], [c, d, others @ ..]) if (a, b, rest) == (d, c, others) => true,
            (rest, others) => [(1, 0), (0, 1), (1, 1), (0, 0)].iter().any(|&(extra, missing)| {
                rest.get(extra..).is_some_and(|rest| Some(rest) == others.get(missing..))
            }),
        }
    };
    OPTIONS.iter().find(|(name, _)| is_near(name)).map(|&(_, example)| example)
}

/// An error at the whole macro call, for what is missing from it.
pub fn missing(message: &str) -> Error {
    Error::new(Span::call_site(), message)
}
