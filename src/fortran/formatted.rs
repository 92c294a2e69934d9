//! Output with a format. The Fortran stage gives these entry points their suffix, so that list-directed
//! output does not bring this code with it.

use core::slice::from_raw_parts;

use super::Source;
use super::descriptor::Descriptor;
use super::edit::{self, Field};
use super::format::{Edit, Format, Step, refuse};
use super::print::{begin, output_entry_points};
use crate::base::abort::abort;
use crate::gpu::{Gpu, Native};

/// A longer line is printed in pieces, between which another thread's may come.
const LINE_BYTES: usize = 255;

struct Statement {
    format: Format,
    line: [u8; LINE_BYTES + 1],
    len: usize,
    /// The blanks of `X`, which count only if something follows them.
    skipped: usize,
    advances: bool,
}

impl Statement {
    fn flush(&mut self, ends_line: bool) {
        if let Some(end) = self.line.get_mut(self.len) {
            *end = 0;
        }
        let format = if ends_line { c"%s\n" } else { c"%s" };
        // SAFETY: the one argument is a C string.
        unsafe { Native::print(format, &[self.line.as_ptr() as u64]) };
        self.len = 0;
    }

    #[inline(never)]
    fn put(&mut self, character: u8, count: usize) {
        let blanks = if count > 0 {
            core::mem::take(&mut self.skipped)
        } else {
            0
        };
        for index in 0..blanks + count {
            if self.len == LINE_BYTES {
                self.flush(false);
            }
            if let Some(slot) = self.line.get_mut(self.len) {
                (*slot, self.len) = (if index < blanks { b' ' } else { character }, self.len + 1);
            }
        }
    }

    fn new_line(&mut self) {
        self.flush(true);
        self.skipped = 0;
    }

    /// Follows the format to the descriptor of the next item, or if there is none to where output ends.
    #[inline(never)]
    fn advance(&mut self, has_item: bool) -> Edit {
        let mut has_ended = false;
        loop {
            match self.format.next() {
                Step::Item(edit) => return edit,
                Step::Colon | Step::End if !has_item => return Edit::default(),
                Step::End if has_ended => abort!(
                    Native,
                    "a format in device code has no descriptor for an item"
                ),
                Step::End => {
                    self.new_line();
                    has_ended = true;
                }
                Step::Colon => {}
                Step::Character(character) => self.put(character, 1),
                Step::Skip(count) => self.skipped += count,
                Step::NewLines(count) => (0..count).for_each(|_| self.new_line()),
            }
        }
    }

    /// Writes `text` at the right of `width` columns, of which it fills at most all.
    fn justify(&mut self, text: &[u8], width: usize) -> bool {
        self.put(b' ', width.saturating_sub(text.len()));
        text.iter().take(width).for_each(|&it| self.put(it, 1));
        true
    }

    fn number(&mut self, edit: Edit, Field { text, blanks }: Field) -> bool {
        let width = edit.width.filter(|&it| it > 0);
        match text.filter(|it| width.is_none_or(|width| it.len() + blanks <= width)) {
            Some(text) => {
                self.justify(text.text(), width.map_or(text.len(), |it| it - blanks));
                self.put(b' ', blanks);
            }
            None => self.put(b'*', width.unwrap_or(1)),
        }
        true
    }

    fn text(&mut self, text: &[u8]) -> bool {
        match self.advance(true) {
            Edit {
                letter: b'A' | b'G',
                width,
                ..
            } => self.justify(text, width.filter(|&it| it > 0).unwrap_or(text.len())),
            other => refuse(other.letter),
        }
    }

    fn logical(&mut self, value: bool) -> bool {
        match self.advance(true) {
            Edit {
                letter: b'L' | b'G',
                width,
                ..
            } => self.justify(if value { b"T" } else { b"F" }, width.unwrap_or(1).max(1)),
            other => refuse(other.letter),
        }
    }

    #[inline(never)]
    fn integer(&mut self, value: i64) -> bool {
        let edit = self.advance(true);
        self.number(edit, edit::integer(edit, value))
    }

    #[inline(never)]
    fn real(&mut self, value: f64, is_single: bool) -> bool {
        let edit = self.advance(true);
        self.number(edit, edit::real(edit, value, is_single))
    }

    fn complex(&mut self, parts: [f64; 2], is_single: bool) -> bool {
        parts.into_iter().all(|part| self.real(part, is_single))
    }
}

entry_points! {
    fn ioBeginExternalFormattedOutput(
        text: *const u8,
        length: usize,
        array: Option<Descriptor>,
        unit: i32,
        _: Source,
        _: i32,
    ) -> *mut Statement {
        let text = match array {
            None => from_raw_parts(text, length),
            Some(array) if array.is_contiguous() => from_raw_parts(array.base(), array.len() * array.element_bytes()),
            Some(_) => abort!(Native, "a format in device code must be contiguous"),
        };
        let (format, line) = (Format::new(text), [0; LINE_BYTES + 1]);
        begin(unit, Statement { format, line, len: 0, skipped: 0, advances: true })
    }
}

entry_points! {
    suffix = "_formatted";

    fn ioSetAdvance(statement: &mut Statement, answer: &u8, _length: usize) -> bool {
        statement.advances = answer.eq_ignore_ascii_case(&b'y');
        true
    }

    fn ioEndIoStatement(statement: *mut Statement) -> i32 {
        let own = &mut *statement;
        own.advance(false);
        if !own.advances {
            let blanks = core::mem::take(&mut own.skipped);
            own.put(b' ', blanks);
        }
        own.flush(own.advances);
        Native::free(statement.cast());
        0
    }
}

output_entry_points!(Statement, "_formatted");
