//! What is measured, for whom, and the figures that come out.

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

/// One implementation of the kernels. A GPU times them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Contender {
    /// OpenMP, built as by `devicertl cc`
    Cc,
    /// OpenMP, built by plain clang with our library
    Plain,
    /// The same with -foffload-lto
    PlainLto,
    /// OpenMP in Fortran, built as by `devicertl fc`
    Fortran,
    /// Our kernel API
    Rust,
    /// The hand-written twin
    Cuda,
    /// NVIDIA's library of reductions, on a GPU only
    Cub,
    /// OpenMP, built by plain clang with LLVM 19's runtime
    Upstream,
    /// The same with -foffload-lto
    UpstreamLto,
}

impl Contender {
    /// Each way to build with plain clang and our library, and upstream's with the same flags.
    pub const PLAIN_PAIRS: [[Self; 2]; 2] = [
        [Self::Plain, Self::Upstream],
        [Self::PlainLto, Self::UpstreamLto],
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub fn is_ours(self) -> bool {
        !(matches!(self, Self::Cuda | Self::Cub) || self.is_upstream())
    }

    pub fn is_upstream(self) -> bool {
        matches!(self, Self::Upstream | Self::UpstreamLto)
    }

    /// Whether plain clang builds it, with either runtime.
    pub fn is_plain(self) -> bool {
        Self::PLAIN_PAIRS.as_flattened().contains(&self)
    }

    pub fn is_openmp(self) -> bool {
        self.is_plain() || matches!(self, Self::Cc | Self::Fortran)
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = self.to_possible_value();
        f.pad(value.expect("no variant is skipped").get_name())
    }
}

/// A launch, and how much work it gets.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub teams: u32,
    pub per_thread: u32,
    /// Whether the launch has exactly that many teams. If not, they only give the amount of work.
    pub is_forced: bool,
}

impl Size {
    /// The threads of a team, which is libomptarget's default.
    pub const BLOCK: u32 = 128;
    /// The most teams that libomptarget launches unless it is told otherwise.
    pub const DEFAULT_TEAMS: u32 = 3200;
    /// The longest loop of which libomptarget gives each thread one iteration.
    pub const ONE: Self = Self::new(Self::DEFAULT_TEAMS, 1);
    /// A fiftieth of the teams that a loop of nearly 2^25 iterations gets, with the same work each.
    pub const MANY: Self = Self::new(64, 80);
    /// A loop so short that libomptarget, left to itself, launches it in blocks of 32 threads.
    pub const SHORT: Self = Self {
        is_forced: false,
        ..Self::new(64, 1)
    };
    /// Little work, but enough to give a team a second chunk of its loop.
    pub const TINY: Self = Self::new(8, 2);

    pub const fn new(teams: u32, per_thread: u32) -> Self {
        Self {
            teams,
            per_thread,
            is_forced: true,
        }
    }
}

/// The names of the two sizes at which each kernel is measured.
pub const SIZE_NAMES: [&str; 2] = ["one iteration", "many iterations"];

/// What a kernel takes of a multiprocessor.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Resources {
    pub registers: u64,
    pub shared_bytes: u64,
    pub stack_bytes: u64,
    pub blocks_per_sm: u64,
    /// The threads of a block.
    pub threads: u64,
}

impl Resources {
    /// How many times more of a multiprocessor `other` fills. Smaller blocks fit more teams and
    /// larger ones more threads, so a kernel is behind only if it has fewer of both.
    pub fn occupancy_behind(&self, other: &Self) -> f64 {
        let threads = |it: &Self| it.blocks_per_sm * it.threads;
        let teams = share(other.blocks_per_sm, self.blocks_per_sm);
        teams.min(share(threads(other), threads(self)))
    }
}

/// `part / whole`, where nothing of nothing is 1.
pub fn share(part: u64, whole: u64) -> f64 {
    match part == whole {
        true => 1.0,
        false => part as f64 / whole as f64,
    }
}

/// What the simulator saw in one run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub warp_instructions: u64,
    pub global_sectors: u64,
    pub barriers: u64,
    pub atomics: u64,
    pub fences: u64,
    pub heap_calls: u64,
    pub global_atomics: u64,
    /// The driver's calls, with those that bring the harness's arrays.
    pub allocations: u64,
    pub copies: u64,
    /// For the launch that a GPU times, which has more teams with the same work each.
    pub estimated_nanoseconds: u64,
}

impl Counts {
    pub fn named(&self) -> [(&'static str, u64); 10] {
        [
            ("instructions", self.warp_instructions),
            ("sectors", self.global_sectors),
            ("barriers", self.barriers),
            ("atomics", self.atomics),
            ("fences", self.fences),
            ("heap calls", self.heap_calls),
            ("global atomics", self.global_atomics),
            ("allocations", self.allocations),
            ("copies", self.copies),
            ("estimated nanoseconds", self.estimated_nanoseconds),
        ]
    }
}

/// What a kernel's machine code shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineCode {
    /// Instructions that use the stack, for spills or for local arrays.
    pub local_accesses: u64,
    /// Loads and stores before the reduction whose address space is found at run time.
    pub generic_accesses: u64,
    /// The most loads before the reduction that are issued before one of them is used.
    pub loads_in_flight: u64,
}

/// One contender's figures for one kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub resources: Resources,
    pub machine_code: MachineCode,
    /// For each size. None where upstream computes a wrong result.
    pub counts: [Option<Counts>; 2],
    /// The instructions at [`Size::SHORT`], under plain clang.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_instructions: Option<u64>,
    /// That of the kernel's sources.
    pub fingerprint: String,
    /// The release on which the resources and the machine code depend.
    pub ptxas: String,
}

impl Figures {
    pub fn instructions(&self, size: usize) -> Option<u64> {
        Some(self.counts[size]?.warp_instructions)
    }

    /// Its instructions over `peer`'s.
    pub fn relative_to(&self, peer: &Self, size: usize) -> Option<f64> {
        Some(share(self.instructions(size)?, peer.instructions(size)?))
    }

    /// The same at [`Size::SHORT`].
    pub fn short_relative_to(&self, peer: &Self) -> Option<f64> {
        Some(share(self.short_instructions?, peer.short_instructions?))
    }
}

/// A value for each kernel and contender that has one.
#[derive(Clone, Debug)]
pub struct Grid<T>(BTreeMap<String, BTreeMap<Contender, T>>);

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    kernel: String,
    contender: Contender,
    #[serde(flatten)]
    value: T,
}

impl<T> Default for Grid<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Grid<T> {
    pub fn get(&self, kernel: &str, contender: Contender) -> Option<&T> {
        self.0.get(kernel)?.get(&contender)
    }

    pub fn insert(&mut self, kernel: &str, contender: Contender, value: T) {
        let row = self.0.entry(kernel.to_owned()).or_default();
        row.insert(contender, value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Contender, &T)> {
        self.0.iter().flat_map(|(kernel, row)| {
            row.iter()
                .map(move |(&contender, value)| (&**kernel, contender, value))
        })
    }

    /// The kernels that have a value for `contender`.
    pub fn of(&self, contender: Contender) -> impl Iterator<Item = (&str, &T)> {
        let rows = self.0.iter();
        rows.filter_map(move |(kernel, row)| Some((&**kernel, row.get(&contender)?)))
    }
}

impl<T: Serialize + DeserializeOwned> Grid<T> {
    pub fn read(path: &Path) -> Result<Self> {
        let entries: Vec<Entry<T>> = serde_json::from_str(&crate::kernels::read(path)?)
            .with_context(|| format!("{} is damaged", path.display()))?;
        let mut grid = Self::default();
        for entry in entries {
            grid.insert(&entry.kernel, entry.contender, entry.value);
        }
        Ok(grid)
    }

    /// Writes a JSON array with a line for each value, so that a change shows as its own lines.
    pub fn write(&self, path: &Path) -> Result<()> {
        let lines = self.iter().map(|(kernel, contender, value)| {
            serde_json::to_string(&Entry {
                kernel: kernel.to_owned(),
                contender,
                value,
            })
        });
        let lines = lines.collect::<Result<Vec<_>, _>>()?.join(",\n");
        std::fs::write(path, format!("[\n{lines}\n]\n"))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
