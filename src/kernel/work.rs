//! Iterators that share a range of indices among threads, so that each index comes up exactly once.
//!
//! All threads pass the same arguments. Nothing here waits for another warp.
//!
//! # Panics
//! Each function panics if the range ends above `isize::MAX`, or if a chunk is empty.

use core::hint;
use core::iter::{self, FusedIterator};
use core::ops::Range;

use crate::atomic::{Atomic, Ordering::Relaxed, Scope};
use crate::collective::groups::{Lanes, place_in_block};
use crate::collective::ticket;
use crate::gpu::{Gpu, Native, agreement};
use crate::thread;

/// Refuses what could overflow, which spares the loops a test. No slice is that long.
#[inline]
#[track_caller]
fn checked(range: Range<usize>) -> Range<usize> {
    assert!(
        range.end <= isize::MAX as usize,
        "a shared range ends above `isize::MAX`"
    );
    range.start.min(range.end)..range.end
}

/// Every `step`th index below `end`.
#[derive(Clone, Debug)]
pub(super) struct Strided {
    next: usize,
    pub end: usize,
    step: usize,
}

impl Strided {
    /// `step` is at most the size of the launch, and `end` at most `isize::MAX`.
    #[inline]
    pub fn new(next: usize, end: usize, step: usize) -> Self {
        Self { next, end, step }
    }

    /// The part of `range` that falls to the caller's warp, among those of the launch.
    #[inline]
    pub fn over_warps(range: Range<usize>) -> Self {
        let ((rank, size), grid) = (place_in_block::<Native>(), thread::grid_dim());
        let warps = size.div_ceil(Native::warp_size()) as usize;
        let own = agreement::same_in_warp(rank / Native::warp_size()) as usize;
        let first = thread::block_idx().rank_in(grid) * warps + own;
        Self::new(range.start + first, range.end, grid.volume() * warps)
    }

    /// The part of `range` that falls to the caller, among the threads of its warp.
    #[inline]
    pub fn over_lanes(range: Range<usize>) -> Self {
        let (rank, size) = place_in_block::<Native>();
        let Lanes { lane, count, .. } = Lanes::<Native>::among(size, rank);
        Self::new(range.start + lane as usize, range.end, count as usize)
    }

    /// As [`Iterator::next`], for a loop that makes few passes. If LLVM saw the progression, it would
    /// set up a running address for each access before the first.
    #[inline]
    pub fn next_of_few(&mut self) -> Option<usize> {
        let index = self.next()?;
        self.next = Native::opaque(self.next);
        Some(index)
    }
}

impl Iterator for Strided {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let index = self.next;
        (index < self.end).then(|| {
            self.next += self.step;
            index
        })
    }

    /// Takes four indices to a pass, so that their loads are in flight together. LLVM does not
    /// unroll a loop whose step it does not know.
    #[inline]
    fn fold<B, F: FnMut(B, usize) -> B>(mut self, mut state: B, mut each: F) -> B {
        const UNROLL: usize = 4;
        let last_start = self.end.saturating_sub((UNROLL - 1) * self.step);
        while self.next < last_start {
            let first = self.next;
            // If LLVM sees the progression, it keeps a running address for every single access.
            self.next = Native::opaque(first + UNROLL * self.step);
            for ahead in 0..UNROLL {
                let index = first + ahead * self.step;
                // SAFETY: the loop's condition leaves room for all four. This removes bounds checks.
                unsafe { hint::assert_unchecked(index < self.end) };
                state = each(state, index);
            }
        }
        for index in self {
            state = each(state, index);
        }
        state
    }
}

impl FusedIterator for Strided {}

/// Deals the indices one by one to the threads of the launch. Neighbours get neighbouring indices,
/// which is what memory is fastest at.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(2, 2).run(|| {
///     if thread::index() == 1 {
///         assert!(work::grid_stride(0..10).eq([1, 5, 9]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn grid_stride(range: Range<usize>) -> impl FusedIterator<Item = usize> {
    let Range { start, end } = checked(range);
    Strided::new(start + thread::index(), end, thread::count())
}

/// As [`grid_stride`], among the threads along x, as CUDA's idiom does. It is shorter where nothing
/// says that the launch is one-dimensional. In another, each row of threads covers all indices.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new((2, 3), 2).run(|| {
///     if thread::index_1d() == 1 {
///         assert!(work::grid_stride_x(0..10).eq([1, 5, 9]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn grid_stride_x(range: Range<usize>) -> impl FusedIterator<Item = usize> {
    let Range { start, end } = checked(range);
    let count = thread::grid_dim_x() as usize * thread::block_dim_x() as usize;
    Strided::new(start + thread::index_1d(), end, count)
}

/// Deals the indices one by one to the threads of the caller's block. Each block covers them all.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(3, 4).run(|| {
///     if thread::thread_idx_x() == 1 {
///         assert!(work::team_stride(0..10).eq([1, 5, 9]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn team_stride(range: Range<usize>) -> impl FusedIterator<Item = usize> {
    let (Range { start, end }, (rank, size)) = (checked(range), place_in_block::<Native>());
    Strided::new(start + rank as usize, end, size as usize)
}

/// Deals the indices one by one to the blocks of the launch. All threads of a block get the same.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(4, 3).run(|| {
///     if thread::block_idx_x() == 1 {
///         assert!(work::block_stride(0..10).eq([1, 5, 9]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn block_stride(range: Range<usize>) -> impl FusedIterator<Item = usize> {
    let (Range { start, end }, size) = (checked(range), thread::grid_dim());
    Strided::new(
        start + thread::block_idx().rank_in(size),
        end,
        size.volume(),
    )
}

/// Deals the indices one by one to the warps of the launch. All threads of a warp get the same.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(2, 40).run(|| {
///     if (32..40).contains(&thread::index()) {
///         assert!(work::warp_stride(0..10).eq([1, 5, 9]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn warp_stride(range: Range<usize>) -> impl FusedIterator<Item = usize> {
    Strided::over_warps(checked(range))
}

/// Deals the indices one by one to the threads of the caller's warp. Each warp covers them all.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(1, 36).run(|| {
///     if thread::index() == 33 {
///         assert!(work::lane_stride(0..10).eq([1, 5, 9]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn lane_stride(range: Range<usize>) -> impl FusedIterator<Item = usize> {
    Strided::over_lanes(checked(range))
}

/// Part `index` of `parts` consecutive parts whose lengths differ by at most one.
#[inline]
fn part(range: Range<usize>, index: usize, parts: usize) -> Range<usize> {
    let (length, longer) = (range.len() / parts, range.len() % parts);
    let start = range.start + index * length + index.min(longer);
    start..start + length + usize::from(index < longer)
}

/// Gives each thread of the launch one run of indices, in the order of [`thread::index`], as
/// OpenMP's `schedule(static)` does. That keeps the order for an operator that does not commute.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(2, 2).run(|| assert_eq!(work::static_share(0..10), [0..3, 3..6, 6..8, 8..10][thread::index()]));
/// ```
#[inline]
#[track_caller]
pub fn static_share(range: Range<usize>) -> Range<usize> {
    part(checked(range), thread::index(), thread::count())
}

/// Gives each block one run of indices, in the blocks' order. All its threads get the same run.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(2, 3).run(|| assert_eq!(work::team_share(0..9), [0..5, 5..9][thread::block_idx_x() as usize]));
/// ```
#[inline]
#[track_caller]
pub fn team_share(range: Range<usize>) -> Range<usize> {
    let size = thread::grid_dim();
    part(
        checked(range),
        thread::block_idx().rank_in(size),
        size.volume(),
    )
}

/// The number of chunks in `range`, and a function that gives the indices of each.
#[inline]
#[track_caller]
fn chunks(range: Range<usize>, chunk: usize) -> (usize, impl Fn(usize) -> Range<usize>) {
    assert!(chunk > 0, "a chunk needs at least one index");
    let Range { start, end } = checked(range);
    let indices = move |number| {
        let first = start + number * chunk;
        first..first + chunk.min(end - first)
    };
    ((end - start).div_ceil(chunk), indices)
}

/// Deals runs of `chunk` indices to the threads of the launch, as `schedule(static, chunk)` does.
///
/// ```
/// # use devicertl::{host::Launch, thread, work};
/// Launch::new(1, 2).run(|| {
///     if thread::index() == 1 {
///         assert!(work::static_chunks(0..11, 3).eq([3, 4, 5, 9, 10]));
///     }
/// });
/// ```
#[inline]
#[track_caller]
pub fn static_chunks(range: Range<usize>, chunk: usize) -> impl FusedIterator<Item = usize> {
    let (count, indices) = chunks(range, chunk);
    grid_stride(0..count).flat_map(indices)
}

/// Gives the next `chunk` indices to whichever thread is free, as `schedule(dynamic, chunk)` does.
///
/// `claimed` is in global memory, starts at zero and serves this one loop. Lanes that ask together
/// share one atomic operation.
///
/// ```
/// # use devicertl::{atomic::{Atomic, Ordering::Relaxed, Scope}, host::Launch, work};
/// let (claimed, sum) = (Atomic::new(0), Atomic::new(0));
/// Launch::new(2, 3).run(|| {
///     for index in work::dynamic(0..100, 8, &claimed) {
///         sum.fetch_add(index, Relaxed, Scope::Device);
///     }
/// });
/// assert_eq!(sum.into_inner(), 4950);
/// ```
#[inline]
#[track_caller]
pub fn dynamic(
    range: Range<usize>,
    chunk: usize,
    claimed: &Atomic<usize>,
) -> impl FusedIterator<Item = usize> {
    let (count, indices) = chunks(range, chunk);
    iter::from_fn(move || Some(ticket(claimed)).filter(|&number| number < count))
        .fuse()
        .flat_map(indices)
}

/// The counter's next value.
#[inline]
fn ticket(counter: &Atomic<usize>) -> usize {
    let fetch_add = |count| counter.fetch_add(count as usize, Relaxed, Scope::Device) as u64;
    // SAFETY: the active lanes are those that are making this very call.
    unsafe { ticket::claim::<Native, u64>(Native::active_lanes(), fetch_add) as usize }
}

/// Has the loop whose body makes this call unrolled, as `#pragma unroll` does: completely, if its
/// number of passes is a constant.
///
/// ```
/// let mut sums = [0; 64];
/// for i in 1..64 {
///     devicertl::work::unroll();
///     sums[i] = sums[i - 1] + i;
/// }
/// ```
#[inline(always)]
pub fn unroll() {
    agreement::unroll::<0>();
}

/// Has the loop whose body makes this call take `FACTOR` passes at a time. 1 keeps it rolled.
///
/// ```compile_fail,E0080
/// devicertl::work::unroll_by::<0>();
/// ```
#[inline(always)]
pub fn unroll_by<const FACTOR: u32>() {
    const { assert!(FACTOR > 0, "a loop is unrolled by a factor from 1 up") };
    agreement::unroll::<FACTOR>();
}
