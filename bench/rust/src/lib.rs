//! The benchmark's dot product in Rust, with the parameters and the block size of the CUDA one.
#![no_std]

use core::slice;

use devicertl::math::Float;
use devicertl::{Grid, Slot, kernel, thread, work};

devicertl::panic_handler!();

kernel! {
    /// # Safety
    /// The launch is a row of blocks of 128. `a` and `b` hold `n` elements, and `scratch` is as for
    /// [`Grid::new`] with room for every block.
    pub unsafe fn dot(a: *const f64, b: *const f64, n: usize, total: &Slot<f64>, scratch: *const Slot<u64>) {
        // SAFETY: the caller's promise. Every thread reduces, and one gets the result.
        unsafe {
            thread::assume_1d();
            thread::assume_block_dim(128);
            let (a, b) = (slice::from_raw_parts(a, n), slice::from_raw_parts(b, n));
            let words = Grid::scratch_words::<f64>(thread::grid_dim_x() as usize);
            let share = work::grid_stride(0..a.len()).fold(0.0, |sum, i| Float::mul_add(a[i], b[i], sum));
            if let Some(sum) = Grid::new(slice::from_raw_parts(scratch, words)).reduce(share, |x, y| x + y) {
                total.write(sum);
            }
        }
    }
}
