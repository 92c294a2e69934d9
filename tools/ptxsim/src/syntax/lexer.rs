//! Splits PTX text into tokens.

use std::fmt;

use super::Literal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, or an opcode with all its modifiers.
    Word(&'a str),
    /// A word after a dot, without the dot.
    Directive(&'a str),
    Number(Literal),
    /// The text between quotes, with escapes as written.
    Text(&'a str),
    Punctuation(u8),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word}`"),
            Self::Directive(word) => write!(f, "`.{word}`"),
            Self::Number(_) => f.write_str("a number"),
            Self::Text(_) => f.write_str("a string"),
            Self::Punctuation(mark) => write!(f, "`{}`", char::from(*mark)),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    /// The line of the last token.
    pub line: u32,
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        Self {
            text,
            position: 0,
            line: 1,
        }
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.position + ahead).copied()
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while self.peek(0).is_some_and(&test) {
            self.position += 1;
        }
    }

    fn skip_blanks(&mut self) -> Result<(), String> {
        loop {
            match (self.peek(0), self.peek(1)) {
                (Some(byte), _) if byte.is_ascii_whitespace() => {
                    self.line += u32::from(byte == b'\n');
                    self.position += 1;
                }
                (Some(b'/'), Some(b'/')) => self.skip_while(|byte| byte != b'\n'),
                (Some(b'/'), Some(b'*')) => {
                    let rest = &self.text[self.position + 2..];
                    let (comment, _) = rest.split_once("*/").ok_or("the comment never ends")?;
                    self.line += comment.matches('\n').count() as u32;
                    self.position += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    pub fn next_token(&mut self) -> Result<Token<'a>, String> {
        self.skip_blanks()?;
        let start = self.position;
        let Some(byte) = self.peek(0) else {
            return Ok(Token::End);
        };
        self.position += 1;
        match byte {
            b'"' => self.string(),
            b'0'..=b'9' => self.number(start),
            b'.' if self.peek(0).is_some_and(|next| next.is_ascii_digit()) => self.number(start),
            b'.' => {
                self.skip_name(continues_name);
                Ok(Token::Directive(&self.text[start + 1..self.position]))
            }
            _ if byte == b'%' || continues_name(byte) => {
                self.skip_name(|byte| continues_name(byte) || byte == b'.');
                Ok(Token::Word(&self.text[start..self.position]))
            }
            _ if b"{}()[]<>,;:@!|+-*/~&^=".contains(&byte) => Ok(Token::Punctuation(byte)),
            _ => Err(format!(
                "unexpected character {:?}",
                self.text[start..].chars().next().unwrap_or_default()
            )),
        }
    }

    /// One colon ends a label, but two continue a modifier such as `shared::cta`.
    fn skip_name(&mut self, test: impl Fn(u8) -> bool) {
        self.skip_while(&test);
        while self.peek(0) == Some(b':') && self.peek(1) == Some(b':') {
            self.position += 2;
            self.skip_while(&test);
        }
    }

    fn string(&mut self) -> Result<Token<'a>, String> {
        let start = self.position;
        loop {
            match self.peek(0) {
                None | Some(b'\n') => return Err("the string never ends".into()),
                Some(b'"') => break,
                Some(b'\\') if self.peek(1) != Some(b'\n') => self.position += 2,
                Some(_) => self.position += 1,
            }
        }
        self.position += 1;
        Ok(Token::Text(&self.text[start..self.position - 1]))
    }

    fn number(&mut self, start: usize) -> Result<Token<'a>, String> {
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        let mantissa = self.text[start..self.position].strip_suffix(['e', 'E']);
        let is_decimal = |text: &str| {
            text.bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'.')
        };
        if mantissa.is_some_and(is_decimal) && matches!(self.peek(0), Some(b'+' | b'-')) {
            self.position += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        let text = &self.text[start..self.position];
        literal(text)
            .map(Token::Number)
            .ok_or_else(|| format!("`{text}` is not a valid number"))
    }
}

fn literal(text: &str) -> Option<Literal> {
    let integer = |digits: &str, radix| {
        u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix)
            .ok()
            .map(Literal::Integer)
    };
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        Some(("0f" | "0F", digits)) if digits.len() == 8 => {
            u32::from_str_radix(digits, 16).ok().map(Literal::Single)
        }
        Some(("0d" | "0D", digits)) if digits.len() == 16 => {
            u64::from_str_radix(digits, 16).ok().map(Literal::Double)
        }
        _ if text.contains(['.', 'e', 'E']) => text
            .parse()
            .ok()
            .map(|value| Literal::Double(f64::to_bits(value))),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

/// Resolves a string's escapes. Compilers write the bytes of non-ASCII paths in octal.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let (byte, tail) = match rest {
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                tail @ ..,
            ] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, tail),
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}
