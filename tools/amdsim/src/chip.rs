//! The chips that are simulated, and the sizes that they share.

/// The lanes of a wave.
pub const LANES: usize = 64;
/// The local data share of a compute unit, which is also the most that one block can have.
pub const LDS_BYTES: u32 = 64 << 10;
/// The most threads in a block.
pub const MAX_BLOCK_THREADS: u32 = 1024;
/// The largest stack of a lane: a wave's size has 13 bits, in units of 1 KiB.
pub const MAX_STACK_BYTES: u32 = 8191 * 1024 / LANES as u32;

/// A flat address with this high half is in the block's LDS.
pub(crate) const LDS_APERTURE: u64 = 1 << 48;
/// A flat address with this high half is in the lane's stack.
pub(crate) const STACK_APERTURE: u64 = 2 << 48;

/// An architecture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Chip {
    /// The MI200 series.
    #[default]
    Gfx90a,
    /// The MI300 series.
    Gfx942,
}

impl Chip {
    /// Every chip.
    pub const ALL: [Self; 2] = [Self::Gfx90a, Self::Gfx942];

    /// Its name to LLVM and in `--offload-arch`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
        }
    }

    /// The compute units of one die of an MI250X, or of an MI300X.
    pub fn compute_units(self) -> u32 {
        match self {
            Self::Gfx90a => 110,
            Self::Gfx942 => 304,
        }
    }

    /// Its number in the low byte of a code object's flags.
    pub(crate) fn elf_machine(self) -> u8 {
        match self {
            Self::Gfx90a => 0x3f,
            Self::Gfx942 => 0x4c,
        }
    }
}

/// The numbers of the lanes in `mask`, ascending.
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}
