//! Writes a number as an edit descriptor says, in the form that flang's runtime gives it on the host.

use super::format::{Edit, refuse};
use super::record::{COLUMNS, Record, rounded_digits};
use crate::base::abort::abort;
use crate::gpu::Native;

/// An item's text, and how many blanks follow it within its width. With no text, it does not fit.
pub struct Field {
    pub text: Option<Record>,
    pub blanks: usize,
}

impl From<Record> for Field {
    fn from(text: Record) -> Self {
        if text.len() >= COLUMNS {
            abort!(
                Native,
                "device code cannot write a number of over 78 characters"
            );
        }
        Self {
            text: Some(text),
            blanks: 0,
        }
    }
}

pub fn integer(edit: Edit, value: i64) -> Field {
    let digits = match edit.letter {
        b'I' => edit.digits.unwrap_or(1),
        b'G' => 1,
        other => refuse(other),
    };
    let mut text = Record::EMPTY;
    text.append_number(b"", digits, b"lld", value as u64);
    text.into()
}

pub fn real(edit: Edit, value: f64, is_single: bool) -> Field {
    let mut text = Record::EMPTY;
    match (edit.letter, edit.digits) {
        (b'A' | b'I' | b'L', _) => refuse(edit.letter),
        (b'G', None) => text.append_real(value, is_single),
        _ if value.is_nan() => text.append(b"NaN"),
        _ if value.is_infinite() => text.append(if value < 0.0 { b"-Inf" } else { b"Inf" }),
        (b'F', Some(decimals)) if edit.scale == 0 => return fixed(value, decimals, edit.width),
        (b'F', Some(decimals)) => return fixed(10.0 * value, decimals, edit.width),
        (b'G', Some(digits)) => return general(edit, value, digits),
        (_, Some(decimals)) => return exponential(edit, value, decimals),
        (other, None) => refuse(other),
    }
    text.into()
}

/// `number`, without the zero before its point if the `width` leaves no room for that.
fn fitted(number: &Record, width: Option<usize>) -> Field {
    let (sign, digits) = number
        .text()
        .split_at_checked(usize::from(number.text().starts_with(b"-")))
        .unwrap_or_default();
    let mut text = Record::EMPTY;
    text.append(sign);
    text.append(match digits {
        [b'0', rest @ ..] if rest.len() > 1 && width.unwrap_or(0) < number.len() => rest,
        _ => digits,
    });
    text.into()
}

fn fixed(value: f64, decimals: usize, width: Option<usize>) -> Field {
    let mut number = Record::EMPTY;
    number.append_number(b"#", decimals, b"f", value.to_bits());
    match width {
        Some(width @ 1..) if number.len() > width + 1 => Field {
            text: None,
            blanks: 0,
        },
        _ => fitted(&number, width),
    }
}

fn exponential(edit: Edit, value: f64, decimals: usize) -> Field {
    let whole_digits = if edit.letter == b'S' { 1 } else { edit.scale };
    let (digits, power) = rounded_digits(value.abs(), whole_digits + decimals);
    let exponent = if value == 0.0 {
        0
    } else {
        power + 1 - whole_digits as i32
    };
    let (whole, fraction) = digits
        .text()
        .split_at_checked(whole_digits)
        .unwrap_or_default();
    let mut number = Record::EMPTY;
    number.append(if value.is_sign_negative() { b"-" } else { b"" });
    number.append(if whole.is_empty() { b"0" } else { whole });
    number.append(b".");
    number.append(fraction);
    let needed = exponent.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1;
    let is_minimal = edit.width.unwrap_or(0) == 0;
    let places = match edit.exponent_digits {
        Some(places @ 1..) if places < needed => {
            return Field {
                text: None,
                blanks: 0,
            };
        }
        Some(places) => places,
        None => 2,
    };
    // A third digit takes the letter's place.
    if needed < 3 || edit.exponent_digits.is_some() || is_minimal {
        number.append(if edit.letter == b'D' { b"D" } else { b"E" });
    }
    number.append_number(b"+", places.max(1), b"lld", i64::from(exponent) as u64);
    fitted(&number, edit.width)
}

/// As `F` if the value has no more whole digits than `digits` and no zero after its point, and else as `E`.
fn general(edit: Edit, value: f64, digits: usize) -> Field {
    let whole_digits = rounded_digits(value.abs(), digits).1 + 1;
    let Some(decimals) = usize::try_from(whole_digits)
        .ok()
        .and_then(|it| digits.checked_sub(it))
    else {
        return exponential(edit, value, digits);
    };
    let blanks = match edit.width {
        Some(1..) => edit.exponent_digits.map_or(4, |it| it + 2),
        _ => 0,
    };
    Field {
        blanks,
        ..fixed(
            value,
            decimals,
            edit.width.map(|it| it.saturating_sub(blanks)),
        )
    }
}
