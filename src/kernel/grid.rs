//! A reduction over the whole launch.

use core::sync::atomic::AtomicU32;

use crate::collective::grid::{Tally, grid_fold};
use crate::collective::value::{Value, record_words};
use crate::gpu::Native;
use crate::{Plain, Slot, Team, thread};

/// All threads of the launch, for one reduction.
///
/// Each block leaves its result in the scratch, and the last one to finish folds those. No block
/// waits for another, so the grid may be larger than the device.
///
/// A second reduction in the same kernel needs a handle and a scratch of its own:
///
/// ```compile_fail,E0382
/// # fn example(grid: devicertl::Grid<'_>) {
/// grid.reduce(1, u32::min);
/// grid.reduce(1, u32::max);
/// # }
/// ```
#[derive(Debug)]
pub struct Grid<'a> {
    team: Team,
    /// A count of the finished blocks, then a record for each block.
    scratch: &'a [Slot<u64>],
}

impl<'a> Grid<'a> {
    /// The length of the scratch for reducing a `T` over `blocks` blocks.
    ///
    /// ```
    /// assert_eq!(devicertl::Grid::scratch_words::<(f64, u32)>(100), 201);
    /// ```
    pub const fn scratch_words<T>(blocks: usize) -> usize {
        1 + blocks * record_words::<T>()
    }

    /// The launch.
    ///
    /// # Safety
    /// Each block keeps the promise of [`Team::new`], and either all blocks reduce or none does.
    /// All pass the same `scratch`, in global memory that nothing else uses during the launch.
    /// Its first word is zero. A reduction leaves it zero again, ready for the next launch.
    ///
    /// ```
    /// # use devicertl::{Grid, Slot, host::Launch, thread};
    /// let mut scratch = vec![0; Grid::scratch_words::<usize>(5)];
    /// let scratch = Slot::from_mut_slice(&mut scratch);
    /// Launch::new(5, 20).run(|| {
    ///     let grid = unsafe { Grid::new(scratch) };
    ///     if let Some(sum) = grid.reduce(thread::index(), |a, b| a + b) {
    ///         assert_eq!(sum, 4950);
    ///     }
    /// });
    /// ```
    #[inline]
    pub unsafe fn new(scratch: &'a [Slot<u64>]) -> Self {
        // SAFETY: that promise is part of this one.
        let team = unsafe { Team::new() };
        Self { team, scratch }
    }

    /// The caller's block, under the same promise.
    ///
    /// ```
    /// # use devicertl::{Grid, host::Launch};
    /// Launch::new(2, 20).run(|| assert_eq!(unsafe { Grid::new(&[]) }.team().size(), 20));
    /// ```
    #[inline]
    pub fn team(&self) -> Team {
        self.team
    }

    /// Folds the values of all threads in the order of [`thread::index`], and gives the result to
    /// one of them. The rules for `op` are those of a [`Team`].
    ///
    /// # Panics
    /// If the scratch is shorter than [`scratch_words`](Self::scratch_words) says, or the grid has
    /// 2³¹ blocks or more.
    ///
    /// ```
    /// # use devicertl::{Grid, Slot, host::Launch, thread};
    /// # let mut scratch = vec![0; Grid::scratch_words::<(f32, usize)>(3)];
    /// # let scratch = Slot::from_mut_slice(&mut scratch);
    /// let heights = [1.0f32, 7.0, 3.0, 7.0, 0.0, 2.0];
    /// Launch::new(3, 2).run(|| {
    ///     let mine = (heights[thread::index()], thread::index());
    ///     let first_highest = |a: (f32, usize), b: (f32, usize)| if b.0 > a.0 { b } else { a };
    ///     if let Some(peak) = unsafe { Grid::new(scratch) }.reduce(mine, first_highest) {
    ///         assert_eq!(peak, (7.0, 1));
    ///     }
    /// });
    /// ```
    #[inline]
    #[track_caller]
    pub fn reduce<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> Option<T> {
        let blocks = thread::grid_dim().volume();
        assert!(
            blocks <= i32::MAX as usize,
            "the grid has too many blocks for a reduction"
        );
        assert!(
            self.scratch.len() >= Self::scratch_words::<T>(blocks),
            "the grid's scratch is shorter than `Grid::scratch_words` for this launch"
        );
        let words = self.scratch.as_ptr().cast::<u64>().cast_mut();
        let tally = Tally {
            team: thread::block_idx().rank_in(thread::grid_dim()) as u32,
            teams: blocks as u32,
            records: blocks as u32,
            // SAFETY: the first word exists, and is used only through this reference.
            finished: unsafe { AtomicU32::from_ptr(words.cast()) },
        };
        let mut operand = Value {
            value,
            op,
            records: words.wrapping_add(1),
        };
        let announce = |is_last| self.team.any(is_last);
        // SAFETY: CONVERGENCE: all threads, by the promise of the handle's maker. The records fit.
        unsafe { grid_fold::<Native, _>(self.team.0, &mut operand, tally, announce) }
            .then_some(operand.value)
    }
}
