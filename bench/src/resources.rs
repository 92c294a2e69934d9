//! Reading a kernel's resources from NVIDIA's tools, and laying out its code for a reader.

use crate::figures::{Kernel, Resources};
use anyhow::{Context, Result};
use devicertl_toolkit::{Binary, Tools, output};
use object::{Object, ObjectSection};
use std::fs;
use std::path::{Path, PathBuf};

/// The functions of a cubin, with their lines of `cuobjdump -res-usage`.
pub struct Usage(Vec<(String, String)>);

impl Usage {
    pub fn of(tools: &Tools, cubin: &Path) -> Result<Self> {
        Ok(Self::parse(&output(
            tools.cuda("cuobjdump").arg("-res-usage").arg(cubin),
        )?))
    }

    fn parse(listing: &str) -> Self {
        let functions = pairs_of_lines(listing).filter_map(|(heading, fields)| {
            let name = heading.strip_prefix("Function ")?.strip_suffix(':')?;
            Some((name.to_owned(), fields.to_owned()))
        });
        Self(functions.collect())
    }

    pub fn resources(&self, kernel: Kernel) -> Result<Resources> {
        let read = || {
            let (_, fields) = self.0.iter().find(|(name, _)| is_entry_of(name, kernel))?;
            let field = |key| {
                fields
                    .split(' ')
                    .find_map(|field| field.strip_prefix(key))?
                    .parse()
                    .ok()
            };
            Some(Resources {
                registers: field("REG:")?,
                shared_bytes: field("SHARED:")?,
                stack_bytes: field("STACK:"),
            })
        };
        read().with_context(|| format!("cuobjdump lists no resources for {kernel}"))
    }

    /// The bytes that `ptxas -v` says are spilled by `kernel` and the functions linked with it.
    pub fn spill_bytes(&self, kernel: Kernel, log: &str) -> Result<u64> {
        let belongs = |name: &str| {
            let is_another = |other| other != kernel && is_entry_of(name, other);
            self.0.iter().any(|(linked, _)| linked == name)
                && !crate::figures::all().any(is_another)
        };
        let spills = pairs_of_lines(log).filter_map(|(heading, figures)| {
            let (_, name) = heading.split_once("Function properties for ")?;
            let stores = figures
                .split(", ")
                .find_map(|part| part.strip_suffix(" bytes spill stores"))?;
            stores.parse::<u64>().ok().filter(|_| belongs(name))
        });
        spills
            .reduce(|sum, bytes| sum + bytes)
            .with_context(|| format!("ptxas said nothing of {kernel}:\n{log}"))
    }
}

fn pairs_of_lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines()
        .map(str::trim)
        .zip(text.lines().map(str::trim).skip(1))
}

/// clang names a target region `__omp_offloading_<file id>_<function>_l<line>`.
fn is_entry_of(name: &str, kernel: Kernel) -> bool {
    let region = name
        .strip_prefix("__omp_offloading_")
        .and_then(|rest| rest.rsplit_once("_l"));
    match region {
        Some((function, line)) => {
            function.ends_with(&format!("_{kernel}")) && line.parse::<u32>().is_ok()
        }
        None => name == kernel.to_string(),
    }
}

/// Writes the device image of `program` beside it, as a cubin and as PTX. Returns the cubin.
pub fn unpack(program: &Path) -> Result<PathBuf> {
    let image = Binary::read(program)?.and_then(|binary| binary.images.into_iter().next());
    let image = image.with_context(|| format!("{} has no device image", program.display()))?;
    let mut ptx = Vec::new();
    for section in object::File::parse(&*image.bytes)?.sections() {
        if section.name()?.starts_with(".nv_debug_ptx_txt") {
            ptx.extend(
                section
                    .data()?
                    .iter()
                    .map(|&byte| if byte == 0 { b'\n' } else { byte }),
            );
        }
    }
    fs::write(program.with_extension("ptx"), ptx)?;
    let cubin = program.with_extension("cubin");
    fs::write(&cubin, &image.bytes)?;
    Ok(cubin)
}

/// Writes the machine code of `cubin` beside it.
pub fn disassemble(tools: &Tools, cubin: &Path) -> Result<()> {
    let listing = output(tools.cuda("nvdisasm").arg("-c").arg(cubin))?;
    Ok(fs::write(cubin.with_extension("sass"), listing)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = " Function __omp_offloading_fe_9_escaping_local_l10:\n  REG:26 STACK:UNKNOWN SHARED:1032 LOCAL:0
 Function fill:\n  REG:0 STACK:0 SHARED:0\n Function dot:\n  REG:30 STACK:8 SHARED:0";

    #[test]
    fn resources_come_from_the_kernels_own_line() {
        let usage = Usage::parse(LISTING);
        let expected = Resources {
            registers: 26,
            shared_bytes: 1032,
            stack_bytes: None,
        };
        assert_eq!(usage.resources(Kernel::EscapingLocal).unwrap(), expected);
        assert_eq!(usage.resources(Kernel::Dot).unwrap().stack_bytes, Some(8));
        assert!(usage.resources(Kernel::Triad).is_err());
    }

    #[test]
    fn spills_count_in_callees_but_not_in_other_kernels_or_dropped_functions() {
        let functions = [
            ("__omp_offloading_fe_9_escaping_local_l10", 1),
            ("fill", 2),
            ("dot", 4),
            ("dropped", 8),
        ];
        let log = functions.map(|(name, bytes)| {
            format!("ptxas info : Function properties for {name}\n 0 bytes stack frame, {bytes} bytes spill stores, 0 bytes spill loads\n")
        });
        let usage = Usage::parse(LISTING);
        assert_eq!(
            usage
                .spill_bytes(Kernel::EscapingLocal, &log.concat())
                .unwrap(),
            3
        );
        assert!(usage.spill_bytes(Kernel::Dot, "").is_err());
    }
}
