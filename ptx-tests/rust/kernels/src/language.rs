//! Plain Rust for which a GPU has no instruction. The host's results are the expected ones.

use devicertl::{Slot, kernel, work};

/// How many results [`evaluate`] has.
pub const RESULTS: usize = 16;

/// The bits of `x`, the same for every NaN.
fn bits(x: impl Into<f64>) -> u128 {
    let x: f64 = x.into();
    if x.is_nan() {
        u128::MAX
    } else {
        x.to_bits().into()
    }
}

fn fibonacci(n: u128) -> u128 {
    if n < 2 {
        n
    } else {
        fibonacci(n - 1) + fibonacci(n - 2)
    }
}

/// Float remainders, 128-bit casts and division, recursion and `memcmp`.
pub fn evaluate(x: f64) -> [u128; RESULTS] {
    let wide = u128::from(x.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let (single, divisor) = (x as f32, (wide >> (wide % 128)) | 1);
    let (text, length) = (wide.to_be_bytes(), (wide % 17) as usize);
    [
        bits(x % 3.7),
        bits(1e30 % x),
        bits(single % 0.3),
        bits(wide as f64),
        bits(wide as f32),
        bits(wide as i128 as f64),
        bits(wide as i128 as f32),
        x as u128,
        x as i128 as u128,
        single as u128,
        single as i128 as u128,
        wide / divisor,
        (wide as i128).wrapping_rem(divisor as i128) as u128,
        wide.saturating_mul(divisor >> 90),
        fibonacci(wide % 7),
        text[..length].cmp(&text[16 - length..]) as u128,
    ]
}

kernel! {
    /// Applies [`evaluate`] to each input.
    ///
    /// # Safety
    /// Nothing else uses `results`.
    pub unsafe fn language(inputs: &[f64], results: &[Slot<[u128; RESULTS]>]) {
        // SAFETY: `fibonacci` is at most six calls deep.
        unsafe { devicertl::thread::assume_stack_suffices() };
        for i in work::grid_stride(0..inputs.len()) {
            // SAFETY: each index goes to one thread.
            unsafe { results[i].write(evaluate(inputs[i])) };
        }
    }
}
