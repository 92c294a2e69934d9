//! Hexadecimal floating-point numbers from text, as in `0x1.8p1`.

/// A binary floating-point type.
#[derive(Clone, Copy)]
pub struct Format {
    /// With the leading one.
    digits: i64,
    /// The exponent of the largest numbers.
    bias: i64,
}

impl Format {
    pub const SINGLE: Self = Self::of(f32::MANTISSA_DIGITS, f32::MAX_EXP);
    pub const DOUBLE: Self = Self::of(f64::MANTISSA_DIGITS, f64::MAX_EXP);

    const fn of(digits: u32, exponents: i32) -> Self {
        Self {
            digits: digits as i64,
            bias: exponents as i64 - 1,
        }
    }

    /// The bits of the float nearest to `significand` × 2^`exponent`, and whether that overflows, or
    /// underflows and is inexact.
    fn round(self, significand: u64, exponent: i64) -> (u64, bool) {
        if significand == 0 {
            return (0, false);
        }
        let infinity = ((2 * self.bias + 1) as u64) << (self.digits - 1);
        let zeros = significand.leading_zeros();
        let biased = exponent + i64::from(u64::BITS - 1 - zeros) + self.bias;
        if biased > 2 * self.bias {
            return (infinity, true);
        }
        // A subnormal number keeps fewer digits. Beyond 65 dropped bits, the result is zero anyway.
        let dropped = (i64::from(u64::BITS) - self.digits + (1 - biased).max(0)).min(65) as u32;
        let aligned = u128::from(significand << zeros);
        let (kept, rest) = ((aligned >> dropped) as u64, aligned & ((1 << dropped) - 1));
        let is_up = rest + u128::from(kept & 1) > 1 << (dropped - 1);
        // The leading one adds itself to the exponent's field, and so does a carry.
        let bits = (((biased - 1).max(0) as u64) << (self.digits - 1)) + kept + u64::from(is_up);
        let is_subnormal = bits >> (self.digits - 1) == 0;
        (bits, bits == infinity || is_subnormal && rest != 0)
    }
}

/// A number without its sign.
#[derive(Debug, PartialEq)]
pub struct HexFloat {
    pub bits: u64,
    /// How many bytes it took.
    pub length: usize,
    pub is_out_of_range: bool,
}

/// The number that `text` starts with, if that is hexadecimal. Ties round to even.
pub fn parse(text: &[u8], format: Format) -> Option<HexFloat> {
    let [b'0', b'x' | b'X', digits @ ..] = text else {
        return None;
    };
    let (mut rest, mut significand, mut exponent) = (digits, 0u64, 0i64);
    let (mut has_point, mut has_digit) = (false, false);
    while let [byte, after @ ..] = rest {
        match char::from(*byte).to_digit(16) {
            Some(digit) if significand >> (u64::BITS - 4) == 0 => {
                significand = significand << 4 | u64::from(digit);
                exponent -= 4 * i64::from(has_point);
            }
            // All that rounding needs to know of further digits is whether any is set.
            Some(digit) => {
                significand |= u64::from(digit != 0);
                exponent += 4 * i64::from(!has_point);
            }
            None if *byte == b'.' && !has_point => has_point = true,
            None => break,
        }
        (rest, has_digit) = (after, has_digit || *byte != b'.');
    }
    let (bits, is_out_of_range) = format.round(significand, exponent + power(&mut rest));
    has_digit.then_some(HexFloat {
        bits,
        length: text.len() - rest.len(),
        is_out_of_range,
    })
}

/// Takes an exponent such as `p-3` from the start of `text`, if there is one.
fn power(text: &mut &[u8]) -> i64 {
    /// No text in memory has the digits to make up for more.
    const FARTHEST: i64 = 1 << 56;
    let (sign, mut rest) = match *text {
        [b'p' | b'P', b'-', rest @ ..] => (-1, rest),
        [b'p' | b'P', b'+', rest @ ..] | [b'p' | b'P', rest @ ..] => (1, rest),
        _ => return 0,
    };
    let mut magnitude = 0;
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        magnitude = (magnitude * 10 + i64::from(digit - b'0')).min(FARTHEST);
        (*text, rest) = (after, after);
    }
    sign * magnitude
}

#[cfg(test)]
mod tests {
    use core::ffi::{c_char, c_int};
    use std::ffi::CString;

    use proptest::prelude::*;

    use super::{Format, HexFloat, parse};

    unsafe extern "C" {
        fn strtod(text: *const c_char, end: &mut *const c_char) -> f64;
        fn strtof(text: *const c_char, end: &mut *const c_char) -> f32;
        safe fn __errno_location() -> *mut c_int;
    }

    /// What the host's C library reads. Without a hexadecimal digit it takes only the `0`.
    fn on_host(text: &str, is_double: bool) -> Option<HexFloat> {
        let (text, mut end) = (CString::new(text).unwrap(), core::ptr::null());
        // SAFETY: the text is a C string, and `errno` is this thread's own.
        let (bits, error) = unsafe {
            *__errno_location() = 0;
            let bits = match is_double {
                true => strtod(text.as_ptr(), &mut end).to_bits(),
                false => strtof(text.as_ptr(), &mut end).to_bits().into(),
            };
            (bits, *__errno_location())
        };
        let length = end.addr() - text.as_ptr().addr();
        (length > 1).then_some(HexFloat {
            bits,
            length,
            is_out_of_range: error != 0,
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        /// Runs of 0, 8 and f make ties and carries, and the exponents lie near each type's limits.
        #[test]
        fn numbers_are_read_as_on_the_host(
            text in "0[xX]([0-9a-fA-F]{0,3}|0{20}1|f{20})\\.?(0{0,14}|f{0,14}|[0-9a-f]{0,14})[018]?(0{9}1)?\
                     ([pP][-+]?([0-9]{0,2}|1[2-5][0-9]|10[1-7][0-9]|9{22}))?[.z]?",
        ) {
            for (format, is_double) in [(Format::DOUBLE, true), (Format::SINGLE, false)] {
                let (read, expected) = (parse(text.as_bytes(), format), on_host(&text, is_double));
                let least_normal = if is_double { 1 << 52 } else { 1 << 23 };
                // glibc 2.36 loses a bit when it rounds to a subnormal number, so it cannot judge those.
                let is_subnormal = |it: &HexFloat| (1..=least_normal).contains(&it.bits);
                if !read.iter().chain(&expected).any(is_subnormal) {
                    prop_assert_eq!(read, expected);
                }
            }
        }

        /// The text is `units` of the least subnormal number, and a `fraction` of one more.
        #[test]
        fn subnormal_numbers_round_to_even(units in prop_oneof![0u64..4, 0u64..1 << 23], top in 0u64..4, low in 0u64..2, place in 0u64..30) {
            let fraction: u64 = top << 30 | low << place;
            let rounds_up = fraction > 1 << 31 || fraction == 1 << 31 && units % 2 == 1;
            for (format, exponent) in [(Format::DOUBLE, -1074), (Format::SINGLE, -149)] {
                let text = std::format!("0x{units:x}.{fraction:08x}p{exponent}");
                let read = parse(text.as_bytes(), format).unwrap();
                prop_assert_eq!(read.bits, units + u64::from(rounds_up));
                prop_assert!(units == (1 << 23) - 1 || read.is_out_of_range == (fraction != 0));
            }
        }
    }
}
