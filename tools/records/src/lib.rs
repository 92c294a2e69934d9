//! What the simulator's `libcuda.so` and the commands that start it tell each other.
//!
//! A run may have many processes, and any of them may end at any time. So each file here takes
//! several writers, and is complete after every launch.

mod bodies;
mod estimate;
mod journal;
mod profile;
mod recorder;
mod residency;
mod stats;

pub use bodies::{LoopBodies, LoopBody};
pub use estimate::{Bound, Costs, Demand, Estimate, Work};
pub use journal::{Event, Journal};
pub use profile::{Copies, Counts, KernelProfile, Place, Profile, Shape};
pub use recorder::Recorder;
pub use residency::Residency;
pub use stats::{LaunchStats, StatsFile};

/// The exit status of a program that the simulator stopped, or in which a kernel faulted.
pub const FAULT_STATUS: u8 = 70;
/// The most devices that the simulator offers.
pub const MAX_DEVICES: u32 = 16;
/// The multiprocessors of an H100, which [`Residency::Full`] fills.
pub const MULTIPROCESSORS: u32 = 132;
/// The most waves that are resident on a compute unit of the simulated AMD chips.
pub const WAVES_PER_COMPUTE_UNIT: u32 = 32;
/// Global memory moves in sectors of this size.
pub const SECTOR_BYTES: u64 = 32;
