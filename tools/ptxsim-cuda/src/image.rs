//! Finds the PTX in what a program passes as a module image.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ops::Range;

use object::elf::{ELFMAG, EM_CUDA, FileHeader64, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, ReadRef, SymbolIndex};

const FATBIN_MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const PTX_SECTION: &[u8] = b".nv_debug_ptx_txt";
const NO_PTX: &str = "the program's device image holds no PTX, so it cannot be simulated. \
    Build it with `devicertl cc`, or have ptxas keep the PTX with -lineinfo";

/// What the simulator needs of a module image.
#[derive(Default)]
pub struct Image {
    /// The architecture that a cubin was assembled for. PTX text has none yet.
    pub sm: Option<u32>,
    /// The PTX of each translation unit, in link order.
    pub units: Vec<String>,
    /// Registers per thread that ptxas gave each function.
    pub registers: HashMap<String, u32>,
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
            Ok(Self {
                units,
                ..Self::default()
            })
        }
    }

    fn from_cubin<'a>(data: impl ReadRef<'a>) -> Result<Self, String> {
        match Self::parse_cubin(data) {
            Err(error) => Err(format!("the device image is damaged: {error}")),
            Ok(None) => Err("the device image is not for an NVIDIA GPU".into()),
            Ok(Some(image)) if image.units.is_empty() => Err(NO_PTX.into()),
            Ok(Some(image)) => Ok(image),
        }
    }

    fn parse_cubin<'a>(data: impl ReadRef<'a>) -> object::Result<Option<Self>> {
        let header = FileHeader64::<LE>::parse(data)?;
        if header.e_machine(LE) != EM_CUDA {
            return Ok(None);
        }
        let sm_shift = if header.e_ident().abi_version >= 8 {
            8
        } else {
            0
        };
        let mut image = Self {
            sm: Some(header.e_flags(LE) >> sm_shift & 0xFF),
            ..Self::default()
        };
        let sections = header.sections(LE, data)?;
        let symbols = sections.symbols(LE, data, SHT_SYMTAB)?;
        for section in sections.iter() {
            let name = sections.section_name(LE, section)?;
            if name.starts_with(PTX_SECTION) {
                image.units.extend(split_units(section.data(LE, data)?));
            } else if name == b".nv.info" {
                for (symbol, count) in register_counts(section.data(LE, data)?) {
                    let name = symbols.symbol_name(LE, symbols.symbol(symbol)?)?;
                    image
                        .registers
                        .insert(String::from_utf8_lossy(name).into_owned(), count);
                }
            }
        }
        Ok(Some(image))
    }

    /// Machine code runs on devices of its own major version, from its minor version up.
    pub fn runs_on(&self, device_sm: u32) -> bool {
        self.sm
            .is_none_or(|sm| sm / 10 == device_sm / 10 && sm <= device_sm)
    }
}

/// ptxas ends each line with NUL, and nvlink joins the sections of identical units into one.
fn split_units(section: &[u8]) -> Vec<String> {
    let mut units = vec![String::new()];
    let mut seen_version = false;
    for line in section.split(|&byte| byte == 0) {
        if line.starts_with(b".version") && std::mem::replace(&mut seen_version, true) {
            units.push(String::new());
        }
        let unit = units.last_mut().expect("the list starts with one unit");
        unit.push_str(&String::from_utf8_lossy(line));
        unit.push('\n');
    }
    units
}

/// The `EIATTR_REGCOUNT` records of `.nv.info`.
///
/// A record is a format byte, an attribute byte and a 16-bit value. In the sized format that value
/// is the length of a payload.
fn register_counts(mut info: &[u8]) -> Vec<(SymbolIndex, u32)> {
    const SIZED_FORMAT: u8 = 4;
    const REGISTER_COUNT: u8 = 0x2F;
    let mut counts = Vec::new();
    while let Some((&[format, attribute, low, high], rest)) = info.split_first_chunk() {
        let length = if format == SIZED_FORMAT {
            u16::from_le_bytes([low, high])
        } else {
            0
        };
        let Some((payload, rest)) = rest.split_at_checked(length.into()) else {
            break;
        };
        if let (REGISTER_COUNT, (&[symbol, count], [])) = (attribute, payload.as_chunks()) {
            let symbol = SymbolIndex(u32::from_le_bytes(symbol) as usize);
            counts.push((symbol, u32::from_le_bytes(count)));
        }
        info = rest;
    }
    counts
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_units_come_apart() {
        let units = split_units(b"\0.version 8.0\0a\0\0.version 8.0\0b");
        assert_eq!(units, ["\n.version 8.0\na\n\n", ".version 8.0\nb\n"]);
    }

    #[test]
    fn register_counts_skip_other_records() {
        let info = [
            [3, 0x5F, 1, 1],
            [4, 0x11, 8, 0],
            [3, 0, 0, 0],
            [32, 0, 0, 0],
            [4, 0x2F, 8, 0],
            [3, 0, 0, 0],
            [26, 0, 0, 0],
            [4, 0x2F, 8, 0],
            [5, 0, 0, 0],
        ];
        assert_eq!(register_counts(info.as_flattened()), [(SymbolIndex(3), 26)]);
    }

    #[test]
    fn machine_code_fits_its_own_family_only() {
        let image = Image {
            sm: Some(86),
            ..Image::default()
        };
        assert_eq!(
            [80, 86, 89, 90].map(|sm| image.runs_on(sm)),
            [false, true, true, false]
        );
    }
}
