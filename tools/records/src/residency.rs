//! The value of `--resident`.

use std::num::NonZeroU32;

/// How many blocks of a launch are resident at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Residency {
    /// This many on the whole device.
    Blocks(NonZeroU32),
    /// As many as the kernel's occupancy allows on the multiprocessors of an H100.
    Full,
}

impl Residency {
    /// The blocks that are resident if no number is asked for. A few consecutive seeds cover the extremes.
    pub fn of_seed(seed: u64) -> u32 {
        const BLOCKS: [u32; 6] = [8, 1, 3, 16, 2, 5];
        BLOCKS[(seed % BLOCKS.len() as u64) as usize]
    }
}

impl std::str::FromStr for Residency {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "full" => Ok(Self::Full),
            _ => (text.parse().map(Self::Blocks))
                .map_err(|_| "must be `full` or a number of blocks from 1 up"),
        }
    }
}

impl std::fmt::Display for Residency {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Blocks(blocks) => blocks.fmt(f),
            Self::Full => f.pad("full"),
        }
    }
}
