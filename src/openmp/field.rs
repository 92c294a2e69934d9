//! Runs of bits in a word.

/// One such run.
#[derive(Clone, Copy)]
pub(super) struct Field {
    shift: u32,
    bits: u32,
}

impl Field {
    pub const fn first(bits: u32) -> Self {
        Self { shift: 0, bits }
    }

    /// The field just above this one.
    pub const fn then(self, bits: u32) -> Self {
        let shift = self.shift + self.bits;
        Self { shift, bits }
    }

    /// The lowest `bits` of this one.
    pub const fn start(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    #[inline(always)]
    pub const fn max(self) -> u64 {
        (1 << self.bits) - 1
    }

    #[inline(always)]
    pub const fn mask(self) -> u64 {
        self.max() << self.shift
    }

    #[inline(always)]
    pub const fn of(self, word: u64) -> u64 {
        word >> self.shift & self.max()
    }

    /// `word` with `value` in this field, or with the most that the field holds.
    #[inline(always)]
    pub const fn set(self, word: u64, value: u64) -> u64 {
        let value = if value < self.max() {
            value
        } else {
            self.max()
        };
        word & !self.mask() | value << self.shift
    }
}
