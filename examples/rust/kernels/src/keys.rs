//! What the compaction and the sort work on.

use devicertl::Plain;

/// How many consecutive items a warp takes at a time.
pub const CHUNK: usize = 512;

/// Any plain type with a key.
pub trait Item: Plain + Sync {
    /// An item with the highest key, which stands for those beyond the end.
    const LAST: Self;

    /// What it is chosen or sorted by.
    fn key(self) -> u32;
}

impl Item for u32 {
    const LAST: Self = u32::MAX;

    fn key(self) -> u32 {
        self
    }
}

/// A key and two words that go with it.
pub type Record = [u32; 3];

impl Item for Record {
    const LAST: Self = [u32::MAX; 3];

    fn key(self) -> u32 {
        self[0]
    }
}
