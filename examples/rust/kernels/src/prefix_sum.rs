//! An inclusive prefix sum in one launch.

use devicertl::{Scan, kernel};

kernel! {
    /// Sets `output[i]` to the sum of `input[..=i]`.
    pub fn prefix_sum(input: &[u64], output: Scan<u64>) {
        assert!(input.len() == output.len(), "the arrays differ in length");
        output.inclusive(|i| input[i], u64::wrapping_add);
    }
}

kernel! {
    /// Sets each start to the sum of the counts before it.
    pub fn offsets(counts: &[u32], starts: Scan<u32>) {
        starts.exclusive(0, |i| counts[i], |a, b| a + b);
    }
}
