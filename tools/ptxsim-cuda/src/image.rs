//! Finds the PTX in what a program passes as a module image.

use std::ffi::CStr;
use std::ops::Range;

use object::ReadRef;
use object::elf::ELFMAG;
use ptxsim_cubin::Cubin;
use ptxsim_records::LoopBodies;

const FATBIN_MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const NO_PTX: &str = "the program's device image holds no PTX, so it cannot be simulated. \
    Build it with `devicertl cc`, or have ptxas keep the PTX with -lineinfo";

/// What the simulator needs of a module image.
pub struct Image {
    /// The PTX of each translation unit, in link order.
    pub units: Vec<String>,
    /// What else a cubin says. PTX text has no machine code yet.
    pub cubin: Option<Cubin>,
}

impl Image {
    /// # Safety
    /// `start` points to a whole cubin or fat binary, or to a string that ends in NUL.
    pub unsafe fn from_pointer(start: *const u8) -> Result<Self, String> {
        // SAFETY: neither magic number holds a NUL, so a shorter string differs before its end.
        let starts_with = |magic: [u8; 4]| (0..4).all(|i| unsafe { *start.add(i) } == magic[i]);
        if starts_with(ELFMAG) {
            return Self::from_cubin(Unsized(start));
        }
        // SAFETY: PTX text ends in NUL, and a fat binary's version field holds one.
        Self::from_bytes(unsafe { CStr::from_ptr(start.cast()) }.to_bytes())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        if bytes.starts_with(&ELFMAG) {
            Self::from_cubin(bytes)
        } else if bytes.starts_with(&FATBIN_MAGIC) {
            Err(
                "fat binaries cannot be simulated: load PTX text (nvcc -ptx) or a cubin that \
                 kept its PTX (nvcc -cubin -lineinfo)"
                    .into(),
            )
        } else {
            let units = vec![String::from_utf8_lossy(bytes).into_owned()];
            Ok(Self { units, cubin: None })
        }
    }

    fn from_cubin<'a>(data: impl ReadRef<'a>) -> Result<Self, String> {
        let mut cubin = Cubin::parse(data).map_err(|error| error.to_string())?;
        ptxsim_common::bodies::learn(LoopBodies::in_image(data));
        match std::mem::take(&mut cubin.units) {
            units if units.is_empty() => Err(NO_PTX.into()),
            units => Ok(Self {
                units,
                cubin: Some(cubin),
            }),
        }
    }
}

/// A cubin of unknown length: the driver API passes only its start, and its headers are trusted.
#[derive(Clone, Copy)]
struct Unsized(*const u8);

impl<'a> ReadRef<'a> for Unsized {
    fn len(self) -> Result<u64, ()> {
        Err(())
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        // SAFETY: the range comes from the headers of a whole cubin, as `from_pointer` requires.
        Ok(unsafe { std::slice::from_raw_parts(self.0.add(offset as usize), size as usize) })
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let length = range.end.checked_sub(range.start).ok_or(())?;
        self.read_bytes_at(range.start, length)?
            .read_bytes_at_until(0..length, delimiter)
    }
}
