//! A short text, and numbers written into one.

use core::ptr::null_mut;

/// The longest line of list-directed output.
pub const COLUMNS: usize = 79;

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

    /// Adds a number of 64 `bits` as C's `printf` writes it with those `flags`, `precision` and `conversion`.
    pub fn append_number(&mut self, flags: &[u8], precision: usize, conversion: &[u8], bits: u64) {
        let (mut format, precision) = (Self::EMPTY, precision.min(COLUMNS) as u8);
        for part in [
            b"%",
            flags,
            &[b'.', b'0' + precision / 10, b'0' + precision % 10],
            conversion,
        ] {
            format.append(part);
        }
        let (end, room) = (
            self.bytes.as_mut_ptr().wrapping_add(self.len),
            COLUMNS - self.len,
        );
        // SAFETY: there is that much room, and one byte more. The format has one conversion, of 64 bits.
        let length = unsafe { vsnprintf(end, room + 1, format.as_c_string(), &bits) };
        self.len += room.min(length as usize);
    }

    pub fn text(&self) -> &[u8] {
        self.bytes.get(..self.len).unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_c_string(&self) -> *const u8 {
        self.bytes.as_ptr()
    }

    /// Adds `value` with the fewest digits that identify it among the reals of its kind.
    pub fn append_real(&mut self, value: f64, is_single: bool) {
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
            self.append(b"E");
            self.append_number(b"+", 2, b"lld", i64::from(exponent) as u64);
        }
    }
}

/// The digits of a positive `value`, and the power of ten of the first.
fn shortest_digits(value: f64, is_single: bool) -> (Record, i32) {
    let mut number = Record::EMPTY;
    for decimals in 0..17 {
        number = scientific(value, decimals);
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
    digits_and_exponent(&number)
}

fn scientific(value: f64, decimals: usize) -> Record {
    let mut number = Record::EMPTY;
    number.append_number(b"", decimals, b"e", value.to_bits());
    number
}

/// The first `count` digits of a `value` that is not negative, rounded, and the power of ten of the first.
pub fn rounded_digits(value: f64, count: usize) -> (Record, i32) {
    digits_and_exponent(&scientific(value, count.saturating_sub(1)))
}

fn digits_and_exponent(number: &Record) -> (Record, i32) {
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
