//! The steps from which the compiler builds a correctly rounded division, and the reduction of an angle.

use super::Float;

/// The first 1201 bits of the fraction 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The power of two by which a division's operands are scaled.
fn step<F: Float>() -> i32 {
    if F::TYPE.bits() == 32 { 64 } else { 128 }
}

/// Scales `value`, which is the numerator or the denominator, so that no step of the division meets a
/// subnormal number. The flag says that only one of the two is scaled, so the quotient is too.
pub fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let (up, down) = (step::<F>(), -step::<F>());
    let only = |operand: F, power| match value == operand {
        true => (value.scaled(power), true),
        false => (value, true),
    };
    let is_tiny = |wide: f64| F::narrow(wide).exponent() == 0;
    let (n, d) = (numerator.widen(), denominator.widen());
    if n == 0.0 || d == 0.0 {
        return (F::narrow(f64::NAN), false);
    }
    if numerator.exponent() - denominator.exponent() >= (F::BIAS + 1) / 4 * 3 {
        return only(denominator, up);
    }
    if denominator.exponent() == 0 {
        return (value.scaled(up), false);
    }
    match (is_tiny(1.0 / d), is_tiny(n / d)) {
        (true, true) => only(denominator, down),
        (true, false) => (value.scaled(down), false),
        (false, true) => only(numerator, up),
        _ if numerator.exponent() <= F::FRACTION_BITS as i32 + 1 => (value.scaled(up), false),
        _ => (value, false),
    }
}

/// The last correction of a `quotient`, which also undoes its scaling. It rounds once.
pub fn correct<F: Float>(remainder: F, reciprocal: F, quotient: F, is_scaled: bool) -> F {
    let sum = F::fused(remainder, reciprocal, quotient);
    if !is_scaled {
        return sum;
    }
    if quotient.exponent() > F::BIAS {
        return sum.scaled(step::<F>());
    }
    // A subnormal result would be rounded twice. That matters only if `sum` lies halfway between two
    // results, and then what the first rounding dropped decides.
    let result = sum.scaled(-step::<F>());
    let distance = (sum.widen() - result.scaled(step::<F>()).widen()).abs();
    let is_tie = 2.0 * distance == F::from_lane(1).scaled(step::<F>()).widen();
    let dropped = (remainder.widen()).mul_add(reciprocal.widen(), quotient.widen() - sum.widen());
    match is_tie && dropped != 0.0 {
        true => F::narrow(sum.widen() + distance.copysign(dropped)).scaled(-step::<F>()),
        false => result,
    }
}

/// Gives `quotient` its sign, or replaces it where an operand is special or the steps overflowed.
pub fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (n, d) = (numerator.widen(), denominator.widen());
    if n.is_nan() || d.is_nan() {
        return if n.is_nan() { numerator } else { denominator }.quieted();
    }
    if (n == 0.0 && d == 0.0) || (n.is_infinite() && d.is_infinite()) {
        return F::narrow(-f64::NAN);
    }
    let underflows =
        numerator.exponent() - denominator.exponent() < -F::BIAS - F::FRACTION_BITS as i32;
    let magnitude = match quotient.widen() {
        _ if d == 0.0 || n.is_infinite() => f64::INFINITY,
        _ if n == 0.0 || d.is_infinite() || underflows => 0.0,
        wide if wide.is_nan() => f64::INFINITY,
        wide => wide.abs(),
    };
    F::narrow(magnitude * n.signum() * d.signum())
}

/// The 53 bits of 2/π that make up piece `segment` of what multiplies `angle`. Those that would only
/// add whole turns are skipped.
pub fn two_over_pi_segment(angle: f64, segment: u32) -> f64 {
    let skipped = (segment % 32 * 53) as i32 + (angle.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(*TWO_OVER_PI.get(index as usize).unwrap_or(&0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    // For the largest angles the piece would underflow.
    let rescue = if angle.exponent() >= 1968 { 128 } else { 0 };
    (bits as f64).scaled(rescue - 53 - skipped)
}
