//! Products and quotients, where a number with one infinite part is infinite whatever the other.

use super::{Complex, complex};

impl Complex {
    pub fn is_infinite(self) -> bool {
        self.re.is_infinite() || self.im.is_infinite()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    fn is_lost(self) -> bool {
        self.re.is_nan() && self.im.is_nan()
    }

    pub fn map(self, part: impl Fn(f64) -> f64) -> Self {
        complex(part(self.re), part(self.im))
    }

    pub fn conj(self) -> Self {
        complex(self.re, -self.im)
    }

    /// A finite number that points the same way: NaN counts as 0, and so does all beside an infinity.
    fn direction(self) -> Self {
        self.map(|part| match (self.is_infinite(), part) {
            (true, _) => f64::from(u8::from(part.is_infinite())).copysign(part),
            (false, _) if part.is_nan() => 0.0,
            (false, _) => part,
        })
    }

    fn plain_product(self, other: Self) -> Self {
        complex(
            self.re * other.re - self.im * other.im,
            self.re * other.im + self.im * other.re,
        )
    }

    pub fn mul(self, other: Self) -> Self {
        let product = self.plain_product(other);
        if !product.is_lost() {
            return product;
        }
        let recovered = self.direction().plain_product(other.direction());
        if self.is_infinite() || other.is_infinite() || recovered.is_infinite() {
            return recovered.map(|part| part * f64::INFINITY);
        }
        product
    }

    /// The number divided by 2 to the returned power, which leaves its larger part in [1, 2).
    fn normalised(self) -> (Self, i32) {
        let larger = self.re.abs().max(self.im.abs());
        let exponent = if larger.is_finite() && larger != 0.0 {
            libm::ilogb(larger)
        } else {
            0
        };
        (self.map(|part| libm::scalbn(part, -exponent)), exponent)
    }

    pub fn div(self, divisor: Self) -> Self {
        // Scaling by powers of two is exact, and keeps the squares from overflowing.
        let ((top, top_exponent), (bottom, bottom_exponent)) =
            (self.normalised(), divisor.normalised());
        let norm = bottom.re * bottom.re + bottom.im * bottom.im;
        let quotient = top.plain_product(bottom.conj());
        let quotient =
            quotient.map(|part| libm::scalbn(part / norm, top_exponent - bottom_exponent));
        let direction = || top.direction().plain_product(bottom.direction().conj());
        if !quotient.is_lost() {
            quotient
        } else if norm == 0.0 {
            self.map(|part| part * f64::INFINITY.copysign(divisor.re))
        } else if self.is_infinite() && divisor.is_finite() {
            direction().map(|part| part * f64::INFINITY)
        } else if self.is_finite() && divisor.is_infinite() {
            direction().map(|part| part * 0.0)
        } else {
            quotient
        }
    }
}
