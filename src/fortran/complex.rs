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
