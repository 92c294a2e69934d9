//! Floating point in any format and rounding direction.
//!
//! Every format embeds in `f64`, so operands are `f64`. Results are formed exactly in integers
//! and rounded once.

use std::cmp::Ordering;

use crate::types::{Kind, Type, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "rn" => Self::NearestEven,
            "rz" => Self::Zero,
            "rm" => Self::Down,
            "rp" => Self::Up,
            _ => return None,
        })
    }

    pub fn to_integral(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    fn truncates(self, negative: bool) -> bool {
        self == Self::Zero || self == if negative { Self::Up } else { Self::Down }
    }
}

/// `±significand × 2^exponent`. An inexact one has spare low bits, the lowest of them set.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    fn of(finite: f64) -> Self {
        let bits = finite.to_bits();
        let biased = (bits >> 52 & 0x7ff) as i32;
        let significand = u128::from(bits & low_bits(52) | u64::from(biased != 0) << 52);
        Self {
            negative: finite.is_sign_negative(),
            significand,
            exponent: biased.max(1) - 1075,
        }
    }

    /// The same nonzero value with its highest bit at `position`, which must not be lower.
    fn with_top_bit(self, position: u32) -> Self {
        let shift = position - self.significand.ilog2();
        Self {
            significand: self.significand << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let cancelled = Self {
            negative: rounding == Rounding::Down,
            significand: 0,
            exponent: 0,
        };
        let (a, b) = match (self.significand, other.significand) {
            (0, 0) if self.negative != other.negative => return cancelled,
            (_, 0) => return self,
            (0, _) => return other,
            _ => (self.with_top_bit(125), other.with_top_bit(125)),
        };
        let (large, small) = if (a.exponent, a.significand) >= (b.exponent, b.significand) {
            (a, b)
        } else {
            (b, a)
        };
        let shift = (large.exponent - small.exponent) as u32;
        let aligned = small.significand.unbounded_shr(shift)
            | u128::from(small.significand.trailing_zeros() < shift);
        match if a.negative == b.negative {
            large.significand + aligned
        } else {
            large.significand - aligned
        } {
            0 => cancelled,
            significand => Self {
                significand,
                ..large
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub const HALF: Self = Self {
        exponent_bits: 5,
        fraction_bits: 10,
    };
    pub const BRAIN: Self = Self {
        exponent_bits: 8,
        fraction_bits: 7,
    };
    pub const TENSOR: Self = Self {
        exponent_bits: 8,
        fraction_bits: 10,
    };
    pub const SINGLE: Self = Self {
        exponent_bits: 8,
        fraction_bits: 23,
    };
    pub const DOUBLE: Self = Self {
        exponent_bits: 11,
        fraction_bits: 52,
    };

    pub fn of(ty: Type) -> Self {
        match ty.element().bits {
            16 if ty.kind == Kind::BrainFloat => Self::BRAIN,
            16 => Self::HALF,
            32 => Self::SINGLE,
            _ => Self::DOUBLE,
        }
    }

    pub fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub fn infinity(self) -> u64 {
        low_bits(self.exponent_bits) << self.fraction_bits
    }

    /// The NaN that the hardware produces in formats narrower than double.
    pub fn canonical_nan(self) -> u64 {
        self.sign() - 1
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// Replaces a subnormal by a zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 {
            bits & self.sign()
        } else {
            bits
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::DOUBLE => f64::from_bits(bits),
            Self::HALF if bits & self.infinity() != self.infinity() => {
                // Placed in a double's fields, the value is only too small by the biases' difference.
                let scaled =
                    f64::from_bits((bits & self.sign()) << 48 | (bits & (self.sign() - 1)) << 42);
                scaled * 2f64.powi(1023 - 15)
            }
            Self::HALF => {
                f64::from_bits((bits & self.sign()) << 48 | 0x7ff << 52 | (bits & 0x3ff) << 42)
            }
            _ => f32::from_bits((bits as u32) << (23 - self.fraction_bits)).into(),
        }
    }

    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        match self {
            Self::DOUBLE => value.to_bits(),
            _ if value.is_nan() => self.canonical_nan(),
            Self::SINGLE if rounding == Rounding::NearestEven => (value as f32).to_bits().into(),
            _ if value.is_infinite() => self.infinity() | if value < 0.0 { self.sign() } else { 0 },
            _ => self.round(Exact::of(value), rounding),
        }
    }

    pub fn encode_integer(self, value: i128, rounding: Rounding) -> u64 {
        self.round(
            Exact {
                negative: value < 0,
                significand: value.unsigned_abs(),
                exponent: 0,
            },
            rounding,
        )
    }

    fn round(
        self,
        Exact {
            negative,
            significand,
            exponent,
        }: Exact,
        rounding: Rounding,
    ) -> u64 {
        let sign = if negative { self.sign() } else { 0 };
        let Some(top_bit) = significand.checked_ilog2() else {
            return sign;
        };
        let binade = (top_bit as i32 + exponent).max(self.least_exponent());
        let excess = binade - self.fraction_bits as i32 - exponent;
        let rounded = if excess <= 0 {
            significand << -excess
        } else {
            let kept = significand.unbounded_shr(excess as u32);
            let dropped = significand - kept.unbounded_shl(excess as u32);
            let against_half = if excess > 128 {
                Ordering::Less
            } else {
                dropped.cmp(&(1 << (excess - 1)))
            };
            kept + u128::from(match rounding {
                Rounding::NearestEven => {
                    against_half.is_gt() || against_half.is_eq() && kept & 1 != 0
                }
                Rounding::NearestAway => against_half.is_ge(),
                _ => dropped != 0 && !rounding.truncates(negative),
            })
        };
        // The implicit bit, and any carry out of the fraction, add to the exponent field.
        let magnitude =
            (((binade - self.least_exponent()) as u128) << self.fraction_bits) + rounded;
        sign | magnitude.min((self.infinity() - u64::from(rounding.truncates(negative))).into())
            as u64
    }

    pub fn fma(self, a: f64, b: f64, c: f64, rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            return self.encode(a.mul_add(b, c), rounding);
        }
        self.round(
            Exact::of(a)
                .times(Exact::of(b))
                .plus(Exact::of(c), rounding),
            rounding,
        )
    }

    pub fn multiply(self, a: f64, b: f64, rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.encode(a * b, rounding);
        }
        self.round(Exact::of(a).times(Exact::of(b)), rounding)
    }

    pub fn divide(self, a: f64, b: f64, rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite()) || a == 0.0 || b == 0.0 {
            return self.encode(a / b, rounding);
        }
        let (a, b) = (
            Exact::of(a).with_top_bit(125),
            Exact::of(b).with_top_bit(52),
        );
        let significand =
            (a.significand / b.significand) | u128::from(a.significand % b.significand != 0);
        let negative = a.negative != b.negative;
        self.round(
            Exact {
                negative,
                significand,
                exponent: a.exponent - b.exponent,
            },
            rounding,
        )
    }

    pub fn square_root(self, a: f64, rounding: Rounding) -> u64 {
        if !a.is_finite() || a <= 0.0 {
            return self.encode(a.sqrt(), rounding);
        }
        let mut a = Exact::of(a).with_top_bit(124);
        if a.exponent % 2 != 0 {
            a = a.with_top_bit(125);
        }
        let root = a.significand.isqrt();
        let significand = root | u128::from(root * root != a.significand);
        self.round(
            Exact {
                negative: false,
                significand,
                exponent: a.exponent / 2,
            },
            rounding,
        )
    }
}
