//! The functions of `<complex.h>`.
//!
//! The inverse functions go through square roots of 1 + z and 1 − z, so the sign of a zero picks
//! the side of a branch cut.

use core::f64::consts::{FRAC_PI_2, LN_2};

use libm::{asinh, atan2, cosh, exp, hypot, log, log1p, sincos, sinh, tan, tanh};

use super::{Complex, complex};
use crate::math::Float;

/// `exp` is finite up to here.
const EXP_LIMIT: f64 = 709.0;
/// From here on `tanh` rounds to 1.
const TANH_LIMIT: f64 = 22.0;
/// Beside a number this large, 1 is lost in rounding. Its square is still finite.
const LARGE: f64 = 1e100;

/// `factor`·eˣ, which can be finite where eˣ is not.
fn times_exp(factor: f64, x: f64) -> f64 {
    if x <= EXP_LIMIT {
        return factor * exp(x);
    }
    let root = exp(x / 4.0);
    factor * root * root * root * root
}

/// A product in which an exact zero outweighs an infinity or a NaN.
fn absorbing_product(left: f64, right: f64) -> f64 {
    match left == 0.0 || right == 0.0 {
        true => 0.0f64.copysign(left) * 1.0f64.copysign(right),
        false => left * right,
    }
}

/// `factor`·`hyperbolic`(x), for `sinh` and `cosh`.
fn times_hyperbolic(factor: f64, hyperbolic: impl Fn(f64) -> f64, x: f64) -> f64 {
    match x.abs() > EXP_LIMIT && factor != 0.0 {
        true => {
            let root = exp(x.abs() / 4.0);
            factor * root * root * root * (root / 2.0).copysign(hyperbolic(x))
        }
        false => absorbing_product(factor, hyperbolic(x)),
    }
}

impl Complex {
    /// i times the conjugate. It turns each circular function into its hyperbolic twin and back.
    fn swapped(self) -> Self {
        complex(self.im, self.re)
    }

    fn larger_part(self) -> f64 {
        self.re.abs().max(self.im.abs())
    }

    pub fn abs(self) -> f64 {
        hypot(self.re, self.im)
    }

    pub fn arg(self) -> f64 {
        atan2(self.im, self.re)
    }

    pub fn proj(self) -> Self {
        match self.is_infinite() {
            true => complex(f64::INFINITY, 0.0f64.copysign(self.im)),
            false => self,
        }
    }

    pub fn exp(self) -> Self {
        let Self { re: x, im: y } = self;
        if y == 0.0 {
            return complex(exp(x), y);
        }
        if x.is_infinite() && !y.is_finite() {
            return if x < 0.0 {
                complex(0.0, 0.0)
            } else {
                complex(x, f64::NAN)
            };
        }
        let (sin, cos) = sincos(y);
        complex(times_exp(cos, x), times_exp(sin, x))
    }

    /// ln |z|, without overflow and without cancellation near the unit circle.
    fn log_abs(self) -> f64 {
        let (larger, smaller) = (self.larger_part(), self.re.abs().min(self.im.abs()));
        if (0.7..1.4).contains(&larger) && !self.re.is_nan() && !self.im.is_nan() {
            let (big, small) = (larger * larger, smaller * smaller);
            let rounding =
                Float::mul_add(larger, larger, -big) + Float::mul_add(smaller, smaller, -small);
            return log1p((big - 1.0 + small) + rounding) / 2.0;
        }
        let exponent = self.safe_exponent();
        log(self.map(|part| libm::scalbn(part, exponent)).abs()) - f64::from(exponent) * LN_2
    }

    /// An even power of two that brings the modulus clear of overflow and of subnormal numbers.
    fn safe_exponent(self) -> i32 {
        match self.larger_part() {
            1e300.. => -2,
            ..1e-300 => 108,
            _ => 0,
        }
    }

    pub fn log(self) -> Self {
        complex(self.log_abs(), self.arg())
    }

    pub fn pow(self, exponent: Self) -> Self {
        exponent.mul(self.log()).exp()
    }

    pub fn sqrt(self) -> Self {
        let Self { re: x, im: y } = self;
        if y.is_infinite() {
            return complex(f64::INFINITY, y);
        }
        if x == 0.0 && y == 0.0 {
            return complex(0.0, y);
        }
        let exponent = self.safe_exponent();
        let scaled = self.map(|part| libm::scalbn(part, exponent));
        let larger = libm::scalbn(
            Float::sqrt((scaled.re.abs() + scaled.abs()) / 2.0),
            -exponent / 2,
        );
        let smaller = y.abs() / (2.0 * larger);
        match x < 0.0 {
            true => complex(smaller, larger.copysign(y)),
            false => complex(larger, smaller.copysign(y)),
        }
    }

    /// `with_cos`(x)·cos y + i·`with_sin`(x)·sin y.
    fn hyperbolic(self, with_cos: impl Fn(f64) -> f64, with_sin: impl Fn(f64) -> f64) -> Self {
        let Self { re: x, im: y } = self;
        if x.is_infinite() && !y.is_finite() {
            return complex(f64::INFINITY, f64::NAN);
        }
        let (sin, cos) = sincos(y);
        complex(
            times_hyperbolic(cos, with_cos, x),
            times_hyperbolic(sin, with_sin, x),
        )
    }

    pub fn sinh(self) -> Self {
        self.hyperbolic(sinh, cosh)
    }

    pub fn cosh(self) -> Self {
        self.hyperbolic(cosh, sinh)
    }

    pub fn tanh(self) -> Self {
        let Self { re: x, im: y } = self;
        if x == 0.0 || y == 0.0 {
            return complex(tanh(x), tan(y));
        }
        if x.is_infinite() && !y.is_finite() {
            return complex(tanh(x), 0.0);
        }
        if x.abs() > TANH_LIMIT && y.is_finite() {
            let (sin, cos) = sincos(y);
            return complex(tanh(x), 4.0 * sin * cos * exp(-2.0 * x.abs()));
        }
        let (tan, sinh) = (tan(y), sinh(x));
        let secant_squared = 1.0 + tan * tan;
        let denominator = 1.0 + secant_squared * sinh * sinh;
        complex(secant_squared * cosh(x) * sinh, tan).map(|part| part / denominator)
    }

    pub fn sin(self) -> Self {
        self.swapped().sinh().swapped()
    }

    pub fn cos(self) -> Self {
        self.conj().swapped().cosh()
    }

    pub fn tan(self) -> Self {
        self.swapped().tanh().swapped()
    }

    /// The real parts of asin z and of acos z, and the imaginary part of asin z.
    fn inverse_circular(self) -> (f64, f64, f64) {
        let Self { re: x, im: y } = self;
        if self.larger_part() > LARGE {
            return (
                atan2(x, y.abs()),
                atan2(y.abs(), x),
                (self.log_abs() + LN_2).copysign(y),
            );
        }
        if x == 0.0 {
            return (x, FRAC_PI_2, asinh(y));
        }
        let (minus, plus) = (complex(1.0 - x, -y).sqrt(), complex(1.0 + x, y).sqrt());
        (
            atan2(x, minus.re * plus.re - minus.im * plus.im),
            2.0 * atan2(minus.re, plus.re),
            asinh(minus.re * plus.im - minus.im * plus.re),
        )
    }

    pub fn asin(self) -> Self {
        let (re, _, im) = self.inverse_circular();
        complex(re, im)
    }

    pub fn acos(self) -> Self {
        let (_, re, im) = self.inverse_circular();
        complex(re, -im)
    }

    pub fn asinh(self) -> Self {
        self.swapped().asin().swapped()
    }

    pub fn acosh(self) -> Self {
        let acos = self.acos();
        complex(acos.im.abs(), acos.re.copysign(self.im))
    }

    pub fn atanh(self) -> Self {
        let (x, y) = (self.re.abs(), self.im);
        let angle = || atan2(2.0 * y, (1.0 - x) * (1.0 + x) - y * y) / 2.0;
        let (re, im) = if self.larger_part() > LARGE {
            let re = if self.is_infinite() {
                0.0
            } else {
                complex(1.0, 0.0).div(self).re
            };
            let is_known = !y.is_nan() && (!x.is_nan() || y.is_infinite());
            (
                re,
                if is_known {
                    FRAC_PI_2.copysign(y)
                } else {
                    f64::NAN
                },
            )
        } else if x == 0.0 {
            (0.0, libm::atan(y))
        } else if x == 1.0 && y.abs() < 1.0 / LARGE {
            // The square of `y` would underflow.
            ((LN_2 - log(y.abs())) / 2.0, angle())
        } else {
            (
                log1p(4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)) / 4.0,
                angle(),
            )
        };
        complex(re.copysign(self.re), im)
    }

    pub fn atan(self) -> Self {
        self.swapped().atanh().swapped()
    }
}
