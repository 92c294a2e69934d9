//! The numbers and sizes on which the compiler, the link step and the runtime agree.
//!
//! The link step uses this very module, so that neither side has a copy.

/// The execution modes in a kernel's environment.
pub mod mode {
    /// A main thread runs the serial code, and hands parallel regions to workers.
    pub const GENERIC: u8 = 1;
    /// All threads run all of the kernel.
    pub const SPMD: u8 = 2;
    /// The host gives it a team for each iteration, like a generic kernel, but no warp for a main thread.
    pub const GENERIC_SPMD: u8 = 3;
    /// SPMD with one iteration for each thread.
    pub const SPMD_NO_LOOP: u8 = 6;
}

/// The schedules that clang passes to the entry points for loops.
pub mod schedule {
    /// The bits of `monotonic` and `nonmonotonic`.
    pub const MODIFIERS: i32 = 0b11 << 29;
    /// `schedule(static, n)`, and with a chunk of 1 the default.
    pub const STATIC_CHUNKED: i32 = 33;
    /// `schedule(static)`.
    pub const STATIC: i32 = 34;
    /// `schedule(dynamic)`.
    pub const DYNAMIC: i32 = 35;
    /// `schedule(guided)`.
    pub const GUIDED: i32 = 36;
    /// `schedule(runtime)`.
    pub const RUNTIME: i32 = 37;
    /// `schedule(auto)`.
    pub const AUTO: i32 = 38;
    /// `schedule(simd: static, n)`.
    pub const STATIC_SIMD_CHUNKED: i32 = 45;
    /// Added to each of the first six in an `ordered` loop.
    pub const ORDERED: i32 = 32;
    /// `dist_schedule(static, n)`, and with a chunk of the block's size the default in an SPMD kernel.
    pub const DISTRIBUTE_CHUNKED: i32 = 91;
    /// `dist_schedule(static)`, and the default in a generic kernel.
    pub const DISTRIBUTE: i32 = 92;
    /// clang 23's, for a combined loop that has no `distribute` part.
    pub const AMONG_ALL_THREADS: i32 = 93;
}

/// Who takes turns in a strided loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Among {
    /// The threads of the caller's team.
    TeamThreads = 0,
    /// The threads of all teams.
    LeagueThreads = 1,
    /// The teams.
    Teams = 2,
}

/// The threads of a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Only the caller.
    Alone = 0,
    /// The whole block.
    Block = 1,
    /// The block's first threads. How many is the team's to know.
    Partial = 2,
}

/// The words of eight bytes in which a thread keeps its place in a strided loop.
pub const STRIDED_LOOP_WORDS: usize = 2;
/// The same for a dynamic loop of `distribute parallel for`.
pub const DYNAMIC_LOOP_WORDS: usize = 8;

/// The alignment of everything that the data-sharing stack, the slab, the pool and the heap give.
pub const ALIGNMENT: usize = 16;
/// The largest alignment that is kept where the compiler does not state one.
pub const MAX_INFERRED_ALIGNMENT: usize = 256;

/// The most captures that the runtime can pass to a parallel region.
pub const MAX_CAPTURES: usize = 288;
