//! An estimate of a launch's time on an H200, from what the simulator has counted.
//!
//! Each part of the GPU needs some time for its share of the work. The parts overlap, so the longest
//! time counts most. `cargo xtask bench --estimate` fits the costs to times that a GPU has measured.

use serde::{Deserialize, Serialize};

use crate::MULTIPROCESSORS;

/// What a launch asks of the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Demand {
    /// The blocks of the grid.
    pub blocks: u64,
    /// The warps of each.
    pub warps_per_block: u64,
    /// The blocks that one multiprocessor holds.
    pub blocks_per_sm: u64,
    /// What all warps do together.
    pub total: Work,
    /// The most that one warp does.
    pub longest_warp: Work,
    /// The sectors that accesses of global memory and of the stack ask the first cache for.
    pub cache_sectors: u64,
    /// The different sectors of global memory that are read, and those that are written.
    pub memory_sectors: u64,
    /// The most atomic requests for sectors within 512 bytes, which one slice of the cache serves.
    pub slice_atomics: u64,
    /// The most atomic updates of one sector that must wait for each other.
    pub serial_atomics: u64,
    /// Calls of `malloc` and `free`, once for each lane.
    pub heap_calls: u64,
}

/// What warps execute, one thing after another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// Warp instructions.
    pub instructions: u64,
    /// Those that load from global memory.
    pub loads: u64,
}

/// What takes most of a launch's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// Starting the kernel and its blocks.
    Launch,
    /// The issue slots of the multiprocessors in use.
    Instructions,
    /// The sectors that their caches deliver.
    Cache,
    /// The bandwidth of the device's memory.
    Memory,
    /// Atomic updates of the same few places.
    Atomics,
    /// Too few warps to hide the time that each waits.
    Latency,
    /// `malloc` and `free`.
    Heap,
}

/// The nanoseconds that each kind of work takes, in the order of [`Costs::NAMES`].
#[derive(Clone, Copy, Debug)]
pub struct Costs(pub [f64; 10]);

/// The result for one launch.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// From the start of the kernel to its end.
    pub microseconds: f64,
    /// What takes longest.
    pub bound: Bound,
}

impl Costs {
    /// What each cost is for.
    pub const NAMES: [&str; 10] = [
        "A launch",
        "Starting a block",
        "Issuing an instruction, on one multiprocessor",
        "A sector from the first cache, on one multiprocessor",
        "A sector of device memory",
        "An atomic request to one slice of the second cache",
        "An atomic update that waits for the one before",
        "The latency of an instruction",
        "The latency of a load, after overlap",
        "A call of the heap",
    ];
    /// As fitted to an H200.
    pub const H200: Self = Self([
        3810.0, 0.357, 0.28, 0.359, 0.00853, 0.786, 1.67, 0.98, 22.7, 233.0,
    ]);

    /// The time of a launch with that `demand`.
    pub fn estimate(&self, demand: &Demand) -> Estimate {
        let [
            launch,
            block,
            issue,
            cache,
            memory,
            slice,
            serial,
            instruction,
            load,
            heap,
        ] = self.0;
        let in_use = demand.blocks.clamp(1, MULTIPROCESSORS.into());
        let resident_blocks = demand.blocks.min(in_use * demand.blocks_per_sm);
        let resident_warps = (resident_blocks * demand.warps_per_block).max(1);
        let chain = |work: Work| work.instructions as f64 * instruction + work.loads as f64 * load;
        let parts = [
            (Bound::Launch, demand.blocks as f64 * block),
            (
                Bound::Instructions,
                demand.total.instructions as f64 * issue / in_use as f64,
            ),
            (
                Bound::Cache,
                demand.cache_sectors as f64 * cache / in_use as f64,
            ),
            (Bound::Memory, demand.memory_sectors as f64 * memory),
            (
                Bound::Atomics,
                (demand.slice_atomics as f64 * slice).max(demand.serial_atomics as f64 * serial),
            ),
            (
                Bound::Latency,
                chain(demand.longest_warp).max(chain(demand.total) / resident_warps as f64),
            ),
            (Bound::Heap, demand.heap_calls as f64 * heap),
        ];
        let overlapped = parts.iter().map(|part| part.1.powi(3)).sum::<f64>().cbrt();
        let candidates = parts.into_iter().chain([(Bound::Launch, launch)]);
        let longest = candidates.max_by(|left, right| left.1.total_cmp(&right.1));
        Estimate {
            microseconds: (launch + overlapped).round() / 1000.0,
            bound: longest.map_or(Bound::Launch, |part| part.0),
        }
    }
}
