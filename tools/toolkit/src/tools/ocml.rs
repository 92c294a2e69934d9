//! `ocml`, the mathematical library among ROCm's device libraries.

use crate::{apt, cache, step};
use anyhow::{Context, Result};
use std::path::PathBuf;

const FILE: &str = "amdgcn/bitcode/ocml.bc";
const PACKAGE: &str = "rocm-device-libs";

/// ROCm's folder, whether or not it exists.
pub(crate) fn rocm() -> PathBuf {
    cache::path_setting("ROCM_PATH").unwrap_or("/opt/rocm".into())
}

/// The library of ROCm, of Debian's package or of [`set_up`], if there is one. `DEVICERTL_OCML` names
/// another file, or with an empty value none.
pub fn find() -> Option<PathBuf> {
    if let Some(chosen) = std::env::var_os("DEVICERTL_OCML") {
        return (!chosen.is_empty()).then(|| chosen.into());
    }
    let unpacked = cache::root().ok().map(|root| root.join(PACKAGE));
    let debian = [Some("/".into()), unpacked].into_iter().flatten();
    let folders = [rocm()]
        .into_iter()
        .chain(debian.map(|it: PathBuf| it.join(apt::library_folder())));
    folders.map(|it| it.join(FILE)).find(|it| it.exists())
}

/// Finds the library, after unpacking Debian's package into the cache if there is none.
pub fn set_up() -> Result<PathBuf> {
    if let Some(path) = find() {
        return Ok(path);
    }
    let folder = cache::entry(PACKAGE, |folder| {
        step("downloading ROCm's device libraries", || {
            apt::unpack(PACKAGE, folder)
        })
    })?;
    let path = Some(folder.join(apt::library_folder()).join(FILE)).filter(|it| it.exists());
    path.with_context(|| format!("Debian's {PACKAGE} has no {FILE}"))
}

/// IR that defines the constants by which the library chooses its code: exact and with subnormal
/// numbers, for the chip `arch`.
pub fn settings(arch: &str) -> String {
    // gfx90a is version 9, 0 and 10.
    let digits = arch
        .trim_start_matches("gfx")
        .split(':')
        .next()
        .unwrap_or_default();
    let (major, rest) = digits.split_at(digits.len().saturating_sub(2));
    let rest = u32::from_str_radix(rest, 16).unwrap_or(0);
    let version = major.parse().unwrap_or(0) * 1000 + rest / 16 * 100 + rest % 16;
    let constants = [
        ("finite_only_opt", "i8", 0),
        ("unsafe_math_opt", "i8", 0),
        ("daz_opt", "i8", 0),
        ("correctly_rounded_sqrt32", "i8", 1),
        ("ISA_version", "i32", version),
    ];
    let define = |(name, ty, value)| {
        format!("@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {ty} {value}\n")
    };
    constants.map(define).concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_chips_last_two_digits_are_hexadecimal() {
        for (arch, version) in [
            ("gfx90a:xnack+", 9010),
            ("gfx942", 9402),
            ("gfx1100", 11000),
        ] {
            assert!(
                super::settings(arch).contains(&format!("i32 {version}\n")),
                "{arch}"
            );
        }
    }
}
