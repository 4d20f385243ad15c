//! Splits PTX text into words and punctuation, without comments.

use crate::Error;

/// A cursor over the tokens of a source text.
pub struct Tokens<'a> {
    tokens: Vec<(usize, &'a str)>,
    position: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Result<Self, Error> {
        let in_word = |c: char| c.is_ascii_alphanumeric() || "_.%$".contains(c);
        let mut tokens = Vec::new();
        let mut line = 1;
        let mut rest = source;
        while let Some(first) = rest.chars().next() {
            let is_comment = rest.starts_with("//") || rest.starts_with("/*");
            let length = if rest.starts_with("//") {
                rest.find('\n').unwrap_or(rest.len())
            } else if is_comment {
                let end = rest[2..].find("*/");
                end.ok_or_else(|| Error::at(line, "this comment never ends"))? + 4
            } else if in_word(first) {
                rest.find(|c| !in_word(c)).unwrap_or(rest.len())
            } else {
                first.len_utf8()
            };
            let (text, after) = rest.split_at(length);
            if !is_comment && !first.is_whitespace() {
                tokens.push((line, text));
            }
            line += text.matches('\n').count();
            rest = after;
        }
        Ok(Tokens { tokens, position: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.position == self.tokens.len()
    }

    /// The line of the token taken last.
    pub fn line(&self) -> usize {
        self.tokens[..self.position].last().map_or(1, |last| last.0)
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::at(self.line(), message)
    }

    pub fn take(&mut self) -> Result<&'a str, Error> {
        let next = self.tokens.get(self.position);
        let &(_, text) = next.ok_or_else(|| self.error("the text ends too early"))?;
        self.position += 1;
        Ok(text)
    }

    /// Takes the next token only if it is `wanted`.
    pub fn accept(&mut self, wanted: &str) -> bool {
        let found = matches!(self.tokens.get(self.position), Some(&(_, text)) if text == wanted);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, wanted: &str) -> Result<(), Error> {
        match self.take()? {
            found if found == wanted => Ok(()),
            found => Err(self.error(format!("expected `{wanted}`, found `{found}`"))),
        }
    }

    pub fn at_register(&self) -> bool {
        matches!(self.tokens.get(self.position), Some((_, text)) if text.starts_with('%'))
    }

    /// A decimal or hexadecimal integer; a negative one in two's complement.
    pub fn integer(&mut self) -> Result<u64, Error> {
        let negative = self.accept("-");
        let text = self.take()?;
        let value = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            // A leading zero means octal or a float, which must not pass for decimal.
            None if text.len() > 1 && text.starts_with('0') => None,
            None => text.parse().ok(),
        };
        match value {
            Some(value) if negative => Ok(value.wrapping_neg()),
            Some(value) => Ok(value),
            None => Err(self.error(format!("expected an integer, found `{text}`"))),
        }
    }
}
