//! The formats of `snprintf`, as C and POSIX define them. Floating-point results are exact.

mod arguments;
#[cfg(devicertl_lowered)]
mod counted;
mod decimal;
#[cfg(devicertl_lowered)]
mod exports;
mod float;
#[cfg(test)]
mod tests;

pub use arguments::Arguments;
use arguments::{Reader, Request};

/// Where the text goes. It keeps what fits, and counts all.
pub struct Output {
    start: *mut u8,
    room: usize,
    length: usize,
}

impl Output {
    /// # Safety
    /// Those of the `room` bytes at `start` that the text reaches are the caller's to write.
    pub unsafe fn new(start: *mut u8, room: usize) -> Self {
        let length = 0;
        Self {
            start,
            room,
            length,
        }
    }

    fn put(&mut self, byte: u8) {
        if self.length < self.room {
            // SAFETY: it is within the room that `new` was given.
            unsafe { self.start.add(self.length).write(byte) };
        }
        self.length += 1;
    }

    fn put_all(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.put(byte));
    }

    fn repeat(&mut self, byte: u8, count: usize) {
        let kept = count.min(self.room.saturating_sub(self.length));
        (0..kept).for_each(|_| self.put(byte));
        self.length += count - kept;
    }

    /// Ends the text with a NUL, in place of the last byte if need be, and gives its whole length.
    pub fn finish(mut self) -> usize {
        let length = self.length;
        self.length = length.min(self.room.saturating_sub(1));
        self.put(0);
        length
    }
}

/// One conversion, such as `%-8.3lx`.
#[derive(Default)]
struct Conversion {
    is_left: bool,
    pads_with_zeros: bool,
    is_alternative: bool,
    /// What comes before a number that is not negative.
    plus: &'static [u8],
    width: usize,
    precision: Option<usize>,
    /// The size of an integer argument.
    bits: u32,
    letter: u8,
    /// The bits of its argument.
    value: u64,
}

/// The digits of `value`, at the end of `buffer`. Zero has none.
fn digits(mut value: u64, base: u64, is_upper: bool, buffer: &mut [u8; 64]) -> &[u8] {
    let mut start = buffer.len();
    while value != 0 {
        start -= 1;
        buffer[start] = digit((value % base) as u8, is_upper);
        value /= base;
    }
    &buffer[start..]
}

fn digit(value: u8, is_upper: bool) -> u8 {
    match value {
        0..10 => b'0' + value,
        _ => value - 10 + if is_upper { b'A' } else { b'a' },
    }
}

/// Takes the `2$` of a numbered argument from the start of `format`, if it is there.
fn argument_number(format: &mut &[u8]) -> Option<u32> {
    let mut rest = *format;
    let number = literal(&mut rest) as u32;
    *format = rest.strip_prefix(b"$").filter(|_| number > 0)?;
    Some(number)
}

/// Takes a width or a precision from the start of `format`, or for `*` from the arguments.
fn field(format: &mut &[u8], take: &mut impl FnMut(Request) -> Option<u64>) -> Option<i32> {
    let Some(rest) = format.strip_prefix(b"*") else {
        return Some(literal(format));
    };
    *format = rest;
    let (number, is_word) = (argument_number(format), false);
    Some(take(Request { number, is_word })? as i32)
}

/// Takes decimal digits from the start of `format`.
fn literal(format: &mut &[u8]) -> i32 {
    let mut value = 0i32;
    while let [digit @ b'0'..=b'9', rest @ ..] = format {
        value = value
            .saturating_mul(10)
            .saturating_add((digit - b'0').into());
        *format = rest;
    }
    value
}

impl Conversion {
    /// Takes what follows a `%` from the start of `format`, and its arguments from `take`.
    fn parse(format: &mut &[u8], take: &mut impl FnMut(Request) -> Option<u64>) -> Option<Self> {
        let mut it = Self::default();
        let number = argument_number(format);
        loop {
            match format.first()? {
                b'-' => it.is_left = true,
                b'0' => it.pads_with_zeros = true,
                b'#' => it.is_alternative = true,
                b'+' => it.plus = b"+",
                b' ' if it.plus.is_empty() => it.plus = b" ",
                // The C locale does not group digits.
                b' ' | b'\'' => {}
                _ => break,
            }
            *format = &format[1..];
        }
        let width = field(format, take)?;
        it.is_left |= width < 0;
        it.width = width.unsigned_abs() as usize;
        if let [b'.', rest @ ..] = format {
            *format = rest;
            it.precision = field(format, take)?.try_into().ok();
        }
        (it.bits, *format) = match *format {
            [b'h', b'h', rest @ ..] => (8, rest),
            [b'h', rest @ ..] => (16, rest),
            [b'l', b'l', rest @ ..] | [b'l' | b'j' | b'z' | b't', rest @ ..] => (64, rest),
            rest => (32, rest),
        };
        it.letter = *format.split_off_first()?;
        let is_word = match it.letter {
            b'%' => return Some(it),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'b' | b'B' => it.bits == 64,
            b'c' | b's' if it.bits != 32 => return None,
            b'c' => false,
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b's' | b'p' | b'n' => true,
            _ => return None,
        };
        it.value = take(Request { number, is_word })?;
        Some(it)
    }

    /// Writes the `prefix` and then `length` bytes by `body`, padded to the width.
    fn pad(
        &self,
        out: &mut Output,
        prefix: [&[u8]; 2],
        length: usize,
        body: impl FnOnce(&mut Output),
    ) {
        let spare = (self.width).saturating_sub(prefix[0].len() + prefix[1].len() + length);
        let (before, between, after) = match (self.is_left, self.pads_with_zeros) {
            (true, _) => (0, 0, spare),
            (false, true) => (0, spare, 0),
            (false, false) => (spare, 0, 0),
        };
        out.repeat(b' ', before);
        prefix.iter().for_each(|part| out.put_all(part));
        out.repeat(b'0', between);
        body(out);
        out.repeat(b' ', after);
    }

    fn text(&mut self, out: &mut Output, sign: &[u8], text: &[u8]) {
        self.pads_with_zeros = false;
        self.pad(out, [sign, b""], text.len(), |out| out.put_all(text));
    }

    fn integer(&mut self, out: &mut Output, bits: u64) {
        let unused = u64::BITS - self.bits;
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let (sign, value, base) = match self.letter {
            b'd' | b'i' if signed < 0 => (&b"-"[..], signed.unsigned_abs(), 10),
            b'd' | b'i' => (self.plus, unsigned, 10),
            b'u' => (&b""[..], unsigned, 10),
            b'b' | b'B' => (&b""[..], unsigned, 2),
            b'o' => (&b""[..], unsigned, 8),
            _ => (&b""[..], unsigned, 16),
        };
        let mut buffer = [0; _];
        let digits = digits(value, base, self.letter == b'X', &mut buffer);
        let is_marked_octal = self.is_alternative && base == 8;
        let zeros = self.precision.unwrap_or(1).saturating_sub(digits.len());
        let zeros = zeros.max(is_marked_octal.into());
        let mark = match self.is_alternative && matches!(base, 2 | 16) && value != 0 {
            true => &[b'0', self.letter][..],
            false => b"",
        };
        self.pads_with_zeros &= self.precision.is_none();
        self.pad(out, [sign, mark], zeros + digits.len(), |out| {
            out.repeat(b'0', zeros);
            out.put_all(digits);
        });
    }

    fn write(mut self, out: &mut Output) {
        match self.letter {
            b'%' => out.put(b'%'),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                self.float(out, f64::from_bits(self.value));
            }
            b'c' => self.text(out, b"", &[self.value as u8]),
            b's' => {
                let start = match self.value {
                    0 => c"(null)".as_ptr().cast(),
                    address => address as *const u8,
                };
                // SAFETY: `Arguments` promises a string that ends there, or is that long.
                let text =
                    unsafe { super::text::prefix(start, self.precision.unwrap_or(usize::MAX)) };
                self.text(out, b"", text);
            }
            b'p' => match self.value {
                0 => self.text(out, b"", b"(nil)"),
                address => {
                    (self.letter, self.bits, self.is_alternative) = (b'x', 64, true);
                    self.integer(out, address);
                }
            },
            b'n' => {
                let (target, count) = (self.value as *mut u8, out.length.to_le_bytes());
                // SAFETY: `Arguments` promises a variable of that size, and GPUs are little-endian.
                unsafe { target.copy_from(count.as_ptr(), self.bits as usize / 8) };
            }
            _ => self.integer(out, self.value),
        }
    }
}

/// Writes `format` with its `arguments`. Gives `None` at a conversion that it does not know, and
/// if the format leaves out an argument's number or gives it for only some.
pub fn write(out: &mut Output, mut format: &[u8], arguments: impl Arguments) -> Option<()> {
    let mut reader = Reader::new(format, arguments);
    while let Some(&byte) = format.split_off_first() {
        match byte {
            b'%' => Conversion::parse(&mut format, &mut |request| reader.take(request))?.write(out),
            _ => out.put(byte),
        }
    }
    Some(())
}
