//! `vprintf`. Like the CUDA driver, it leaves each conversion to the host's C library.

use std::ffi::{CString, c_char, c_int};

use super::Outcome;
use super::step::Run;
use crate::error::ReportKind;
use crate::limits::MAX_OUTPUT_BYTES;

/// Widths and precisions are cut to this.
const WIDEST: i32 = 1 << 16;

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

enum Value {
    Integer(u64),
    Character(c_int),
    Float(f64),
    Text(CString),
}

/// The naturally aligned values behind `vprintf`'s second parameter.
struct Arguments {
    lane: usize,
    next: u64,
    taken: u64,
}

/// Splits off the longest prefix of bytes among `set`.
fn span<'t>(text: &mut &'t [u8], set: &[u8]) -> &'t [u8] {
    let (head, tail) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = tail;
    head
}

fn render(flags: &[u8], width: i32, precision: i32, conversion: u8, value: &Value) -> Vec<u8> {
    let length: &[u8] = if matches!(value, Value::Integer(_)) && conversion != b'p' {
        b"ll"
    } else {
        b""
    };
    let format = [b"%", flags, b"*.*", length, &[conversion, 0]].concat();
    let print = |buffer: &mut [u8]| {
        let (start, size, format) = (
            buffer.as_mut_ptr().cast(),
            buffer.len(),
            format.as_ptr().cast(),
        );
        // SAFETY: the format ends in NUL and has one conversion, which takes two `int`s and then
        // a value of the type passed. At most `size` bytes are written.
        let length = unsafe {
            match value {
                Value::Integer(value) => snprintf(start, size, format, width, precision, *value),
                Value::Character(value) => snprintf(start, size, format, width, precision, *value),
                Value::Float(value) => snprintf(start, size, format, width, precision, *value),
                Value::Text(text) => snprintf(start, size, format, width, precision, text.as_ptr()),
            }
        };
        length.max(0) as usize
    };
    let mut text = vec![0; print(&mut []) + 1];
    print(&mut text);
    text.pop();
    text
}

impl Run<'_, '_> {
    /// Returns the number of arguments, as CUDA's does, or -1 without a format and -2 without room.
    pub fn printf(&mut self, lane: usize, format: u64, arguments: u64) -> Outcome<u64> {
        if format == 0 {
            return Ok(-1i64 as u64);
        }
        let format = self.fetch_string(lane, format, usize::MAX)?;
        let mut arguments = Arguments {
            lane,
            next: arguments,
            taken: 0,
        };
        let mut rest = format.as_slice();
        while !rest.is_empty() {
            let piece = match rest
                .iter()
                .position(|&byte| byte == b'%')
                .unwrap_or(rest.len())
            {
                0 => self.conversion(&mut rest, &mut arguments)?,
                length => rest.split_off(..length).unwrap_or_default().to_vec(),
            };
            if self.grid.device.output.len() + piece.len() > MAX_OUTPUT_BYTES {
                let what = format!("printed past the limit of {MAX_OUTPUT_BYTES} bytes");
                return Err(self.fault(ReportKind::OutputOverflow, lane, &what));
            }
            self.grid.device.output.extend(piece);
        }
        Ok(arguments.taken)
    }

    fn argument(&mut self, arguments: &mut Arguments, bits: u32) -> Outcome<u64> {
        let size = u64::from(bits / 8);
        let address = arguments.next.wrapping_add(size - 1) & !(size - 1);
        (arguments.next, arguments.taken) = (address.wrapping_add(size), arguments.taken + 1);
        self.fetch(arguments.lane, address, bits)
    }

    fn field(&mut self, text: &mut &[u8], arguments: &mut Arguments) -> Outcome<i32> {
        if let Some(rest) = text.strip_prefix(b"*") {
            *text = rest;
            return Ok((self.argument(arguments, 32)? as i32).clamp(-WIDEST, WIDEST));
        }
        Ok(span(text, b"0123456789").iter().fold(0, |value, digit| {
            (value * 10 + i32::from(digit - b'0')).min(WIDEST)
        }))
    }

    /// Formats the conversion that `text` starts with. An unknown one is printed as it stands.
    fn conversion(&mut self, text: &mut &[u8], arguments: &mut Arguments) -> Outcome<Vec<u8>> {
        let whole = *text;
        *text = &text[1..];
        let flags = span(text, b"-+ #0");
        let width = self.field(text, arguments)?;
        let precision = if span(text, b".").is_empty() {
            -1
        } else {
            self.field(text, arguments)?
        };
        let bits = match span(text, b"hlLjzt") {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let conversion = text.split_off_first().copied().unwrap_or_default();
        let unused = 64 - bits;
        let value = match conversion {
            b'd' | b'i' => Value::Integer(
                ((self.argument(arguments, bits.max(32))? << unused) as i64 >> unused) as u64,
            ),
            b'o' | b'u' | b'x' | b'X' => {
                Value::Integer(self.argument(arguments, bits.max(32))? << unused >> unused)
            }
            b'p' => Value::Integer(self.argument(arguments, 64)?),
            b'c' => Value::Character(self.argument(arguments, 32)? as c_int),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                Value::Float(f64::from_bits(self.argument(arguments, 64)?))
            }
            b's' => {
                let address = self.argument(arguments, 64)?;
                let bytes = self.fetch_string(
                    arguments.lane,
                    address,
                    precision.try_into().unwrap_or(usize::MAX),
                )?;
                Value::Text(CString::new(bytes).unwrap_or_default())
            }
            b'%' => return Ok(b"%".into()),
            _ => return Ok(whole[..whole.len() - text.len()].to_vec()),
        };
        Ok(render(flags, width, precision, conversion, &value))
    }
}
