//! The one source of variation: everything that a seed changes is drawn from here.

/// Scrambles `value` into `state`, for hashes and for garbage.
#[inline]
pub fn mix(state: u64, value: u64) -> u64 {
    let product = u128::from(state ^ value ^ 0x6a09_e667_f3bc_c909) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// A word with no zero byte, so that code which counts on cleared memory fails.
#[inline]
pub fn garbage(seed: u64, position: u64) -> u64 {
    mix(mix(seed, 0), position) | 0x4141_4141_4141_4141
}

/// Choices of order. Seed 0 always chooses 0, which callers take as the natural order.
pub struct Choices {
    seed: u64,
    drawn: u64,
}

impl Choices {
    /// The choices of `seed` for one purpose, which `stream` numbers.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self {
            seed,
            drawn: mix(seed, stream),
        }
    }

    /// The next choice among `bound` options.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        if self.seed == 0 {
            return 0;
        }
        self.drawn = self.drawn.wrapping_add(1);
        ((u128::from(mix(mix(0, self.drawn), self.seed)) * bound as u128) >> 64) as usize
    }
}
