//! How a `taskloop` is cut into tasks.

use core::iter;

/// What a `taskloop`'s clauses say of its tasks. No number is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// At least that many iterations each, and fewer than twice as many.
    Grain(u64),
    /// Exactly that many iterations each, except in the last.
    StrictGrain(u64),
    /// That many tasks, unless there are fewer iterations. The longer ones come first.
    Tasks(u64),
}

impl Split {
    /// The number of iterations of each task, in order.
    pub fn lengths(self, trips: u64) -> impl Iterator<Item = u64> {
        let tasks = match self {
            Self::Grain(grain) | Self::StrictGrain(grain) => trips / grain.max(1),
            Self::Tasks(tasks) => tasks.min(trips),
        };
        let (length, mut longer) = match self {
            Self::StrictGrain(grain) => (grain, 0),
            _ => (trips / tasks.max(1), trips % tasks.max(1)),
        };
        let mut left = trips;
        iter::from_fn(move || {
            let length = (length + u64::from(longer != 0)).min(left);
            (left, longer) = (left - length, longer.saturating_sub(1));
            (length != 0).then_some(length)
        })
    }
}
