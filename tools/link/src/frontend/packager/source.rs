//! A preprocessed source as tokens, each with the place in the user's files that it came from.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use devicertl_llvm::{Function, Instruction};
use devicertl_toolkit::target_region;

use super::directive::Directive;
use crate::ir::kernel::parts_from;

/// A line of a file. Folders are left out, since clang spells them in several ways.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Vec<u8>,
    pub line: u32,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", String::from_utf8_lossy(&self.file), self.line)
    }
}

impl Place {
    pub fn of(instruction: Instruction<'_>) -> Option<Self> {
        let (path, line) = instruction.source_lines().into_iter().next()?;
        let file = path.file_name()?.as_bytes().to_vec();
        (line > 0).then_some(Self { file, line })
    }
}

/// A word, a number, a literal or one mark of punctuation.
#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub text: &'t [u8],
    /// Where it starts in the source.
    pub start: usize,
    file: usize,
    line: u32,
}

impl Token<'_> {
    pub fn is(self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(self) -> bool {
        is_letter(self.text[0]) && is_letter_or_digit(self.text[self.text.len() - 1])
    }

    pub fn name(self) -> String {
        String::from_utf8_lossy(self.text).into_owned()
    }
}

/// What stands between the parentheses of a `for` statement.
pub struct LoopHeader<'s, 't> {
    pub tokens: &'s [Token<'t>],
    /// What comes before the first semicolon.
    pub init: &'s [Token<'t>],
    pub first: Place,
    pub last_line: u32,
}

impl LoopHeader<'_, '_> {
    /// The variable that it sets first.
    pub fn counter(&self) -> Option<String> {
        let equals = find_outside_brackets(self.init, "=")?;
        Some(self.init[..equals].last()?.name())
    }

    pub fn has(&self, place: &Place) -> bool {
        place.file == self.first.file && (self.first.line..=self.last_line).contains(&place.line)
    }
}

/// Bytes that replace a range of the source.
pub type Edit = (Range<usize>, String);

pub struct Source<'t> {
    text: &'t [u8],
    files: Vec<Vec<u8>>,
    /// Without those of directives.
    pub tokens: Vec<Token<'t>>,
    pub directives: Vec<Directive<'t>>,
}

impl<'t> Source<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let mut source = Self {
            text,
            files: vec![Vec::new()],
            tokens: Vec::new(),
            directives: Vec::new(),
        };
        let (mut start, mut line, mut line_tokens) = (0, 1u32, Vec::new());
        while start < text.len() {
            let length = token_length(&text[start..]);
            let (text, file) = (&text[start..start + length], source.files.len() - 1);
            if !text[0].is_ascii_whitespace() {
                line_tokens.push(Token {
                    text,
                    start,
                    file,
                    line,
                });
            }
            line += text.iter().filter(|&&byte| byte == b'\n').count() as u32;
            start += length;
            if text == b"\n" || start == source.text.len() {
                line = source.add_line(&line_tokens).unwrap_or(line);
                line_tokens.clear();
            }
        }
        source
    }

    /// Gives the number of the next line, if this one is a line marker.
    fn add_line(&mut self, tokens: &[Token<'t>]) -> Option<u32> {
        match tokens {
            [hash, pragma, omp, rest @ ..]
                if hash.is("#") && pragma.is("pragma") && omp.is("omp") =>
            {
                let (place, end) = (self.place(*hash), rest.last().unwrap_or(omp).end());
                (self.directives).push(Directive::parse(rest, place, end, self.tokens.len()));
            }
            [hash, number, name, ..] if hash.is("#") && name.text[0] == b'"' => {
                let line = number.name().parse().ok()?;
                let path = unescape(&name.text[1..name.text.len() - 1]);
                let file = path.rsplit(|&byte| byte == b'/').next();
                self.files.push(file.unwrap_or_default().to_vec());
                return Some(line);
            }
            [hash, ..] if hash.is("#") => {}
            _ => self.tokens.extend(tokens),
        }
        None
    }

    fn place(&self, token: Token<'_>) -> Place {
        let (file, line) = (self.files[token.file].clone(), token.line);
        Place { file, line }
    }

    /// The directives on the line of `kernel`. A macro can put several there.
    pub fn directives_at(&self, kernel: Function<'_>) -> Vec<&Directive<'t>> {
        let parts = parts_from(kernel, kernel).into_iter();
        let code = parts.flat_map(Function::instructions).find_map(Place::of);
        let line = target_region(&kernel.name()).map(|(_, line)| line);
        let is_there = |it: &&Directive| {
            Some(it.place.line) == line && code.as_ref().is_none_or(|own| own.file == it.place.file)
        };
        self.directives.iter().filter(is_there).collect()
    }

    /// The variables of the loops of `directive` that are declared outside them.
    pub fn outer_counters(&self, directive: &Directive<'_>) -> Vec<String> {
        let counter = |header: LoopHeader| match header.init {
            [name, equals, ..] if equals.is("=") => Some(name.name()),
            _ => None,
        };
        self.loop_headers_of(directive)
            .filter_map(counter)
            .collect()
    }

    /// The loops to which `directive` applies, outermost first.
    pub fn loop_headers_of(
        &self,
        directive: &Directive<'_>,
    ) -> impl Iterator<Item = LoopHeader<'_, 't>> {
        self.loop_headers_from(directive.position)
            .take(directive.depth())
    }

    pub fn text(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[range]).into_owned()
    }

    pub fn loop_headers(&self) -> impl Iterator<Item = LoopHeader<'_, 't>> {
        self.loop_headers_from(0)
    }

    fn loop_headers_from(&self, first: usize) -> impl Iterator<Item = LoopHeader<'_, 't>> {
        let starts = (first..self.tokens.len()).filter(|&at| self.tokens[at].is("for"));
        starts.filter_map(|position| {
            let rest = &self.tokens[position + 1..];
            let inside = &rest[1..closing(rest)?];
            Some(LoopHeader {
                tokens: inside,
                init: &inside[..find_outside_brackets(inside, ";")?],
                first: self.place(self.tokens[position]),
                last_line: inside.last()?.line,
            })
        })
    }

    /// The text with `edits`, which do not overlap.
    pub fn edited(&self, mut edits: Vec<Edit>) -> Vec<u8> {
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut done) = (Vec::new(), 0);
        for (range, new) in edits {
            text.extend(&self.text[done..range.start]);
            text.extend(new.bytes());
            done = range.end;
        }
        text.extend(&self.text[done..]);
        text
    }
}

/// How far each of `tokens` lies inside brackets. A bracket itself lies outside its pair.
fn depths<'s>(tokens: &'s [Token<'_>]) -> impl Iterator<Item = i32> + 's {
    tokens.iter().scan(0, |depth, token| {
        *depth -= i32::from(matches!(token.text, b")" | b"]" | b"}"));
        let own = *depth;
        *depth += i32::from(matches!(token.text, b"(" | b"[" | b"{"));
        Some(own)
    })
}

/// The position of the parenthesis that closes the one with which `tokens` start.
pub fn closing(tokens: &[Token<'_>]) -> Option<usize> {
    tokens.first().filter(|first| first.is("("))?;
    Some(depths(tokens).skip(1).position(|depth| depth == 0)? + 1)
}

pub fn find_outside_brackets(tokens: &[Token<'_>], text: &str) -> Option<usize> {
    (tokens.iter().zip(depths(tokens))).position(|(token, depth)| depth == 0 && token.is(text))
}

/// Those of `tokens` that lie in no brackets.
pub fn outside_brackets<'t>(tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let all = tokens.iter().zip(depths(tokens));
    Vec::from_iter(all.filter_map(|(&token, depth)| (depth == 0).then_some(token)))
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_letter_or_digit(byte: u8) -> bool {
    is_letter(byte) || byte.is_ascii_digit()
}

/// The length of the token, or of the one blank, that `text` starts with.
fn token_length(text: &[u8]) -> usize {
    let run = |is_part: fn(u8) -> bool| text.iter().take_while(|&&it| is_part(it)).count();
    match text[0] {
        quote @ (b'"' | b'\'') => {
            let mut at = 1;
            while at < text.len() && text[at] != quote && text[at] != b'\n' {
                at += 1 + usize::from(text[at] == b'\\');
            }
            (at + usize::from(text.get(at) == Some(&quote))).min(text.len())
        }
        // C++ separates digits with apostrophes.
        b'0'..=b'9' => run(|byte| is_letter_or_digit(byte) || matches!(byte, b'.' | b'\'')),
        first if is_letter(first) => {
            let length = run(is_letter_or_digit);
            let is_raw_prefix = matches!(&text[..length], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            length
                + is_raw_prefix
                    .then(|| raw_string_length(&text[length..]))
                    .flatten()
                    .unwrap_or(0)
        }
        _ => 1,
    }
}

fn raw_string_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"\"")?;
    let delimiter = &inside[..inside.iter().position(|&byte| byte == b'(')?];
    let end = [b")", delimiter, b"\""].concat();
    Some(text.windows(end.len()).position(|it| it == end)? + end.len())
}

/// The bytes of a file's name in a line marker, which has a backslash before some and others in octal.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, text) = match text {
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                rest @ ..,
            ] => (
                (high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'),
                rest,
            ),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_loop_is_found_across_line_markers_and_not_inside_literals() {
        let text = b"# 7 \"dir/caf\\303\\251.c\"\nputs(\"for (;;) \\\" \"); R\"x(for (a;)\"\n;))x\";\n\
            #pragma omp for\nfor (int i = f(1'000, ';')\n# 10 \"dir/caf\\303\\251.c\" 3\n;\ni < n; i++) {}";
        let source = Source::new(text);
        let headers = Vec::from_iter(source.loop_headers());
        let [header] = &headers[..] else {
            panic!("{} loops", headers.len());
        };
        assert_eq!(header.first.file, "café.c".as_bytes());
        assert_eq!(
            (header.first.line, header.last_line, header.init.len()),
            (10, 11, 9)
        );
        assert!(source.tokens[source.directives[0].position].is("for"));
    }

    proptest! {
        #[test]
        fn any_text_is_read_and_written_back(text in "([#\"'\\\\\n (){};=R0é]|for|pragma omp |private){0,60}") {
            let source = Source::new(text.as_bytes());
            prop_assert!(source.loop_headers().all(|header| header.first.line <= header.last_line));
            prop_assert_eq!(source.edited(Vec::new()), text.as_bytes());
        }
    }
}
