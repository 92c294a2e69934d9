//! The kernels in a device image, and what each needs of a GPU.

use crate::{Image, Tools, Vendor, output};
use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol};
use ptxsim_cubin::{Cubin, Resources};
use std::collections::{HashMap, HashSet};

/// Where the execution mode is in a kernel's environment.
const MODE_OFFSET: u64 = 2;

/// How a kernel's threads share its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// As in CUDA, without the runtime.
    Bare,
    /// One thread runs the serial code while the others wait for parallel regions.
    Generic,
    /// All threads run all the code.
    Spmd,
    /// Written as generic, and made SPMD by the optimizer.
    GenericSpmd,
    /// SPMD with one iteration for each thread.
    NoLoop,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Self::Bare => "bare",
            Self::Generic => "generic",
            Self::Spmd => "SPMD",
            Self::GenericSpmd => "generic-SPMD",
            Self::NoLoop => "no-loop",
        })
    }
}

/// A target region's compiled code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Its symbol, which ends in the enclosing function's name and the line.
    pub name: String,
    /// Its execution mode.
    pub mode: Mode,
    /// Registers for each thread.
    pub registers: u64,
    /// Static shared memory for each team.
    pub shared_bytes: u64,
}

impl Kernel {
    /// How the name of every target region's kernel begins.
    pub const PREFIX: &str = "__omp_offloading_";
}

impl Image {
    /// The names that a native image defines.
    pub(crate) fn symbols(&self) -> Result<HashSet<&str>> {
        let file = object::File::parse(&*self.bytes)?;
        let defined = file.symbols().filter(|symbol| !symbol.is_undefined());
        defined.map(|symbol| Ok(symbol.name()?)).collect()
    }

    /// The OpenMP kernels of a native image, by name.
    pub fn kernels(&self, tools: &Tools) -> Result<Vec<Kernel>> {
        let mut kernels = match Vendor::of(&self.arch) {
            Vendor::Nvidia => nvidia(Cubin::parse(&*self.bytes)?),
            Vendor::Amd => {
                let file = tempfile::NamedTempFile::new()?;
                std::fs::write(&file, &self.bytes)?;
                amd(&output(
                    tools.llvm("llvm-readelf").arg("--notes").arg(file.path()),
                )?)
            }
        };
        let elf = object::File::parse(&*self.bytes)?;
        let symbols: HashMap<_, _> = elf
            .symbols()
            .filter_map(|symbol| Some((symbol.name().ok()?, symbol)))
            .collect();
        // Functions that the compiler split off a kernel begin with its name, and are not visible.
        kernels.retain(|kernel| {
            kernel.name.starts_with(Kernel::PREFIX)
                && symbols
                    .get(&*kernel.name)
                    .is_some_and(|symbol| symbol.is_global())
        });
        for kernel in &mut kernels {
            if let Some(environment) = symbols.get(&*format!("{}_kernel_environment", kernel.name))
            {
                let mode = environment.section_index().and_then(|index| {
                    let section = elf.section_by_index(index).ok()?;
                    mode(
                        section
                            .data_range(environment.address() + MODE_OFFSET, 1)
                            .ok()??[0],
                    )
                });
                kernel.mode = mode.with_context(|| format!("{} has no known mode", kernel.name))?;
            }
        }
        kernels.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(kernels)
    }
}

fn mode(code: u8) -> Option<Mode> {
    match code {
        0 => Some(Mode::Bare),
        1 => Some(Mode::Generic),
        2 => Some(Mode::Spmd),
        3 => Some(Mode::GenericSpmd),
        6 => Some(Mode::NoLoop),
        _ => None,
    }
}

fn nvidia(cubin: Cubin) -> Vec<Kernel> {
    let kernel = |(name, resources): (String, Resources)| Kernel {
        name,
        mode: Mode::Bare,
        registers: resources.registers.into(),
        shared_bytes: resources.shared_bytes.into(),
    };
    cubin.kernels.into_iter().map(kernel).collect()
}

/// Reads a code object's YAML, in which this key follows each kernel's arguments.
fn amd(notes: &str) -> Vec<Kernel> {
    let kernel = |entry: &str| {
        Some(Kernel {
            name: word_after(entry, ".name:")?.to_owned(),
            mode: Mode::Bare,
            registers: word_after(entry, ".vgpr_count:")?.parse().ok()?,
            shared_bytes: word_after(entry, "")?.parse().ok()?,
        })
    };
    notes
        .split(".group_segment_fixed_size:")
        .skip(1)
        .filter_map(kernel)
        .collect()
}

fn word_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key)?.1.split_whitespace().next()
}
