//! Splits PTX text into words and punctuation, and walks through them.

use super::Literal;
use crate::error::LoadError;

pub type Parsed<T> = Result<T, LoadError>;

pub struct Tokens<'a> {
    /// Starts with the next token.
    rest: &'a str,
    next_length: usize,
    next_line: u32,
    line: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { rest: text, next_length: 0, next_line: 1, line: 1 };
        tokens.advance();
        tokens
    }

    /// The line of the token last taken.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Empty at the end of the text.
    pub fn peek(&self) -> &'a str {
        &self.rest[..self.next_length]
    }

    pub fn take(&mut self) -> Parsed<&'a str> {
        match self.peek() {
            "" => self.fail("the text ends too early"),
            token => {
                self.advance();
                Ok(token)
            }
        }
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, expected: &str) -> Parsed<()> {
        match self.take()? {
            token if token == expected => Ok(()),
            token => self.fail(format!("expected `{expected}`, found `{token}`")),
        }
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        match self.take()? {
            token if token.starts_with(|c: char| is_word(c) && !c.is_ascii_digit()) => Ok(token),
            token => self.fail(format!("expected a name, found `{token}`")),
        }
    }

    pub fn literal(&mut self) -> Parsed<Literal> {
        let negative = self.accept("-");
        let token = self.take()?;
        match parse_literal(token) {
            Some(Literal::Integer(value)) if negative => Ok(Literal::Integer(value.wrapping_neg())),
            Some(Literal::Single(value)) if negative => Ok(Literal::Single(-value)),
            Some(Literal::Double(value)) if negative => Ok(Literal::Double(-value)),
            Some(literal) => Ok(literal),
            None => self.fail(format!("expected a number, found `{token}`")),
        }
    }

    pub fn integer<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        match self.literal()? {
            Literal::Integer(value) if let Ok(value) = value.try_into() => Ok(value),
            _ => self.fail("expected an integer in range"),
        }
    }

    /// Comma-separated items up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_rest_of_line(&mut self) {
        while self.next_line == self.line && self.next_length != 0 {
            self.advance();
        }
    }

    pub fn skip_past(&mut self, token: &str) -> Parsed<()> {
        while self.take()? != token {}
        Ok(())
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(LoadError { line: self.line, message: message.into() })
    }

    fn advance(&mut self) {
        let after = &self.rest[self.next_length..];
        self.rest = skip_blanks(after);
        self.line = self.next_line;
        self.next_line += after[..after.len() - self.rest.len()].matches('\n').count() as u32;
        self.next_length = token_length(self.rest);
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%')
}

fn token_length(text: &str) -> usize {
    let end_of = |start: usize, belongs: fn(char) -> bool| {
        text[start..].find(|c| !belongs(c)).map_or(text.len(), |length| start + length)
    };
    match text.chars().next() {
        None => 0,
        Some('"') => text[1..].find('"').map_or(1, |length| length + 2),
        // Directives may touch, as in `.reg.b32`; a mnemonic keeps its dots and double colons.
        Some('.') => end_of(1, is_word),
        Some(first) if is_word(first) => {
            let mut end = 0;
            loop {
                end = end_of(end, |c| is_word(c) || c == '.');
                if !text[end..].starts_with("::") {
                    return end;
                }
                end += 2;
            }
        }
        Some(punctuation) => punctuation.len_utf8(),
    }
}

fn parse_literal(token: &str) -> Option<Literal> {
    let integer =
        |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    match token.as_bytes() {
        [b'0', b'f' | b'F', ..] if token.len() == 10 => {
            Some(Literal::Single(f32::from_bits(integer(&token[2..], 16)? as u32)))
        }
        [b'0', b'd' | b'D', ..] if token.len() == 18 => {
            Some(Literal::Double(f64::from_bits(integer(&token[2..], 16)?)))
        }
        [b'0', b'x' | b'X', ..] => integer(&token[2..], 16).map(Literal::Integer),
        [b'0', b'b' | b'B', ..] => integer(&token[2..], 2).map(Literal::Integer),
        _ if token.contains('.') => token.parse().ok().map(Literal::Double),
        [b'0', ..] => integer(token, 8).map(Literal::Integer),
        _ => integer(token, 10).map(Literal::Integer),
    }
}
