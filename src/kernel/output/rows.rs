//! A matrix whose rows, and their elements, are dealt to threads.

use core::hint;
use core::iter::FusedIterator;
use core::marker::PhantomData;

use crate::kernel::parameter::Parameter;
use crate::kernel::work::Strided;
use crate::{Out, Plain, thread};

/// A row-major output matrix of which each row belongs to one block. It iterates over the rows of
/// the caller's block, as pairs of a row's number and the caller's elements in it.
///
/// Those are dealt as by [`team_stride`](crate::work::team_stride). A launch of any size covers the
/// matrix. It is one-dimensional, and the host passes an address, the height and the width.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Rows, Team, kernel};
///
/// kernel! {
///     fn normalize(matrix: Rows<f32>) {
///         for (_, mut row) in matrix {
///             let share = row.iter_mut().map(|(_, x)| *x).sum::<f32>();
///             let sum = Team::current().all_reduce(share, |a, b| a + b);
///             row.for_each(|(_, x)| *x /= sum);
///         }
///     }
/// }
///
/// let mut matrix = [1.0, 3.0, 5.0, 5.0];
/// let output = Output::new(&mut matrix);
/// Launch::new(2, 32).run(|| normalize(output.rows(2)));
/// assert_eq!(matrix, [0.25, 0.75, 0.5, 0.5]);
/// ```
#[derive(Debug)]
pub struct Rows<'a, T, const IS_PLANE: bool = false, const IS_BY_WARP: bool = false> {
    start: *mut T,
    rows: Strided,
    columns: Strided,
    elements: PhantomData<&'a mut [T]>,
}

/// As [`Rows`], for a two-dimensional launch. The thread at [`thread::index_2d`] has the element in
/// that column and row, and those that are whole launches further right and down.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Plane, kernel};
///
/// kernel! {
///     fn transpose(from: &[u8], to: Plane<u8>) {
///         let height = to.height();
///         for (y, row) in to {
///             for (x, element) in row {
///                 *element = from[x * height + y];
///             }
///         }
///     }
/// }
///
/// let mut to = [0; 6];
/// let output = Output::new(&mut to);
/// Launch::new(1, (2, 2)).run(|| transpose(&[1, 2, 3, 4, 5, 6], output.plane(2)));
/// assert_eq!(to, [1, 4, 2, 5, 3, 6]);
/// ```
pub type Plane<'a, T> = Rows<'a, T, true>;

/// As [`Rows`], with a warp for each row. Rows are dealt as by
/// [`warp_stride`](crate::work::warp_stride), and their elements as by
/// [`lane_stride`](crate::work::lane_stride).
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Team, WarpRows, kernel};
///
/// kernel! {
///     fn subtract_least(matrix: WarpRows<u32>) {
///         for (_, mut row) in matrix {
///             let least = row.iter_mut().fold(u32::MAX, |least, (_, x)| least.min(*x));
///             let least = Team::current().warp().min(least);
///             row.for_each(|(_, x)| *x -= least);
///         }
///     }
/// }
///
/// let mut matrix = [1, 3, 9, 5, 2, 2];
/// let output = Output::new(&mut matrix);
/// Launch::new(1, 64).run(|| subtract_least(output.warp_rows(2)));
/// assert_eq!(matrix, [0, 2, 4, 0, 0, 0]);
/// ```
pub type WarpRows<'a, T> = Rows<'a, T, false, true>;

impl<T, const IS_PLANE: bool, const IS_BY_WARP: bool> Rows<'_, T, IS_PLANE, IS_BY_WARP> {
    /// The length of a row.
    #[inline]
    pub fn width(&self) -> usize {
        self.columns.end
    }

    /// How many rows the whole matrix has.
    #[inline]
    pub fn height(&self) -> usize {
        self.rows.end
    }

    /// The same rows, for a pass that leaves them to a later one.
    #[inline]
    pub fn iter_mut(&mut self) -> Rows<'_, T, IS_PLANE, IS_BY_WARP> {
        Rows {
            rows: self.rows.clone(),
            columns: self.columns.clone(),
            ..*self
        }
    }
}

impl<'a, T, const IS_PLANE: bool, const IS_BY_WARP: bool> Iterator
    for Rows<'a, T, IS_PLANE, IS_BY_WARP>
{
    type Item = (usize, Out<'a, T>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let row = self.rows.next_of_few()?;
        // SAFETY: the row exists and comes up once, and these columns of it are the caller's.
        let elements =
            unsafe { Out::new(self.start.add(row * self.width()), self.columns.clone()) };
        Some((row, elements))
    }
}

impl<T, const IS_PLANE: bool, const IS_BY_WARP: bool> FusedIterator
    for Rows<'_, T, IS_PLANE, IS_BY_WARP>
{
}

impl<T: Plain, const IS_PLANE: bool, const IS_BY_WARP: bool> Parameter
    for Rows<'_, T, IS_PLANE, IS_BY_WARP>
{
    type First = *mut T;
    type Second = usize;
    type Third = usize;
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: *mut T, height: usize, width: usize) -> Self {
        // SAFETY: no array is longer. This lets sums of a width and an offset pass bounds checks.
        unsafe { hint::assert_unchecked(width <= isize::MAX as usize) };
        let (grid, block) = (thread::grid_dim(), thread::block_dim());
        let (rows, columns) = if IS_PLANE {
            let place = thread::index_2d();
            (
                Strided::new(place.y, height, grid.y as usize * block.y as usize),
                Strided::new(place.x, width, grid.x as usize * block.x as usize),
            )
        } else {
            // SAFETY: the caller's promise.
            unsafe { thread::assume_1d() };
            match IS_BY_WARP {
                true => (
                    Strided::over_warps(0..height),
                    Strided::over_lanes(0..width),
                ),
                false => (
                    Strided::new(thread::block_idx_x() as usize, height, grid.x as usize),
                    Strided::new(thread::thread_idx_x() as usize, width, block.x as usize),
                ),
            }
        };
        Self {
            start,
            rows,
            columns,
            elements: PhantomData,
        }
    }
}
