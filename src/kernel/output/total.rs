//! One value that the whole launch computes.

use core::marker::PhantomData;
use core::slice;

use crate::gpu::agreement::{self, Level};
use crate::kernel::parameter::Parameter;
use crate::{Grid, Plain, Slot, thread};

/// An output that is the fold of a value from every thread of the launch.
///
/// The launcher provides its scratch. Other hosts pass the result's address, and that of a scratch
/// as [`Grid::new`] asks for.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Total, kernel, math::Float, work};
///
/// kernel! {
///     fn norm(x: &[f64], length: Total<f64>) {
///         let share = work::grid_stride(0..x.len()).map(|i| x[i] * x[i]).sum();
///         if let Some(sum) = length.reduce(share, |a, b| a + b) {
///             *sum = sum.sqrt();
///         }
///     }
/// }
///
/// let mut length = [0.0];
/// let output = Output::new(&mut length);
/// Launch::new(2, 3).run(|| norm(&[3.0; 16], output.total()));
/// assert_eq!(length, [12.0]);
/// ```
#[derive(Debug)]
pub struct Total<'a, T> {
    result: *mut T,
    scratch: *const Slot<u64>,
    output: PhantomData<&'a mut T>,
}

impl<'a, T: Plain> Total<'a, T> {
    /// Sets the output to the fold of all threads' values, in the order of [`thread::index`]. One
    /// thread gets the output, and may change it. The rules for `op` are those of a [`Team`](crate::Team).
    ///
    /// A kernel in which some threads of the launch might not make this call does not build.
    #[inline]
    #[track_caller]
    pub fn reduce(self, value: T, op: impl Fn(T, T) -> T) -> Option<&'a mut T> {
        agreement::demand_proof();
        agreement::all_arrive::<T>(Level::Grid, "reduction over the grid", self.scratch.addr());
        let words = Grid::scratch_words::<T>(thread::grid_dim().volume());
        // SAFETY: all threads are here, and the scratch serves this one reduction.
        let grid = unsafe { Grid::new(slice::from_raw_parts(self.scratch, words)) };
        let total = grid.reduce(value, op)?;
        // SAFETY: one thread of the launch gets here.
        let result = unsafe { &mut *self.result };
        *result = total;
        Some(result)
    }
}

impl<T: Plain> Parameter for Total<'_, T> {
    type First = *mut T;
    type Second = *const Slot<u64>;
    type Third = ();
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(result: *mut T, scratch: *const Slot<u64>, (): ()) -> Self {
        Self {
            result,
            scratch,
            output: PhantomData,
        }
    }
}
