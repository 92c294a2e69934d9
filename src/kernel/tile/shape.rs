//! The shapes of tiles, and how their elements are dealt to a block's threads.

use core::hint;
use core::mem::MaybeUninit;
use core::ops::Index;

use crate::{Plain, Team, work};

mod sealed {
    pub trait Sealed {}
}

/// A matrix in shared memory: `[[T; COLUMNS]; ROWS]`, or [`Padded`].
pub trait Rectangle: sealed::Sealed + 'static {
    /// What it holds.
    type Element: Plain;
    /// How many rows it has.
    const ROWS: usize;
    /// The length of a row.
    const COLUMNS: usize;
    /// The elements from the start of one row to the next.
    const PITCH: usize;
}

impl<T, const ROWS: usize, const COLUMNS: usize> sealed::Sealed for [[T; COLUMNS]; ROWS] {}

impl<T: Plain, const ROWS: usize, const COLUMNS: usize> Rectangle for [[T; COLUMNS]; ROWS] {
    type Element = T;
    const ROWS: usize = ROWS;
    const COLUMNS: usize = COLUMNS;
    const PITCH: usize = COLUMNS;
}

/// A matrix with `PADDING` unused elements after each row, which puts the elements of a column in
/// different banks. `matrix[row]` is a row.
#[repr(transparent)]
pub struct Padded<T, const ROWS: usize, const COLUMNS: usize, const PADDING: usize>(
    [Row<T, COLUMNS, PADDING>; ROWS],
);

#[repr(C)]
struct Row<T, const COLUMNS: usize, const PADDING: usize>([T; COLUMNS], MaybeUninit<[T; PADDING]>);

impl<T, const R: usize, const C: usize, const P: usize> sealed::Sealed for Padded<T, R, C, P> {}

impl<T: Plain, const R: usize, const C: usize, const P: usize> Rectangle for Padded<T, R, C, P> {
    type Element = T;
    const ROWS: usize = R;
    const COLUMNS: usize = C;
    const PITCH: usize = C + P;
}

impl<T, const R: usize, const C: usize, const P: usize> Index<usize> for Padded<T, R, C, P> {
    type Output = [T; C];

    #[inline(always)]
    #[track_caller]
    fn index(&self, row: usize) -> &[T; C] {
        &self.0[row].0
    }
}

/// Deals the places of a matrix to a block's threads in turn, along its rows. With a `#[block]`, all
/// of it but the thread's first place is constant.
#[derive(Clone, Copy)]
pub(crate) struct Deal {
    rank: usize,
    threads: usize,
    rows: usize,
    columns: usize,
}

impl Deal {
    #[inline(always)]
    pub fn new(team: Team, rows: usize, columns: usize) -> Self {
        Self {
            rank: team.rank() as usize,
            threads: team.size() as usize,
            rows,
            columns,
        }
    }

    #[inline(always)]
    pub fn passes(self) -> usize {
        (self.rows * self.columns).div_ceil(self.threads)
    }

    /// Whether all threads move by the same rows and columns from one pass to the next.
    #[inline(always)]
    fn is_regular(self) -> bool {
        self.threads.is_multiple_of(self.columns) || self.columns.is_multiple_of(self.threads)
    }

    /// What the caller's [offsets](Self::offset) are from.
    #[inline(always)]
    pub fn first(self) -> (usize, usize) {
        match self.is_regular() {
            true => (self.rank / self.columns, self.rank % self.columns),
            false => (0, 0),
        }
    }

    #[inline(always)]
    fn unchecked_offset(self, pass: usize) -> (usize, usize) {
        let number = pass * self.threads + if self.is_regular() { 0 } else { self.rank };
        (number / self.columns, number % self.columns)
    }

    /// The caller's offset in a pass, if it has a place in that.
    #[inline(always)]
    pub fn offset(self, pass: usize) -> Option<(usize, usize)> {
        let (places, done) = (self.rows * self.columns, pass * self.threads);
        (done + self.threads <= places || done + self.rank < places)
            .then(|| self.unchecked_offset(pass))
    }

    /// The caller's row and column in a pass in which it has an offset.
    #[inline(always)]
    pub fn place(self, pass: usize) -> (usize, usize) {
        let (first, offset) = (self.first(), self.unchecked_offset(pass));
        (first.0 + offset.0, first.1 + offset.1)
    }

    /// Gives `each` the row and the column of each of the caller's places.
    #[inline(always)]
    pub fn for_each(self, mut each: impl FnMut(usize, usize)) {
        for pass in 0..self.passes() {
            work::unroll();
            if self.offset(pass).is_some() {
                let (row, column) = self.place(pass);
                // SAFETY: its number is below that of the places. This removes bounds checks.
                unsafe { hint::assert_unchecked(row < self.rows && column < self.columns) };
                each(row, column);
            }
        }
    }
}
