//! A dot product in one launch: a grid-stride loop and a grid reduction.

use devicertl::math::Float;
use devicertl::{Grid, Slot, kernel, work};

kernel! {
    /// Sets `total` to the sum of `a[i] * b[i]`.
    ///
    /// # Safety
    /// `scratch` starts with a zero, and nothing else uses it or `total` during the launch.
    pub unsafe fn dot(a: &[f64], b: &[f64], total: &Slot<f64>, scratch: &[Slot<u64>]) {
        assert!(a.len() == b.len(), "the vectors differ in length");
        let share = work::grid_stride(0..a.len()).fold(0.0, |sum, i| Float::mul_add(a[i], b[i], sum));
        // SAFETY: every thread reduces, and only the one that gets the result writes it.
        unsafe {
            if let Some(sum) = Grid::new(scratch).reduce(share, |x, y| x + y) {
                total.write(sum);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use devicertl::host::Launch;

    #[test]
    fn sums_with_32_and_64_lanes() {
        let a: [f64; 500] = core::array::from_fn(|i| i as f64);
        for lanes in [32, 64] {
            let (mut total, mut scratch) = (0.0, [0; Grid::scratch_words::<f64>(3)]);
            let (out, scratch) = (
                Slot::from_mut(&mut total),
                Slot::from_mut_slice(&mut scratch),
            );
            // SAFETY: both outputs are fresh.
            Launch::new(3, 70)
                .lanes(lanes)
                .run(|| unsafe { dot(&a, &[2.0; 500], out, scratch) });
            assert_eq!(total, 499.0 * 500.0);
        }
    }
}
