//! Numbers from text: the `strtol`, `strtod` and `atoi` families, and the `errno` that they set.
//!
//! # Safety
//! Each function has the preconditions that the C standard gives it.

use core::ffi::c_int;
use core::str::FromStr;

use super::hex_float::{self, Format};
use super::text::bytes;
use crate::collective::groups::place_in_block;
use crate::gpu::{Gpu, MAX_BLOCK_THREADS, Native, SharedStatic};

const EINVAL: c_int = 22;
const ERANGE: c_int = 34;

#[unsafe(no_mangle)]
#[unsafe(link_section = ".devicertl.shared")]
// SAFETY: it is in that section.
static __devicertl_errno: SharedStatic<[c_int; MAX_BLOCK_THREADS]> = unsafe { SharedStatic::new() };

/// The caller's `errno`. It has no value until the program or a function sets it.
#[unsafe(no_mangle)]
extern "C" fn __errno_location() -> *mut c_int {
    let (rank, _) = place_in_block::<Native>();
    Native::shared(&__devicertl_errno)
        .cast::<c_int>()
        .wrapping_add(rank as usize)
}

/// A number, how many bytes it took, and what `errno` is to become.
struct Parsed<T> {
    value: T,
    length: usize,
    error: Option<c_int>,
}

impl<T> Parsed<T> {
    /// Tells the caller where the number in `text` ends, and of any error.
    fn report(self, text: *const u8, end: Option<&mut *const u8>) -> T {
        if let Some(end) = end {
            *end = text.wrapping_add(self.length);
        }
        if let Some(error) = self.error {
            // SAFETY: the variable is the calling thread's own.
            unsafe { __errno_location().write(error) };
        }
        self.value
    }
}

/// Whether `text` has a minus sign after its spaces, and what follows the sign.
fn after_sign(mut text: &[u8]) -> (bool, &[u8]) {
    while let [b' ' | b'\t'..=b'\r', rest @ ..] = text {
        text = rest;
    }
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// The edition of C whose syntax applies.
#[derive(Clone, Copy, PartialEq)]
enum Edition {
    C17,
    /// It adds the prefix `0b`.
    C23,
}

/// The bits of the integer at the start of `text`, clamped to a `long` or an `unsigned long`.
fn integer(text: &[u8], base: c_int, is_signed: bool, edition: Edition) -> Parsed<u64> {
    let (is_negative, rest) = after_sign(text);
    let (base, rest) = match (base, rest) {
        (0 | 16, [b'0', b'x' | b'X', first, ..]) if first.is_ascii_hexdigit() => (16, &rest[2..]),
        (0 | 2, [b'0', b'b' | b'B', b'0' | b'1', ..]) if edition == Edition::C23 => (2, &rest[2..]),
        (0, [b'0', ..]) => (8, rest),
        (0, _) => (10, rest),
        (2..=36, _) => (base as u32, rest),
        _ => {
            return Parsed {
                value: 0,
                length: 0,
                error: Some(EINVAL),
            };
        }
    };
    let (mut magnitude, mut digits) = (Some(0u64), 0);
    for digit in rest
        .iter()
        .map_while(|&byte| char::from(byte).to_digit(base))
    {
        magnitude =
            magnitude.and_then(|high| high.checked_mul(base.into())?.checked_add(digit.into()));
        digits += 1;
    }
    let limit = match is_signed {
        true => i64::MAX as u64 + u64::from(is_negative),
        false => u64::MAX,
    };
    let magnitude = magnitude.filter(|&magnitude| magnitude <= limit);
    Parsed {
        value: magnitude.map_or(limit, |it| if is_negative { it.wrapping_neg() } else { it }),
        length: if digits == 0 {
            0
        } else {
            text.len() - rest.len() + digits
        },
        error: magnitude.is_none().then_some(ERANGE),
    }
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The lengths of the significand and of the whole of the decimal number that `text` starts with.
fn decimal_lengths(text: &[u8]) -> (usize, usize) {
    let whole = count_digits(text);
    let significand = match &text[whole..] {
        [b'.', fraction @ ..] if whole + count_digits(fraction) > 0 => {
            whole + 1 + count_digits(fraction)
        }
        _ => whole,
    };
    let (mark, digits) = match &text[significand..] {
        [b'e' | b'E', b'+' | b'-', rest @ ..] => (2, count_digits(rest)),
        [b'e' | b'E', rest @ ..] => (1, count_digits(rest)),
        _ => (0, 0),
    };
    let exponent = if significand > 0 && digits > 0 {
        mark + digits
    } else {
        0
    };
    (significand, significand + exponent)
}

/// `float` or `double`.
trait Float: FromStr + Copy + Default + Into<f64> + core::ops::Neg<Output = Self> {
    const FORMAT: Format;
    const SMALLEST_NORMAL: f64;
    fn with_bits(bits: u64) -> Self;
}

impl Float for f32 {
    const FORMAT: Format = Format::SINGLE;
    const SMALLEST_NORMAL: f64 = Self::MIN_POSITIVE as f64;
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }
}

impl Float for f64 {
    const FORMAT: Format = Format::DOUBLE;
    const SMALLEST_NORMAL: f64 = Self::MIN_POSITIVE;
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }
}

/// The length of the `(characters)` that may follow `nan`. C leaves their meaning open.
fn nan_suffix_length(text: &[u8]) -> usize {
    let [b'(', rest @ ..] = text else { return 0 };
    let is_allowed = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let count = rest.iter().take_while(is_allowed).count();
    if rest.get(count) == Some(&b')') {
        count + 2
    } else {
        0
    }
}

/// The float at the start of `text`.
fn float<T: Float>(text: &[u8]) -> Parsed<T> {
    let (is_negative, rest) = after_sign(text);
    let mut parsed = match hex_float::parse(rest, T::FORMAT) {
        Some(number) => Parsed {
            value: T::with_bits(number.bits),
            length: number.length,
            error: number.is_out_of_range.then_some(ERANGE),
        },
        None => decimal(rest),
    };
    if parsed.length > 0 {
        parsed.length += text.len() - rest.len();
        if is_negative {
            parsed.value = -parsed.value;
        }
    }
    parsed
}

/// The decimal number, infinity or NaN at the start of `rest`. `core` converts it, and rounds correctly.
fn decimal<T: Float>(rest: &[u8]) -> Parsed<T> {
    let starts_with = |word: &&[u8]| {
        rest.get(..word.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    let word = [&b"infinity"[..], b"inf", b"nan"]
        .into_iter()
        .find(starts_with);
    let (significand, length) = word.map_or_else(|| decimal_lengths(rest), |word| (0, word.len()));
    // SAFETY: those bytes have been found to be ASCII.
    let Ok(value) = unsafe { str::from_utf8_unchecked(&rest[..length]) }.parse::<T>() else {
        return Parsed {
            value: T::default(),
            length: 0,
            error: None,
        };
    };
    let is_nonzero = rest[..significand]
        .iter()
        .any(|digit| matches!(digit, b'1'..=b'9'));
    let is_in_range = (T::SMALLEST_NORMAL..f64::INFINITY).contains(&value.into());
    let suffix = match value.into().is_nan() {
        true => nan_suffix_length(&rest[length..]),
        false => 0,
    };
    Parsed {
        value,
        length: length + suffix,
        error: (is_nonzero && !is_in_range).then_some(ERANGE),
    }
}

/// From glibc 2.38 on, its headers may send these to names of their own.
macro_rules! integer_parsers {
    ($($($symbol:literal)+ is_signed: $is_signed:literal, $edition:ident;)*) => {$($(
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn parse(text: *const u8, end: Option<&mut *const u8>, base: c_int) -> u64 {
                // SAFETY: it is a C string.
                integer(unsafe { bytes(text) }, base, $is_signed, Edition::$edition).report(text, end)
            }
        };
    )+)*};
}

integer_parsers! {
    "strtol" "strtoll" "strtoimax" is_signed: true, C17;
    "strtoul" "strtoull" "strtoumax" is_signed: false, C17;
    "__isoc23_strtol" "__isoc23_strtoll" "__isoc23_strtoimax" is_signed: true, C23;
    "__isoc23_strtoul" "__isoc23_strtoull" "__isoc23_strtoumax" is_signed: false, C23;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strtod(text: *const u8, end: Option<&mut *const u8>) -> f64 {
    // SAFETY: it is a C string.
    float(unsafe { bytes(text) }).report(text, end)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strtof(text: *const u8, end: Option<&mut *const u8>) -> f32 {
    // SAFETY: it is a C string.
    float(unsafe { bytes(text) }).report(text, end)
}

/// These leave `errno` alone, which spares a kernel its shared memory.
macro_rules! simple_parsers {
    ($($name:ident($text:ident) -> $result:ty = $parsed:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(text: *const u8) -> $result {
            // SAFETY: it is a C string.
            let $text = unsafe { bytes(text) };
            $parsed.value as $result
        }
    )*};
}

simple_parsers! {
    atoi(text) -> c_int = integer(text, 10, true, Edition::C17);
    atol(text) -> i64 = integer(text, 10, true, Edition::C17);
    atoll(text) -> i64 = integer(text, 10, true, Edition::C17);
    atof(text) -> f64 = float::<f64>(text);
}
