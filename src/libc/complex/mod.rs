//! C's complex arithmetic and functions, with the infinities, NaNs and signed zeros of its Annex G.
//!
//! Everything is computed in `f64`. The `float` functions widen and round.

mod arithmetic;
#[cfg(devicertl_lowered)]
mod exports;
mod functions;
#[cfg(test)]
mod random;
#[cfg(test)]
mod tests;

/// A complex number, laid out as C's.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Complex<T = f64> {
    re: T,
    im: T,
}

pub const fn complex<T>(re: T, im: T) -> Complex<T> {
    Complex { re, im }
}
