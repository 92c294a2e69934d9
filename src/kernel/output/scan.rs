//! An array of prefix folds that the whole launch computes.

use core::marker::PhantomData;

use crate::collective::grid_scan::{self, Job, Kind, MAX_THREADS, Workspace};
use crate::gpu::Native;
use crate::gpu::agreement::{self, Level};
use crate::kernel::parameter::Parameter;
use crate::{Plain, Team, thread};

crate::shared! {
    static WORKSPACE: Workspace;
}

/// An output array that a scan fills, in one launch of any number of blocks.
///
/// Blocks take tiles of the array in turn, and wait only for blocks that are running. The grouping
/// depends on the size of a block alone, so floating-point results repeat bit for bit.
///
/// The launch is one-dimensional, and its blocks are whole warps, of at most 256 threads together.
/// The launcher provides the scratch. Other hosts pass the array's address, its length, and the
/// address of [`Scan::scratch_words`] zeroed words.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Scan, kernel};
///
/// kernel! {
///     fn offsets(lengths: &[u8], starts: Scan<u32>) {
///         starts.exclusive(0, |i| lengths[i].into(), |a, b| a + b);
///     }
/// }
///
/// let mut starts = [0; 4];
/// let output = Output::new(&mut starts);
/// Launch::new(2, 32).run(|| offsets(&[200, 100, 0, 7], output.scan()));
/// assert_eq!(starts, [0, 200, 300, 300]);
/// ```
///
/// An element has from 1 to 80 bytes, and is aligned to at most 16:
///
/// ```compile_fail,E0080
/// devicertl::Scan::<[u64; 11]>::scratch_words(1000);
/// ```
#[derive(Debug)]
pub struct Scan<'a, T> {
    start: *mut T,
    length: usize,
    scratch: *mut u64,
    elements: PhantomData<&'a mut [T]>,
}

impl<T: Plain> Scan<'_, T> {
    /// The length of the scratch for an array of `length` elements.
    pub const fn scratch_words(length: usize) -> usize {
        grid_scan::scratch_words::<T>(length)
    }

    /// The length of the array.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether the array has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Sets element `i` to the fold of `value(0)` to `value(i)`. Some thread calls `value` for each
    /// index, once. The rules for `op` are those of a [`Team`].
    ///
    /// A kernel in which some threads of a block might not make this call does not build.
    ///
    /// # Panics
    /// If the blocks are not as [`Scan`] asks.
    #[inline]
    #[track_caller]
    pub fn inclusive(self, value: impl Fn(usize) -> T, op: impl Fn(T, T) -> T) {
        self.run(Kind::Inclusive, value, op);
    }

    /// As [`inclusive`](Self::inclusive), but the fold starts with `first` and ends before `value(i)`.
    #[inline]
    #[track_caller]
    pub fn exclusive(self, first: T, value: impl Fn(usize) -> T, op: impl Fn(T, T) -> T) {
        self.run(Kind::Exclusive { first }, value, op);
    }

    #[inline(always)]
    #[track_caller]
    fn run(self, kind: Kind<T>, value: impl Fn(usize) -> T, op: impl Fn(T, T) -> T) {
        let team = Team::current();
        agreement::all_arrive::<T>(Level::Block, "scan over the grid", self.scratch.addr());
        assert!(
            team.size().is_multiple_of(thread::warp_size()) && team.size() <= MAX_THREADS,
            "a scan needs blocks of whole warps, with at most 256 threads"
        );
        let job = Job {
            kind,
            value,
            op,
            output: self.start,
            length: self.length,
            scratch: self.scratch,
        };
        // SAFETY: CONVERGENCE: the whole block is here, with the same array. The scratch is zero and
        // serves this one scan, and only scans use the workspace.
        unsafe { job.run::<Native>(team.0, WORKSPACE.as_ptr()) }
    }
}

impl<T: Plain> Parameter for Scan<'_, T> {
    type First = *mut T;
    type Second = usize;
    type Third = *mut u64;
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: *mut T, length: usize, scratch: *mut u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe { thread::assume_1d() };
        Self {
            start,
            length,
            scratch,
            elements: PhantomData,
        }
    }
}
