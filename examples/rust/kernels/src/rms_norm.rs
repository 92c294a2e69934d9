//! Scales each row of a matrix to a mean square of 1, with a warp for each row.

use devicertl::math::Float;
use devicertl::{Matrix, Team, WarpRows, kernel, work};

kernel! {
    /// Sets each row of `output` to that of `input`, divided by the root of its mean square.
    #[block(128)]
    pub fn rms_norm(input: Matrix<f32>, output: WarpRows<f32>) {
        assert!(input.height() == output.height() && input.width() == output.width());
        let (warp, share) = (Team::current().warp(), 1.0 / output.width() as f32);
        for (row, output) in output {
            let input = input.row(row);
            let squares = work::lane_stride(0..input.len()).fold(0.0, |sum, i| Float::mul_add(input[i], input[i], sum));
            let scale = Float::mul_add(warp.all_reduce(squares, |a, b| a + b), share, 1e-5).rsqrt();
            output.for_each(|(i, y)| *y = input[i] * scale);
        }
    }
}
