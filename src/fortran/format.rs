//! Reads a format, such as `(a, 3(1x, es12.4))`, one edit descriptor at a time.

use crate::base::abort::abort;
use crate::gpu::Native;

const DEEPEST_GROUP: usize = 8;

/// A descriptor that takes an item, such as `ES12.4E3`.
#[derive(Clone, Copy, Default)]
pub struct Edit {
    /// In capitals. `S` stands for `ES`.
    pub letter: u8,
    pub width: Option<usize>,
    pub digits: Option<usize>,
    pub exponent_digits: Option<usize>,
    /// That of the last `P`.
    pub scale: usize,
}

pub enum Step {
    Item(Edit),
    Character(u8),
    Skip(usize),
    NewLines(usize),
    /// Output stops here if no item is left.
    Colon,
    /// The format is over. If an item is left, it goes on in a new line.
    End,
}

#[derive(Clone, Copy, Default)]
struct Group {
    start: usize,
    /// How many more times it is read.
    repeats: usize,
}

#[derive(Default)]
pub struct Format {
    text: &'static [u8],
    at: usize,
    groups: [Group; DEEPEST_GROUP],
    depth: usize,
    /// Where it goes on after its end: at its last outermost group, or else its start.
    reversion: usize,
    /// The mark of the text that it is inside.
    quote: Option<u8>,
    edit: Edit,
    /// How many more items `edit` takes.
    repeats: usize,
}

pub fn refuse(letter: u8) -> ! {
    let name = [letter, 0];
    abort!(
        Native,
        "device code cannot write with `%s` here in a format. It has A, D, E, ES, F, G, I, L, X, 1P, / and :",
        name.as_ptr()
    )
}

impl Format {
    pub fn new(text: &'static [u8]) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    fn take(&mut self) -> u8 {
        self.at += 1;
        match self.text.get(self.at - 1) {
            Some(&byte) => byte,
            None => abort!(
                Native,
                "a format in device code lacks its closing parenthesis"
            ),
        }
    }

    /// The next character that is no blank, in capitals. It is taken if `is_wanted` says so.
    fn take_if(&mut self, is_wanted: impl Fn(&u8) -> bool) -> Option<u8> {
        while self.text.get(self.at) == Some(&b' ') {
            self.at += 1;
        }
        let next = self
            .text
            .get(self.at)
            .map(u8::to_ascii_uppercase)
            .filter(is_wanted);
        self.at += usize::from(next.is_some());
        next
    }

    fn number(&mut self) -> Option<usize> {
        let digits = core::iter::from_fn(|| self.take_if(u8::is_ascii_digit));
        digits
            .map(|it| usize::from(it - b'0'))
            .reduce(|sum, digit| 10 * sum + digit)
    }

    fn number_after(&mut self, mark: u8) -> Option<usize> {
        self.take_if(|&it| it == mark).and_then(|_| self.number())
    }

    #[inline(never)]
    pub fn next(&mut self) -> Step {
        loop {
            if self.repeats > 0 {
                self.repeats -= 1;
                return Step::Item(self.edit);
            }
            let step = match self.quote {
                Some(quote) => self.in_text(quote),
                None => self.descriptor(),
            };
            if let Some(step) = step {
                return step;
            }
        }
    }

    fn in_text(&mut self, quote: u8) -> Option<Step> {
        let character = self.take();
        if character == quote && self.text.get(self.at) != Some(&quote) {
            self.quote = None;
            return None;
        }
        self.at += usize::from(character == quote);
        Some(Step::Character(character))
    }

    fn descriptor(&mut self) -> Option<Step> {
        let start = self.at;
        let count = self
            .take_if(|&it| it == b'*')
            .map(|_| usize::MAX)
            .or_else(|| self.number());
        let count = count.unwrap_or(1);
        match self.take().to_ascii_uppercase() {
            b',' => {}
            b'(' => self.open(start, count),
            b')' => return self.close(),
            quote @ (b'\'' | b'"') => self.quote = Some(quote),
            b'/' => return Some(Step::NewLines(count)),
            b':' => return Some(Step::Colon),
            b'X' => return Some(Step::Skip(count)),
            b'P' if count <= 1 => self.edit.scale = count,
            letter @ (b'A' | b'D' | b'E' | b'F' | b'G' | b'I' | b'L') => {
                let second = self.take_if(|it| letter == b'E' && it.is_ascii_alphabetic());
                second.filter(|&it| it != b'S').inspect(|&it| refuse(it));
                self.edit.letter = second.unwrap_or(letter);
                (self.edit.width, self.edit.digits) = (self.number(), self.number_after(b'.'));
                self.edit.exponent_digits = self.edit.digits.and_then(|_| self.number_after(b'E'));
                self.repeats = count;
            }
            other => refuse(other),
        }
        None
    }

    fn open(&mut self, start: usize, count: usize) {
        let Some(group) = self.groups.get_mut(self.depth) else {
            abort!(Native, "a format in device code can nest only 8 groups");
        };
        *group = Group {
            start: self.at,
            repeats: count.saturating_sub(1),
        };
        match self.depth {
            0 => self.reversion = self.at,
            1 => self.reversion = start,
            _ => {}
        }
        self.depth += 1;
    }

    fn close(&mut self) -> Option<Step> {
        match self
            .groups
            .get_mut(self.depth.wrapping_sub(1))
            .filter(|_| self.depth > 1)
        {
            None => {
                self.at = self.reversion;
                return Some(Step::End);
            }
            Some(Group { repeats: 0, .. }) => self.depth -= 1,
            Some(group) => (self.at, group.repeats) = (group.start, group.repeats - 1),
        }
        None
    }
}
