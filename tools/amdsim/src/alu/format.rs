//! What is the same for the three floating-point formats.

use half::f16;

use super::Value;

pub trait Float: Value + PartialOrd {
    const FRACTION_BITS: u32;
    const BIAS: i32;

    fn widen(self) -> f64;
    /// The nearest value.
    fn narrow(wide: f64) -> Self;
    fn fused(a: Self, b: Self, c: Self) -> Self;

    fn sign_bit() -> u64 {
        1 << (Self::TYPE.bits() - 1)
    }

    fn quiet_bit() -> u64 {
        1 << (Self::FRACTION_BITS - 1)
    }

    fn is_negative(self) -> bool {
        self.to_lane() & Self::sign_bit() != 0
    }

    /// The biased exponent.
    fn exponent(self) -> i32 {
        ((self.to_lane() & !Self::sign_bit()) >> Self::FRACTION_BITS) as i32
    }

    fn is_signalling(self) -> bool {
        self.widen().is_nan() && self.to_lane() & Self::quiet_bit() == 0
    }

    fn quieted(self) -> Self {
        Self::from_lane(self.to_lane() | Self::quiet_bit())
    }

    /// `self` times 2 to the `power`, rounded once.
    fn scaled(self, power: i32) -> Self {
        Self::narrow(libm::ldexp(self.widen(), power))
    }
}

impl Float for f16 {
    const FRACTION_BITS: u32 = 10;
    const BIAS: i32 = 15;

    fn widen(self) -> f64 {
        self.to_f64()
    }

    fn narrow(wide: f64) -> Self {
        // `half` drops the low bits before it rounds, so they are gathered into one that it keeps.
        let (bits, low) = (wide.to_bits(), u64::from(u32::MAX));
        Self::from_f64_const(f64::from_bits(bits | u64::from(bits & low != 0) << 32))
    }

    fn fused(a: Self, b: Self, c: Self) -> Self {
        Self::narrow(a.widen() * b.widen() + c.widen())
    }
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;
    const BIAS: i32 = 127;

    fn widen(self) -> f64 {
        self.into()
    }

    fn narrow(wide: f64) -> Self {
        wide as f32
    }

    fn fused(a: Self, b: Self, c: Self) -> Self {
        a.mul_add(b, c)
    }
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;
    const BIAS: i32 = 1023;

    fn widen(self) -> f64 {
        self
    }

    fn narrow(wide: f64) -> Self {
        wide
    }

    fn fused(a: Self, b: Self, c: Self) -> Self {
        a.mul_add(b, c)
    }
}

/// Zero of the same sign for a subnormal number, and any other as it is.
pub fn flush<F: Float>(value: F) -> F {
    match value.exponent() {
        0 => F::from_lane(value.to_lane() & F::sign_bit()),
        _ => value,
    }
}
