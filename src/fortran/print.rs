//! List-directed output, in the form that flang's runtime gives it on the host.

use core::ptr::null_mut;

use super::Source;
use super::descriptor::{Descriptor, kind};
use crate::base::abort::abort;
use crate::base::heap::allocate_or_abort;
use crate::gpu::{Gpu, Native};

const COLUMNS: usize = 79;
const STANDARD_UNITS: [i32; 2] = [0, 6];

unsafe extern "C" {
    fn vsnprintf(buffer: *mut u8, room: usize, format: *const u8, arguments: *const u64) -> i32;
    fn strtod(text: *const u8, end: *mut *const u8) -> f64;
    fn strtof(text: *const u8, end: *mut *const u8) -> f32;
}

/// Up to a line of text.
pub struct Record {
    /// Zeros follow the text.
    bytes: [u8; COLUMNS + 1],
    len: usize,
}

impl Record {
    pub const EMPTY: Self = Self {
        bytes: [0; COLUMNS + 1],
        len: 0,
    };

    /// Adds as much of `text` as fits.
    pub fn append(&mut self, text: &[u8]) {
        for (slot, &byte) in self.bytes.iter_mut().take(COLUMNS).skip(self.len).zip(text) {
            (*slot, self.len) = (byte, self.len + 1);
        }
    }

    /// Adds `argument` as the C `format` writes it, which has one conversion of 64 bits and a NUL.
    fn append_formatted(&mut self, format: &[u8], argument: u64) {
        let (end, room) = (
            self.bytes.as_mut_ptr().wrapping_add(self.len),
            COLUMNS - self.len,
        );
        // SAFETY: there is that much room, and one byte more.
        let length = unsafe { vsnprintf(end, room + 1, format.as_ptr(), &argument) };
        self.len += room.min(length as usize);
    }

    fn text(&self) -> &[u8] {
        self.bytes.get(..self.len).unwrap_or_default()
    }

    pub fn as_c_string(&self) -> *const u8 {
        self.bytes.as_ptr()
    }

    /// Adds `value` with the fewest digits that identify it among the reals of its kind.
    fn append_real(&mut self, value: f64, is_single: bool) {
        if value.is_nan() {
            return self.append(b"NaN");
        }
        self.append(if value.is_sign_negative() { b"-" } else { b"" });
        match value.abs() {
            0.0 => return self.append(b"0."),
            f64::INFINITY => return self.append(b"Inf"),
            _ => {}
        }
        let (digits, exponent) = shortest_digits(value.abs(), is_single);
        let most_whole_digits = if is_single { f32::DIGITS } else { f64::DIGITS };
        let is_fixed = (0..=most_whole_digits as i32).contains(&(exponent + 1));
        let whole_digits = if is_fixed { exponent + 1 } else { 1 };
        let mut digits = digits.text().iter();
        (0..whole_digits).for_each(|_| self.append(&[*digits.next().unwrap_or(&b'0')]));
        self.append(b".");
        self.append(digits.as_slice());
        if !is_fixed {
            self.append_formatted(b"E%+03lld\0", i64::from(exponent) as u64);
        }
    }
}

/// The digits of a positive `value`, and the power of ten of the first.
fn shortest_digits(value: f64, is_single: bool) -> (Record, i32) {
    let mut number = Record::EMPTY;
    for decimals in 0..17 {
        number = Record::EMPTY;
        let format = [
            b'%',
            b'.',
            b'0' + decimals / 10,
            b'0' + decimals % 10,
            b'e',
            0,
        ];
        number.append_formatted(&format, value.to_bits());
        // SAFETY: it is a C string.
        let read = unsafe {
            match is_single {
                true => strtof(number.as_c_string(), null_mut()).into(),
                false => strtod(number.as_c_string(), null_mut()),
            }
        };
        if read == value {
            break;
        }
    }
    let (mut digits, mut characters) = (Record::EMPTY, number.text().iter());
    let significand = characters.by_ref().take_while(|&&each| each != b'e');
    significand
        .filter(|each| each.is_ascii_digit())
        .for_each(|&each| digits.append(&[each]));
    let sign = if characters.next() == Some(&b'-') {
        -1
    } else {
        1
    };
    let exponent = characters.fold(0, |sum, digit| 10 * sum + i32::from(digit - b'0'));
    (digits, sign * exponent)
}

/// A `print` or `write` statement that is under way.
struct Statement {
    line: Record,
    ends_with_text: bool,
}

impl Statement {
    fn end_line(&mut self) {
        // SAFETY: the one argument is a C string.
        unsafe { Native::print(c"%s\n", &[self.line.as_c_string() as u64]) };
        self.line = Record::EMPTY;
    }

    /// Adds what `write` writes, which is never split between lines. The result says that all is well.
    fn item(&mut self, write: impl FnOnce(&mut Record)) -> bool {
        let mut item = Record::EMPTY;
        write(&mut item);
        if self.line.len + 1 + item.len > COLUMNS {
            self.end_line();
        }
        self.line.append(b" ");
        self.line.append(item.text());
        self.ends_with_text = false;
        true
    }

    /// Texts in a row have nothing between them.
    fn text(&mut self, text: &[u8]) -> bool {
        if !self.ends_with_text {
            self.item(|item| item.append(b""));
        }
        for &character in text {
            if self.line.len == COLUMNS {
                self.item(|item| item.append(b""));
            }
            self.line.append(&[character]);
        }
        self.ends_with_text = true;
        true
    }

    fn integer(&mut self, value: i64) -> bool {
        self.item(|item| item.append_formatted(b"%lld\0", value as u64))
    }

    fn real(&mut self, value: f64, is_single: bool) -> bool {
        self.item(|item| item.append_real(value, is_single))
    }

    fn complex(&mut self, [real, imaginary]: [f64; 2], is_single: bool) -> bool {
        self.item(|item| {
            item.append(b"(");
            item.append_real(real, is_single);
            item.append(b",");
            item.append_real(imaginary, is_single);
            item.append(b")");
        })
    }

    fn logical(&mut self, value: bool) -> bool {
        self.item(|item| item.append(if value { b"T" } else { b"F" }))
    }
}

entry_points! {
    fn ioBeginExternalListOutput(unit: i32, _: Source, _: i32) -> *mut Statement {
        if !STANDARD_UNITS.contains(&unit) {
            abort!(Native, "device code can write only to standard output and error, not to unit %lld", i64::from(unit));
        }
        let statement = allocate_or_abort::<Native>(size_of::<Statement>(), c"a line of output").cast();
        statement.write(Statement { line: Record::EMPTY, ends_with_text: false });
        statement.as_ptr()
    }

    fn ioEndIoStatement(statement: *mut Statement) -> i32 {
        (*statement).end_line();
        Native::free(statement.cast());
        0
    }

    fn ioOutputAscii(statement: &mut Statement, text: *const u8, length: usize) -> bool {
        statement.text(core::slice::from_raw_parts(text, length))
    }

    fn ioOutputInteger8(statement: &mut Statement, value: i8) -> bool {
        statement.integer(value.into())
    }

    fn ioOutputInteger16(statement: &mut Statement, value: i16) -> bool {
        statement.integer(value.into())
    }

    fn ioOutputInteger32(statement: &mut Statement, value: i32) -> bool {
        statement.integer(value.into())
    }

    fn ioOutputInteger64(statement: &mut Statement, value: i64) -> bool {
        statement.integer(value)
    }

    fn ioOutputReal32(statement: &mut Statement, value: f32) -> bool {
        statement.real(value.into(), true)
    }

    fn ioOutputReal64(statement: &mut Statement, value: f64) -> bool {
        statement.real(value, false)
    }

    fn ioOutputComplex32(statement: &mut Statement, real: f32, imaginary: f32) -> bool {
        statement.complex([real.into(), imaginary.into()], true)
    }

    fn ioOutputComplex64(statement: &mut Statement, real: f64, imaginary: f64) -> bool {
        statement.complex([real, imaginary], false)
    }

    fn ioOutputLogical(statement: &mut Statement, value: bool) -> bool {
        statement.logical(value)
    }

    fn ioOutputDescriptor(statement: &mut Statement, array: Descriptor) -> bool {
        (0..array.len()).all(|position| match array.header().kind {
            kind::INTEGER_1..=kind::INTEGER_8 => statement.integer(array.integer(position)),
            kind::LOGICAL_1 | kind::LOGICAL_2..=kind::LOGICAL_8 => statement.logical(array.integer(position) != 0),
            ty @ (kind::REAL_4 | kind::REAL_8) => statement.real(array.number(position)[0], ty == kind::REAL_4),
            ty @ (kind::COMPLEX_4 | kind::COMPLEX_8) => statement.complex(array.number(position), ty == kind::COMPLEX_4),
            kind::CHARACTER => statement.text(array.text(position)),
            _ => abort!(Native, "device code prints only the common intrinsic types; name each component"),
        })
    }
}
