//! The complex functions that the Fortran stage calls in place of C's, with the parts as arguments.

use crate::libc::complex::{Complex, complex};

macro_rules! export {
    ($($name:ident)*) => {$(
        #[unsafe(export_name = concat!("__devicertl_c", stringify!($name)))]
        extern "C" fn $name(result: &mut Complex, re: f64, im: f64) {
            *result = complex(re, im).$name();
        }
    )*};
}

export!(acos acosh asin asinh atan atanh cosh sinh);

#[unsafe(no_mangle)]
extern "C" fn __devicertl_cpow(
    result: &mut Complex,
    re: f64,
    im: f64,
    power_re: f64,
    power_im: f64,
) {
    *result = complex(re, im).pow(complex(power_re, power_im));
}

/// Repeated squaring, which is exact for small whole parts, as on the host.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_cpowi(result: &mut Complex, re: f64, im: f64, power: i64) {
    let one = complex(1.0, 0.0);
    let (mut product, mut square, mut rest) = (one, complex(re, im), power.unsigned_abs());
    while rest > 0 {
        if rest % 2 == 1 {
            product = product.mul(square);
        }
        (square, rest) = (square.mul(square), rest / 2);
    }
    *result = if power < 0 { one.div(product) } else { product };
}
