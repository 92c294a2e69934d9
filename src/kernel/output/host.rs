//! Outputs for kernels that run on CPU threads.

use core::any::type_name;
use core::marker::PhantomData;
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::vec;
use std::vec::Vec;

use crate::gpu::{Gpu, Native};
use crate::kernel::parameter::Parameter;
use crate::{Grid, Out, Plain, Plane, Rows, Scan, Scatter, Tiles, Total, WarpRows, thread};

/// Lends a slice to the threads of one [`Launch`](crate::host::Launch), as a kernel's output.
///
/// # Panics
/// Each method panics if a thread asks twice, if threads ask for different things, or if the output
/// has served another launch.
///
/// ```should_panic
/// # use devicertl::host::{Launch, Output};
/// let mut values = [0; 8];
/// let output = Output::new(&mut values);
/// Launch::new(1, 4).run(|| _ = (output.out(), output.out()));
/// ```
#[derive(Debug)]
pub struct Output<'a, T> {
    values: *mut [T],
    /// Has no destructor that would keep the slice borrowed to the end of the scope.
    loan: &'static Mutex<Option<Loan>>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: each element reaches one thread, which is what `Send` allows.
unsafe impl<T: Plain> Sync for Output<'_, T> {}

#[derive(Debug)]
struct Loan {
    /// The launch, the method and its argument.
    purpose: (u64, &'static str, usize),
    borrowers: HashSet<usize>,
    scratch: Vec<u64>,
}

impl<'a, T: Plain> Output<'a, T> {
    /// Takes the slice.
    pub fn new(values: &'a mut [T]) -> Self {
        Self {
            values,
            loan: std::boxed::Box::leak(Default::default()),
            borrow: PhantomData,
        }
    }

    /// Registers the calling thread, and gives the loan's zeroed scratch of that many words.
    #[track_caller]
    fn lend(&self, method: &'static str, width: usize, scratch_words: usize) -> *mut u64 {
        let purpose = (Native::launch_id(), method, width);
        let mut loan = self.loan.lock().unwrap_or_else(PoisonError::into_inner);
        let loan = loan.get_or_insert_with(|| Loan {
            purpose,
            borrowers: HashSet::new(),
            scratch: vec![0; scratch_words],
        });
        assert!(
            loan.purpose == purpose && loan.borrowers.insert(thread::index()),
            "an `Output` serves one launch, each of whose threads asks for it once and alike"
        );
        loan.scratch.as_mut_ptr()
    }

    /// The caller's part of an [`Out`].
    #[track_caller]
    pub fn out(&self) -> Out<'_, T> {
        self.lend("out", 0, 0);
        // SAFETY: this thread asks for the first time. The launch's shape is checked on the host.
        unsafe { Parameter::assemble(self.values.cast(), self.values.len(), ()) }
    }

    /// The caller's part of [`Rows`] of this width, which divides the length.
    #[track_caller]
    pub fn rows(&self, width: usize) -> Rows<'_, T> {
        self.matrix("rows", width)
    }

    /// The caller's part of a [`Plane`] of this width, which divides the length.
    #[track_caller]
    pub fn plane(&self, width: usize) -> Plane<'_, T> {
        assert!(
            thread::grid_dim_z() == 1 && thread::block_dim_z() == 1,
            "a `Plane` needs a launch of at most two dimensions"
        );
        self.matrix("plane", width)
    }

    /// The caller's part of [`WarpRows`] of this width, which divides the length.
    #[track_caller]
    pub fn warp_rows(&self, width: usize) -> WarpRows<'_, T> {
        self.matrix("warp_rows", width)
    }

    /// The caller's part of [`Tiles`] of a matrix of this width, which divides the length.
    #[track_caller]
    pub fn tiles<const ROWS: usize, const COLUMNS: usize>(
        &self,
        width: usize,
    ) -> Tiles<'_, T, ROWS, COLUMNS> {
        let count = Tiles::<T, ROWS, COLUMNS>::count_for(self.values.len() / width.max(1), width);
        assert!(
            count <= i32::MAX as usize,
            "a matrix has fewer than 2³¹ tiles"
        );
        self.matrix(type_name::<Tiles<'_, T, ROWS, COLUMNS>>(), width)
    }

    /// The caller's way into a [`Scatter`].
    #[track_caller]
    pub fn scatter(&self) -> Scatter<'_, T>
    where
        T: bytemuck::Pod,
    {
        self.lend("scatter", 0, 0);
        // SAFETY: all threads ask for this, and any mixture of the words that they write is a `T`.
        unsafe { Parameter::assemble(self.values.cast(), self.values.len(), ()) }
    }

    #[track_caller]
    fn matrix<M>(&self, method: &'static str, width: usize) -> M
    where
        M: Parameter<First = *mut T, Second = usize, Third = usize>,
    {
        let length = self.values.len();
        assert!(
            (1..=isize::MAX as usize).contains(&width) && length.is_multiple_of(width),
            "{length} elements do not make rows of {width}"
        );
        self.lend(method, width, 0);
        // SAFETY: this thread asks for the first time, with the width that all others do.
        unsafe { Parameter::assemble(self.values.cast(), length / width, width) }
    }

    /// The caller's part in a [`Total`]. The slice has one element.
    #[track_caller]
    pub fn total(&self) -> Total<'_, T> {
        assert!(self.values.len() == 1, "a `Total` has one element");
        let words = Grid::scratch_words::<T>(thread::grid_dim().volume());
        let scratch = self.lend("total", 0, words);
        // SAFETY: this thread asks for the first time, and the scratch is as asked.
        unsafe { Parameter::assemble(self.values.cast(), scratch.cast_const().cast(), ()) }
    }

    /// The caller's part in a [`Scan`].
    #[track_caller]
    pub fn scan(&self) -> Scan<'_, T> {
        let length = self.values.len();
        let scratch = self.lend("scan", 0, Scan::<T>::scratch_words(length));
        // SAFETY: this thread asks for the first time, and the scratch is as asked.
        unsafe { Parameter::assemble(self.values.cast(), length, scratch) }
    }
}
