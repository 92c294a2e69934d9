//! The device images that clang embeds in host files, in LLVM's offload binary format.

use anyhow::{Context, Result, bail};

const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const ALIGNMENT: usize = 8;

/// What an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// Machine code in an ELF file: a cubin or an AMD code object.
    Native,
    /// LLVM bitcode, for link-time optimization or for compiling when the program starts.
    Bitcode,
}

/// Device code for one architecture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Such as `sm_90` or `gfx90a`.
    pub arch: String,
    /// What `bytes` are.
    pub kind: ImageKind,
    /// The cubin, code object or bitcode.
    pub bytes: Vec<u8>,
}

impl Image {
    /// Reads the contents of a `.llvm.offloading` section.
    pub(crate) fn read_all(mut section: &[u8]) -> Result<Vec<Self>> {
        let mut images = Vec::new();
        while section.starts_with(&MAGIC) {
            let version = number::<4>(section, 4).unwrap_or_default();
            // clang 23's format has a size with each string.
            let string_bytes = match version {
                1 => 16,
                2 => 24,
                _ => {
                    bail!("its device images are in format {version}, which no served clang writes")
                }
            };
            let (image, size) =
                Self::read(section, string_bytes).context("a device image is damaged")?;
            images.push(image);
            section = section
                .get(size.next_multiple_of(ALIGNMENT)..)
                .unwrap_or_default();
        }
        Ok(images)
    }

    /// The first image of `section`, and the size of its record.
    fn read(section: &[u8], string_bytes: usize) -> Option<(Self, usize)> {
        let record = section.get(..number::<8>(section, 8)?)?;
        let entry = record.get(number::<8>(record, 16)?..)?;
        let strings = record.get(number::<8>(entry, 8)?..)?;
        let text = |pair: &[u8], at| {
            let rest = record.get(number::<8>(pair, at)?..)?;
            std::ffi::CStr::from_bytes_until_nul(rest)
                .ok()?
                .to_str()
                .ok()
        };
        let mut pairs = strings
            .chunks_exact(string_bytes)
            .take(number::<8>(entry, 16)?);
        let arch = pairs.find(|pair| text(pair, 0) == Some("arch"));
        let bytes = record
            .get(number::<8>(entry, 24)?..)?
            .get(..number::<8>(entry, 32)?)?;
        let is_elf = bytes.starts_with(b"\x7fELF");
        let image = Self {
            arch: match arch {
                Some(pair) => text(pair, 8)?.to_owned(),
                // clang 19 does not name that of an image which it is given.
                None => ptxsim_cubin::Cubin::parse(bytes)
                    .map_or(String::new(), |it| format!("sm_{}", it.sm)),
            },
            kind: if is_elf {
                ImageKind::Native
            } else {
                ImageKind::Bitcode
            },
            bytes: bytes.to_vec(),
        };
        Some((image, record.len()))
    }

    /// The compute capability of an NVIDIA image, 90 for `sm_90` and `sm_90a`.
    pub fn sm(&self) -> Option<u32> {
        compute_capability(&self.arch)
    }

    /// Whether libomptarget loads this image on a GPU of the architecture `arch`.
    pub fn runs_on(&self, arch: &str) -> bool {
        match (self.sm().zip(compute_capability(arch)), self.kind) {
            // An AMD image may name features after its chip, as in `gfx90a:xnack+`.
            (None, _) => self.arch.split(':').next() == Some(arch),
            (Some(_), ImageKind::Bitcode) => true,
            (Some((own, sm)), _) if self.arch.ends_with('a') => own == sm,
            (Some((own, sm)), _) => ptxsim_cubin::Cubin::fits(own, sm),
        }
    }
}

/// 90 for `sm_90` and `sm_90a`.
pub fn compute_capability(arch: &str) -> Option<u32> {
    arch.strip_prefix("sm_")?
        .trim_end_matches(['a', 'f'])
        .parse()
        .ok()
}

fn number<const BYTES: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    let mut wide = [0; 8];
    wide[..BYTES].copy_from_slice(bytes.get(at..)?.first_chunk::<BYTES>()?);
    u64::from_le_bytes(wide).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(arch: &[u8; 5], code: &[u8; 5]) -> Vec<u8> {
        let mut bytes = [MAGIC, 1u32.to_le_bytes()].concat();
        let (header, entry, pair) = ([104, 32, 40], [0, 72, 1, 99, 5], [88, 93]);
        let words = [&header[..], &entry, &pair].concat();
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        [&bytes, &b"arch\0"[..], arch, b"\0", code].concat()
    }

    #[test]
    fn reads_each_record_of_a_section() {
        let section = [
            record(b"sm_80", b"\x7fELF."),
            record(b"sm_90", b"BC\xc0\xde."),
        ]
        .concat();
        let images = Image::read_all(&section).unwrap();
        let seen: Vec<_> = images
            .iter()
            .map(|image| (image.sm(), image.kind))
            .collect();
        assert_eq!(
            seen,
            [
                (Some(80), ImageKind::Native),
                (Some(90), ImageKind::Bitcode)
            ]
        );
        assert_eq!(images[0].bytes, b"\x7fELF.");
        let runs = ["sm_75", "sm_80", "sm_86", "sm_90", "gfx90a"].map(|it| images[0].runs_on(it));
        assert_eq!(runs, [false, true, true, false, false]);
    }

    #[test]
    fn damage_is_an_error_and_never_a_panic() {
        let whole = record(b"sm_80", b"\x7fELF.");
        for at in MAGIC.len()..whole.len() {
            assert!(Image::read_all(&whole[..at]).is_err(), "cut at {at}");
            for value in 0..=u8::MAX {
                let mut damaged = whole.clone();
                damaged[at] = value;
                assert!(Image::read_all(&damaged).map_or(true, |images| images.len() == 1));
            }
        }
    }
}
