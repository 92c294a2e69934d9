//! List-directed output, in the form that flang's runtime gives it on the host.

use super::Source;
use super::descriptor::Descriptor;
use super::record::{COLUMNS, Record};
use crate::base::abort::abort;
use crate::base::heap::allocate_or_abort;
use crate::gpu::{Gpu, Native};

const STANDARD_UNITS: [i32; 2] = [0, 6];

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
        if self.line.len() + 1 + item.len() > COLUMNS {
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
            if self.line.len() == COLUMNS {
                self.item(|item| item.append(b""));
            }
            self.line.append(&[character]);
        }
        self.ends_with_text = true;
        true
    }

    fn integer(&mut self, value: i64) -> bool {
        self.item(|item| item.append_number(b"", 1, b"lld", value as u64))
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

/// Puts a `statement` that writes to `unit` on the heap.
pub fn begin<T>(unit: i32, statement: T) -> *mut T {
    if !STANDARD_UNITS.contains(&unit) {
        abort!(
            Native,
            "device code can write only to standard output and error, not to unit %lld",
            i64::from(unit)
        );
    }
    let place = allocate_or_abort::<Native>(size_of::<T>(), c"a line of output").cast();
    // SAFETY: the block is new, and has that size and the alignment of any type.
    unsafe { place.write(statement) };
    place.as_ptr()
}

/// Defines the entry points that give a `$statement` its items. Each of its methods says that all is well.
macro_rules! output_entry_points {
    ($statement:ty, $suffix:literal) => {
        entry_points! {
            suffix = $suffix;

            fn ioOutputAscii(statement: &mut $statement, text: *const u8, length: usize) -> bool {
                statement.text(core::slice::from_raw_parts(text, length))
            }

            fn ioOutputInteger8(statement: &mut $statement, value: i8) -> bool {
                statement.integer(value.into())
            }

            fn ioOutputInteger16(statement: &mut $statement, value: i16) -> bool {
                statement.integer(value.into())
            }

            fn ioOutputInteger32(statement: &mut $statement, value: i32) -> bool {
                statement.integer(value.into())
            }

            fn ioOutputInteger64(statement: &mut $statement, value: i64) -> bool {
                statement.integer(value)
            }

            fn ioOutputReal32(statement: &mut $statement, value: f32) -> bool {
                statement.real(value.into(), true)
            }

            fn ioOutputReal64(statement: &mut $statement, value: f64) -> bool {
                statement.real(value, false)
            }

            fn ioOutputComplex32(statement: &mut $statement, real: f32, imaginary: f32) -> bool {
                statement.complex([real.into(), imaginary.into()], true)
            }

            fn ioOutputComplex64(statement: &mut $statement, real: f64, imaginary: f64) -> bool {
                statement.complex([real, imaginary], false)
            }

            fn ioOutputLogical(statement: &mut $statement, value: bool) -> bool {
                statement.logical(value)
            }

            fn ioOutputDescriptor(statement: &mut $statement, array: Descriptor) -> bool {
                use super::descriptor::kind::*;
                (0..array.len()).all(|position| match array.header().kind {
                    INTEGER_1..=INTEGER_8 => statement.integer(array.integer(position) as i64),
                    LOGICAL_1 | LOGICAL_2..=LOGICAL_8 => statement.logical(array.integer(position) != 0),
                    ty @ (REAL_4 | REAL_8) => statement.real(array.number(position)[0], ty == REAL_4),
                    ty @ (COMPLEX_4 | COMPLEX_8) => statement.complex(array.number(position), ty == COMPLEX_4),
                    CHARACTER => statement.text(array.text(position)),
                    _ => abort!(Native, "device code prints only the common intrinsic types; name each component"),
                })
            }
        }
    };
}
pub(super) use output_entry_points;

entry_points! {
    fn ioBeginExternalListOutput(unit: i32, _: Source, _: i32) -> *mut Statement {
        begin(unit, Statement { line: Record::EMPTY, ends_with_text: false })
    }

    fn ioEndIoStatement(statement: *mut Statement) -> i32 {
        (*statement).end_line();
        Native::free(statement.cast());
        0
    }

}

output_entry_points!(Statement, "");
