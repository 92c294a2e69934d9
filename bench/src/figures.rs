//! What is measured, for whom, and the figures that come out.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// One of the files in `kernels/`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Kernel {
    Triad,
    Dot,
    Moments,
    Gemv,
    ForkJoin,
    EscapingLocal,
    SpmvDynamic,
    Nested,
}

/// The two ways of compiling OpenMP, both at `-O3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Build {
    Default,
    Lto,
}

impl Build {
    pub fn ours(self) -> Contender {
        match self {
            Self::Default => Contender::Devicertl,
            Self::Lto => Contender::DevicertlLto,
        }
    }

    pub fn upstream(self) -> Contender {
        match self {
            Self::Default => Contender::Upstream,
            Self::Lto => Contender::UpstreamLto,
        }
    }
}

/// One implementation of the kernels.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    Devicertl,
    DevicertlLto,
    Upstream,
    UpstreamLto,
    Cuda,
    Rust,
    Cub,
}

impl Contender {
    /// The build, for a contender that is OpenMP.
    pub fn build(self) -> Option<Build> {
        match self {
            Self::Devicertl | Self::Upstream => Some(Build::Default),
            Self::DevicertlLto | Self::UpstreamLto => Some(Build::Lto),
            Self::Cuda | Self::Rust | Self::Cub => None,
        }
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Devicertl | Self::DevicertlLto | Self::Rust)
    }

    pub fn has(self, kernel: Kernel) -> bool {
        match self {
            Self::Rust => kernel == Kernel::Dot,
            Self::Cub => matches!(kernel, Kernel::Dot | Kernel::Moments),
            _ => true,
        }
    }
}

macro_rules! display_as_on_the_command_line {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let value = clap::ValueEnum::to_possible_value(self);
                f.pad(value.expect("no variant is skipped").get_name())
            }
        }
    )*};
}
display_as_on_the_command_line!(Kernel, Build, Contender);

/// Every value of one of the enums above.
pub fn all<T: clap::ValueEnum + Copy + 'static>() -> impl Iterator<Item = T> + Clone {
    T::value_variants().iter().copied()
}

/// A launch, and how much work it gets.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub teams: u32,
    pub per_thread: u32,
}

impl Size {
    /// The threads of a team, which is also libomptarget's default.
    pub const BLOCK: u32 = 128;
    pub const SMALL: Self = Self::new(64, 1);
    pub const LARGE: Self = Self::new(64, 80);
    /// libomptarget's default grid, with nearly 2^25 elements.
    pub const GPU: Self = Self::new(3200, 80);

    /// The least work that gives a team a second chunk of its loop.
    pub const TWO_CHUNKS: Self = Self::new(4, 2);

    pub const fn new(teams: u32, per_thread: u32) -> Self {
        Self { teams, per_thread }
    }
}

/// What ptxas and nvlink give a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub registers: u64,
    pub shared_bytes: u64,
    /// None when recursion leaves it unbounded.
    pub stack_bytes: Option<u64>,
}

/// What the simulator saw in one run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub warp_instructions: u64,
    pub barriers: u64,
    pub atomics: u64,
    pub fences: u64,
    pub heap_calls: u64,
}

impl Counts {
    pub fn named(&self) -> [(&'static str, u64); 5] {
        [
            ("instructions", self.warp_instructions),
            ("barriers", self.barriers),
            ("atomics", self.atomics),
            ("fences", self.fences),
            ("heap calls", self.heap_calls),
        ]
    }
}

/// How a kernel behaves in other surroundings. Measured for our runtime only.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scaling {
    /// Its resources when all eight kernels share a file.
    pub beside_others: Resources,
    /// The growth in instructions from 8 to 80 elements a thread.
    pub ten_times_elements: f64,
    /// The growth in instructions from 320 to 3200 teams, which outnumber the reduction records.
    pub ten_times_teams: f64,
}

/// One contender's figures for one kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub resources: Resources,
    pub spill_bytes: u64,
    pub small: Counts,
    /// None where upstream computes a wrong result, so that there is nothing to compare with.
    pub large: Option<Counts>,
    /// Processor time to compile and link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaling: Option<Scaling>,
}

/// Picks the counts of one size.
pub type Pick = fn(&Figures) -> Option<Counts>;

pub const SIZES: [(&str, Pick); 2] = [
    ("small", |figures| Some(figures.small)),
    ("large", |figures| figures.large),
];

/// A value for each kernel and contender that has one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grid<T>(BTreeMap<Kernel, BTreeMap<Contender, T>>);

impl<T> Default for Grid<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Grid<T> {
    pub fn get(&self, kernel: Kernel, contender: Contender) -> Option<&T> {
        self.0.get(&kernel)?.get(&contender)
    }

    pub fn insert(&mut self, kernel: Kernel, contender: Contender, value: T) {
        self.0.entry(kernel).or_default().insert(contender, value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Kernel, Contender, &T)> {
        self.0.iter().flat_map(|(&kernel, row)| {
            row.iter()
                .map(move |(&contender, value)| (kernel, contender, value))
        })
    }
}

/// Everything that is measured without a GPU.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The release of ptxas, on which the resources depend.
    pub ptxas: String,
    pub kernels: Grid<Figures>,
}

impl Report {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    std::fs::write(path, serde_json::to_string_pretty(value)? + "\n")
        .with_context(|| format!("cannot write {}", path.display()))
}
