//! An input matrix.

use core::marker::PhantomData;

use super::parameter::{Parameter, Probe, SLICE};
use crate::Plain;

/// A row-major input matrix. As a parameter, the host passes an address, the height and the width.
///
/// ```
/// let matrix = devicertl::Matrix::new(&[1, 2, 3, 4, 5, 6], 3);
/// assert_eq!((matrix.get(1, 0), matrix.get(0, 3)), (Some(4), None));
/// assert_eq!(matrix.row(1), [4, 5, 6]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    pub(super) start: *const T,
    height: usize,
    width: usize,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: Plain> Matrix<'a, T> {
    /// `elements` as rows of that width.
    ///
    /// # Panics
    /// Unless they make whole rows.
    #[inline]
    #[track_caller]
    pub fn new(elements: &'a [T], width: usize) -> Self {
        assert!(
            width > 0 && elements.len().is_multiple_of(width),
            "the elements of a matrix do not make whole rows"
        );
        Self {
            start: elements.as_ptr(),
            height: elements.len() / width,
            width,
            elements: PhantomData,
        }
    }

    /// How many rows it has.
    #[inline]
    pub fn height(self) -> usize {
        self.height
    }

    /// The length of a row.
    #[inline]
    pub fn width(self) -> usize {
        self.width
    }

    /// The element, if there is one. A tile at the edge takes zeros for the others.
    #[inline(always)]
    pub fn get(self, row: usize, column: usize) -> Option<T> {
        // SAFETY: the element is within the matrix.
        (row < self.height && column < self.width)
            .then(|| unsafe { *self.start.add(row * self.width + column) })
    }

    /// The elements of a row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    #[track_caller]
    pub fn row(self, row: usize) -> &'a [T] {
        assert!(row < self.height, "the matrix has no such row");
        // SAFETY: the row is within the matrix.
        unsafe { core::slice::from_raw_parts(self.start.add(row * self.width), self.width) }
    }
}

impl<T> Probe<Matrix<'_, T>> {
    /// An address and its sides.
    pub const FORM: u8 = SLICE;
}

impl<'a, T: Plain + Sync> Parameter<SLICE> for Matrix<'a, T> {
    /// As for a slice.
    type First = &'a [T; 0];
    type Second = usize;
    type Third = usize;
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: &'a [T; 0], height: usize, width: usize) -> Self {
        Self {
            start: start.as_ptr(),
            height,
            width,
            elements: PhantomData,
        }
    }
}
