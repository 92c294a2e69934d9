//! An array whose elements are dealt to threads.

use core::hint;
use core::iter::FusedIterator;
use core::marker::PhantomData;

use crate::gpu::{Gpu, Native};
use crate::kernel::parameter::Parameter;
use crate::kernel::work::Strided;
use crate::{Plain, thread};

/// An output array of which each element belongs to one thread. It iterates over the caller's, as
/// pairs of an index and a `&mut T`.
///
/// As a parameter it is dealt as by [`grid_stride`](crate::work::grid_stride), so a launch of any
/// size covers it. The launch is one-dimensional, and the host passes an address and a length.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Out, kernel};
///
/// kernel! {
///     fn differences(x: &[i32], y: Out<i32>) {
///         for (i, y) in y {
///             *y = x[i + 1] - x[i];
///         }
///     }
/// }
///
/// let mut y = [0; 3];
/// let output = Output::new(&mut y);
/// Launch::new(1, 2).run(|| differences(&[1, 4, 9, 16], output.out()));
/// assert_eq!(y, [3, 5, 7]);
/// ```
///
/// There is no way to another thread's elements:
///
/// ```compile_fail,E0608
/// devicertl::kernel! { fn race(y: devicertl::Out<u32>) { y[0] = 1; } }
/// ```
///
/// Nor a second way to one's own:
///
/// ```compile_fail,E0382
/// devicertl::kernel! { fn alias(y: devicertl::Out<u32>) { for _ in y.zip(y) {} } }
/// ```
#[derive(Debug)]
pub struct Out<'a, T> {
    start: *mut T,
    indices: Strided,
    elements: PhantomData<&'a mut [T]>,
}

impl<T> Out<'_, T> {
    /// # Safety
    /// The elements at `indices` are valid, and nothing else uses them while the result lives.
    #[inline]
    pub(super) unsafe fn new(start: *mut T, indices: Strided) -> Self {
        Self {
            start,
            indices,
            elements: PhantomData,
        }
    }

    /// The length of the whole array, or row. An assertion that an input is as long removes the
    /// bounds checks on that input.
    #[inline]
    pub fn len(&self) -> usize {
        self.indices.end
    }

    /// Whether no thread has an element.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same elements, for a pass that leaves them to a later one.
    ///
    /// ```
    /// # use devicertl::host::{Launch, Output};
    /// let mut y = [0; 5];
    /// let output = Output::new(&mut y);
    /// Launch::new(1, 2).run(|| {
    ///     let mut y = output.out();
    ///     y.iter_mut().for_each(|(i, y)| *y = i);
    ///     y.for_each(|(_, y)| *y *= 2);
    /// });
    /// assert_eq!(y, [0, 2, 4, 6, 8]);
    /// ```
    #[inline]
    pub fn iter_mut(&mut self) -> Out<'_, T> {
        // SAFETY: the result borrows `self`.
        unsafe { Out::new(self.start, self.indices.clone()) }
    }
}

/// # Safety
/// The element is valid, and nothing else uses it during `'a`.
#[inline(always)]
unsafe fn element<'a, T>(start: *mut T, index: usize) -> &'a mut T {
    // SAFETY: the caller's promise. Without the hint, an `Option` of the result tests for null.
    unsafe {
        hint::assert_unchecked(!start.add(index).is_null());
        // rustc gives each field's access only that field's alignment, which keeps them from merging.
        if align_of::<T>() > align_of::<u32>() {
            hint::assert_unchecked(start.add(index).is_aligned());
        }
        &mut *start.add(index)
    }
}

impl<'a, T> Iterator for Out<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        // SAFETY: the element is the caller's, and its index comes up once.
        Some((index, unsafe { element(self.start, index) }))
    }

    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, state: B, mut each: F) -> B {
        self.indices.fold(state, |state, index| {
            // SAFETY: the element is the caller's, and its index comes up once.
            each(state, (index, unsafe { element(self.start, index) }))
        })
    }
}

impl<T> FusedIterator for Out<'_, T> {}

impl<T: Plain> Parameter for Out<'_, T> {
    type First = *mut T;
    type Second = usize;
    type Third = ();
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: *mut T, length: usize, (): ()) -> Self {
        // SAFETY: the launch is one-dimensional, and no two threads have the same index in it.
        unsafe {
            thread::assume_1d();
            // As a visible sum, each of its terms would become a counter of the kernel's loop.
            let first = Native::opaque(thread::index());
            let indices = Strided::new(first, length, thread::count());
            Self::new(start, indices)
        }
    }
}
