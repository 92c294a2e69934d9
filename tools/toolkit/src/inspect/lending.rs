//! What a device image carries after its end, so that kernels can call into shared libraries.
//!
//! GPUs have no dynamic linking. So a library's image keeps the library's device IR, and a program's
//! link step copies from it. Lines of text in both images say which IR that was, for the program to
//! compare when it starts. Loaders ignore what follows an ELF file.

use crate::cache;

/// Ends an image that has a trailer, after the length of the IR.
const MAGIC: &[u8] = b"devicertl-ir";
const LENGTH_BYTES: usize = size_of::<u64>();

/// The part of an image that follows the machine code.
#[derive(Debug, Default)]
pub struct Trailer {
    notes: Vec<u8>,
    ir: Vec<u8>,
}

impl Trailer {
    /// Keeps `ir`, the bitcode of all of a library's device code.
    pub fn keep(&mut self, ir: Vec<u8>) {
        (self.notes).extend(format!("\0devicertl keeps {}\0", cache::key(&ir[..])).bytes());
        self.ir = ir;
    }

    /// Notes that the image has code from `ir`, which the library with this file name keeps.
    pub fn note_taken(&mut self, ir: &[u8], library: &str) {
        (self.notes).extend(format!("\0devicertl takes {} {library}\0", cache::key(ir)).bytes());
    }

    /// The bytes to append. There are none if there is nothing to say.
    pub fn into_bytes(self) -> Vec<u8> {
        if self.notes.is_empty() {
            return Vec::new();
        }
        let length = (self.ir.len() as u64).to_le_bytes();
        [&self.notes, &self.ir, &length[..], MAGIC].concat()
    }

    /// The IR that `image` keeps, if any.
    pub fn kept_in(image: &[u8]) -> Option<&[u8]> {
        let (rest, &length) = image
            .strip_suffix(MAGIC)?
            .split_last_chunk::<LENGTH_BYTES>()?;
        let start = rest
            .len()
            .checked_sub(u64::from_le_bytes(length) as usize)?;
        Some(&rest[start..]).filter(|ir| !ir.is_empty())
    }
}
