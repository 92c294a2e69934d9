//! Powers with an integer exponent, which the Fortran stage calls. They square repeatedly, as the host does.

use crate::libc::complex::{Complex, complex};

/// `base` to the magnitude of `exponent`.
#[inline(always)]
fn repeated<T: Copy>(base: T, exponent: i64, one: T, multiply: impl Fn(T, T) -> T) -> T {
    let (mut product, mut square, mut rest) = (one, base, exponent.unsigned_abs());
    while rest > 0 {
        if rest % 2 == 1 {
            product = multiply(product, square);
        }
        (square, rest) = (multiply(square, square), rest / 2);
    }
    product
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_ipowi(base: i64, exponent: i64) -> i64 {
    match exponent < 0 && base.unsigned_abs() != 1 {
        true => 0,
        false => repeated(base, exponent, 1, i64::wrapping_mul),
    }
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_powi(base: f64, exponent: i64) -> f64 {
    let product = repeated(base, exponent, 1.0, |left, right| left * right);
    if exponent < 0 { 1.0 / product } else { product }
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_cpowi(result: &mut Complex, re: f64, im: f64, exponent: i64) {
    let one = complex(1.0, 0.0);
    let product = repeated(complex(re, im), exponent, one, Complex::mul);
    *result = if exponent < 0 {
        one.div(product)
    } else {
        product
    };
}
