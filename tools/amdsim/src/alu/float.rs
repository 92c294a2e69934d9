//! Vector arithmetic on floating-point numbers, in IEEE mode and rounding to nearest.
//!
//! The approximate instructions give the nearest value here. The hardware may be off by one unit.

use std::f64::consts::TAU;

use half::f16;

use super::{Float, Value, division, flush};

/// `function` of `a`, rounded once.
fn exactly<F: Float>(function: fn(f64) -> f64) -> impl Fn(F) -> F {
    move |a| F::narrow(function(a.widen()))
}

/// The same for the approximations in single precision, which know no subnormal numbers.
fn approximately(function: fn(f64) -> f64) -> impl Fn(f32) -> f32 {
    move |a| flush(function(flush(a).into()) as f32)
}

fn reciprocal_root(a: f64) -> f64 {
    a.sqrt().recip()
}

/// The sine of `turns`, which is exact at each quarter.
fn sine(turns: f64) -> f64 {
    let near_zero = turns - turns.round();
    let mirrored = (0.5f64.copysign(near_zero) - near_zero) * TAU;
    match near_zero.abs() {
        _ if turns == 0.0 => turns,
        0.25.. => mirrored.sin(),
        _ => (near_zero * TAU).sin(),
    }
}

fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}

/// The greater or the lesser. A quiet NaN loses, a signalling one wins, and -0 is less than +0.
fn extreme<F: Float, const GREATER: bool>(a: F, b: F) -> F {
    match (a.widen(), b.widen()) {
        _ if a.is_signalling() => a.quieted(),
        _ if b.is_signalling() => b.quieted(),
        (wide, _) if wide.is_nan() => b,
        (_, wide) if wide.is_nan() => a,
        (left, right) if left.total_cmp(&right).is_gt() == GREATER => a,
        _ => b,
    }
}

fn min<F: Float>(a: F, b: F) -> F {
    extreme::<F, false>(a, b)
}

fn max<F: Float>(a: F, b: F) -> F {
    extreme::<F, true>(a, b)
}

fn median<F: Float>(a: F, b: F, c: F) -> F {
    match [a, b, c].iter().any(|it| it.widen().is_nan()) {
        true => min(min(a, b), c),
        false => max(min(a, b), min(max(a, b), c)),
    }
}

/// The part above the floor, which stays below 1 also where that would be nearest.
fn fraction<F: Float>(a: F) -> F {
    let (rounded, one) = (F::narrow(a.widen() - a.widen().floor()), F::narrow(1.0));
    if rounded == one {
        F::from_lane(one.to_lane() - 1)
    } else {
        rounded
    }
}

fn mantissa<F: Float>(a: F) -> F {
    F::narrow(libm::frexp(a.widen()).0)
}

fn power<F: Float>(a: F) -> i32 {
    if a.widen().is_finite() {
        libm::frexp(a.widen()).1
    } else {
        0
    }
}

fn half_toward_zero(a: f32) -> u32 {
    let nearest = f16::narrow(a.into());
    u32::from(nearest.to_bits()) - u32::from(nearest.to_f32().abs() > a.abs())
}

operations! {
    "v_add_f16" => |a: f16, b: f16| a + b,
    "v_add_f32" => |a: f32, b: f32| a + b,
    "v_add_f64" => |a: f64, b: f64| a + b,
    "v_sub_f16" => |a: f16, b: f16| a - b,
    "v_sub_f32" => |a: f32, b: f32| a - b,
    "v_subrev_f16" => |a: f16, b: f16| b - a,
    "v_subrev_f32" => |a: f32, b: f32| b - a,
    "v_mul_f16" => |a: f16, b: f16| a * b,
    "v_mul_f32" => |a: f32, b: f32| a * b,
    "v_mul_f64" => |a: f64, b: f64| a * b,
    "v_fma_f16" | "v_fma_legacy_f16" => f16::fused,
    "v_fma_f32" | "v_fmac_f32" | "v_fmamk_f32" | "v_fmaak_f32" => f32::fused,
    "v_fma_f64" | "v_fmac_f64" => f64::fused,
    "v_mad_f32" | "v_mac_f32" | "v_madmk_f32" | "v_madak_f32" => |a: f32, b: f32, c: f32| flush(flush(flush(a) * flush(b)) + flush(c)),
    // `decode` widens the sources that are marked as halves.
    "v_fma_mix_f32" => f32::fused,
    "v_fma_mixlo_f16" | "v_fma_mixhi_f16" => |a: f32, b: f32, c: f32| f16::narrow(f32::fused(a, b, c).into()),

    "v_min_f16" => min::<f16>,
    "v_min_f32" => min::<f32>,
    "v_min_f64" => min::<f64>,
    "v_max_f16" => max::<f16>,
    "v_max_f32" => max::<f32>,
    "v_max_f64" => max::<f64>,
    "v_min3_f16" => |a: f16, b: f16, c: f16| min(min(a, b), c),
    "v_min3_f32" => |a: f32, b: f32, c: f32| min(min(a, b), c),
    "v_max3_f16" => |a: f16, b: f16, c: f16| max(max(a, b), c),
    "v_max3_f32" => |a: f32, b: f32, c: f32| max(max(a, b), c),
    "v_med3_f16" => median::<f16>,
    "v_med3_f32" => median::<f32>,

    "v_trunc_f16" => exactly::<f16>(f64::trunc),
    "v_trunc_f32" => exactly::<f32>(f64::trunc),
    "v_trunc_f64" => exactly::<f64>(f64::trunc),
    "v_floor_f16" => exactly::<f16>(f64::floor),
    "v_floor_f32" => exactly::<f32>(f64::floor),
    "v_floor_f64" => exactly::<f64>(f64::floor),
    "v_ceil_f16" => exactly::<f16>(f64::ceil),
    "v_ceil_f32" => exactly::<f32>(f64::ceil),
    "v_ceil_f64" => exactly::<f64>(f64::ceil),
    "v_rndne_f16" => exactly::<f16>(f64::round_ties_even),
    "v_rndne_f32" => exactly::<f32>(f64::round_ties_even),
    "v_rndne_f64" => exactly::<f64>(f64::round_ties_even),
    "v_fract_f16" => fraction::<f16>,
    "v_fract_f32" => fraction::<f32>,
    "v_fract_f64" => fraction::<f64>,
    "v_frexp_mant_f16" => mantissa::<f16>,
    "v_frexp_mant_f32" => mantissa::<f32>,
    "v_frexp_mant_f64" => mantissa::<f64>,
    "v_frexp_exp_i16_f16" => |a: f16| power(a) as i16,
    "v_frexp_exp_i32_f32" => power::<f32>,
    "v_frexp_exp_i32_f64" => power::<f64>,
    "v_ldexp_f16" => |a: f16, power: i16| a.scaled(power.into()),
    "v_ldexp_f32" => f32::scaled,
    "v_ldexp_f64" => f64::scaled,

    "v_rcp_f16" => exactly::<f16>(f64::recip),
    "v_rcp_f32" | "v_rcp_iflag_f32" => approximately(f64::recip),
    "v_rcp_f64" => exactly::<f64>(f64::recip),
    "v_sqrt_f16" => exactly::<f16>(f64::sqrt),
    "v_sqrt_f32" => approximately(f64::sqrt),
    "v_sqrt_f64" => exactly::<f64>(f64::sqrt),
    "v_rsq_f16" => exactly::<f16>(reciprocal_root),
    "v_rsq_f32" => approximately(reciprocal_root),
    "v_rsq_f64" => exactly::<f64>(reciprocal_root),
    "v_exp_f16" => exactly::<f16>(f64::exp2),
    "v_exp_f32" => approximately(f64::exp2),
    "v_log_f16" => exactly::<f16>(f64::log2),
    "v_log_f32" => approximately(f64::log2),
    "v_sin_f16" => exactly::<f16>(sine),
    "v_sin_f32" => exactly::<f32>(sine),
    "v_cos_f16" => exactly::<f16>(cosine),
    "v_cos_f32" => exactly::<f32>(cosine),

    "v_div_scale_f32" => division::scale::<f32>,
    "v_div_scale_f64" => division::scale::<f64>,
    "v_div_fmas_f32" => division::correct::<f32>,
    "v_div_fmas_f64" => division::correct::<f64>,
    "v_div_fixup_f16" => division::fix_up::<f16>,
    "v_div_fixup_f32" => division::fix_up::<f32>,
    "v_div_fixup_f64" => division::fix_up::<f64>,
    "v_trig_preop_f64" => division::two_over_pi_segment,

    // Like the hardware, `as` saturates and turns NaN into 0.
    "v_cvt_i16_f16" => |a: f16| a.to_f32() as i16,
    "v_cvt_u16_f16" => |a: f16| a.to_f32() as u16,
    "v_cvt_i32_f32" => |a: f32| a as i32,
    "v_cvt_u32_f32" => |a: f32| a as u32,
    "v_cvt_i32_f64" => |a: f64| a as i32,
    "v_cvt_u32_f64" => |a: f64| a as u32,
    "v_cvt_flr_i32_f32" => |a: f32| a.floor() as i32,
    "v_cvt_rpi_i32_f32" => |a: f32| (f64::from(a) + 0.5).floor() as i32,
    "v_cvt_f16_i16" => |a: i16| f16::narrow(a.into()),
    "v_cvt_f16_u16" => |a: u16| f16::narrow(a.into()),
    "v_cvt_f32_i32" => |a: i32| a as f32,
    "v_cvt_f32_u32" => |a: u32| a as f32,
    "v_cvt_f64_i32" => |a: i32| f64::from(a),
    "v_cvt_f64_u32" => |a: u32| f64::from(a),
    "v_cvt_f32_ubyte0" => |a: u32| f32::from(a as u8),
    "v_cvt_f32_ubyte1" => |a: u32| f32::from((a >> 8) as u8),
    "v_cvt_f32_ubyte2" => |a: u32| f32::from((a >> 16) as u8),
    "v_cvt_f32_ubyte3" => |a: u32| f32::from((a >> 24) as u8),
    "v_cvt_f16_f32" => |a: f32| f16::narrow(a.into()),
    "v_cvt_f32_f16" => f16::to_f32,
    "v_cvt_f32_f64" => f32::narrow,
    "v_cvt_f64_f32" => f32::widen,
    "v_cvt_pkrtz_f16_f32" => |low: f32, high: f32| half_toward_zero(low) | half_toward_zero(high) << 16,
    "v_pack_b32_f16" => |low: f16, high: f16| (low.to_lane() | high.to_lane() << 16) as u32,
}
