//! Why a kernel leaves most of the GPU idle or waits for its atomics, and how to rewrite it.

use super::summary::ratio;
use devicertl_toolkit::records::{Bound, Counts, MULTIPROCESSORS, Shape};
use serde::Serialize;

/// With fewer lanes active on average, one thread does a block's work.
const SERIAL_LANES: f64 = 2.0;
/// A multiprocessor has this many schedulers, each of which needs a warp.
const SCHEDULERS: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    OneThread,
    OneBlock,
    OneThreadInEachBlock,
    FewThreads,
    ContendedAtomics,
}

impl Advice {
    /// Nothing for a kernel that takes little more than its launch.
    pub fn of(shape: &Shape, counts: &Counts) -> Option<Self> {
        let blocks = volume(shape.grid);
        let warps = blocks * volume(shape.block).div_ceil(32);
        let is_serial = ratio(counts.thread_instructions, counts.warp_instructions) < SERIAL_LANES;
        Some(match (shape.bound?, blocks, is_serial) {
            (Bound::Launch | Bound::Memory | Bound::Heap, ..) => return None,
            (Bound::Atomics, ..) => Self::ContendedAtomics,
            (_, 1, true) => Self::OneThread,
            (_, 1, false) => Self::OneBlock,
            (_, _, true) => Self::OneThreadInEachBlock,
            _ if blocks < u64::from(MULTIPROCESSORS / 2)
                || warps < u64::from(MULTIPROCESSORS) * SCHEDULERS / 2 =>
            {
                Self::FewThreads
            }
            _ => return None,
        })
    }

    /// The finding, and the rewrite.
    pub fn text(self) -> [&'static str; 2] {
        match self {
            Self::OneThread => [
                "most of the GPU is idle: one thread does the work",
                "write its loops and array syntax as loops under `target teams distribute parallel for` (`do` in Fortran)",
            ],
            Self::OneBlock => [
                "most of the GPU is idle: the kernel runs on one block",
                "write `target teams distribute parallel for` (`do` in Fortran), with no `num_teams(1)`",
            ],
            Self::OneThreadInEachBlock => [
                "most of the GPU is idle: one thread of each block does the work",
                "add `parallel for` (`do` in Fortran) to the `distribute` loop or to a loop inside it",
            ],
            Self::FewThreads => [
                "most of the GPU is idle: the grid has too few threads",
                "unless the input is just small, `collapse` more loops, or drop `num_teams`",
            ],
            Self::ContendedAtomics => [
                "many threads update the same few places atomically",
                "use a `reduction` clause; -ffast-math also lets each block add up floats first",
            ],
        }
    }
}

/// How many blocks a grid has, or how many threads a block.
pub fn volume(extents: [u32; 3]) -> u64 {
    extents.into_iter().map(u64::from).product()
}
