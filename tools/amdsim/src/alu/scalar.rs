//! Scalar arithmetic. Where a closure has more parameters than the text has sources, the last is the
//! destination's old value.

use super::Value;
use super::integer::{first_set, leading_signs};

/// The value, with SCC set if it is not zero.
fn tested<T: Value>(value: T) -> (T, bool) {
    (value, value.to_lane() != 0)
}

/// The width of the field that the second operand of `s_bfe` describes. Its offset is in the low bits.
fn width(field: u32) -> u32 {
    field >> 16 & 0x7f
}

fn unsigned_field(shifted: u64, width: u32) -> u64 {
    shifted & !u64::MAX.unbounded_shl(width)
}

fn signed_field(shifted: i64, width: u32) -> i64 {
    let above = 64u32.saturating_sub(width);
    shifted.unbounded_shl(above).unbounded_shr(above)
}

fn shift_and_add(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

operations! {
    "s_mov_b32" => |a: u32| a,
    "s_mov_b64" => |a: u64| a,
    "s_movk_i32" => |a: i16| i32::from(a),
    "s_cselect_b32" | "s_cmov_b32" => |a: u32, b: u32, scc: bool| if scc { a } else { b },
    "s_cselect_b64" | "s_cmov_b64" => |a: u64, b: u64, scc: bool| if scc { a } else { b },

    "s_add_u32" => u32::overflowing_add,
    "s_sub_u32" => u32::overflowing_sub,
    "s_add_i32" => i32::overflowing_add,
    "s_sub_i32" => i32::overflowing_sub,
    "s_addc_u32" => u32::carrying_add,
    "s_subb_u32" => u32::borrowing_sub,
    "s_addk_i32" => |a: i16, old: i32| old.overflowing_add(a.into()),
    "s_mulk_i32" => |a: i16, old: i32| old.wrapping_mul(a.into()),
    "s_mul_i32" => i32::wrapping_mul,
    "s_mul_hi_u32" => |a: u32, b: u32| a.carrying_mul(b, 0).1,
    "s_mul_hi_i32" => |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32,
    "s_lshl1_add_u32" => |a: u32, b: u32| shift_and_add(a, 1, b),
    "s_lshl2_add_u32" => |a: u32, b: u32| shift_and_add(a, 2, b),
    "s_lshl3_add_u32" => |a: u32, b: u32| shift_and_add(a, 3, b),
    "s_lshl4_add_u32" => |a: u32, b: u32| shift_and_add(a, 4, b),
    "s_min_u32" => |a: u32, b: u32| (a.min(b), a < b),
    "s_min_i32" => |a: i32, b: i32| (a.min(b), a < b),
    "s_max_u32" => |a: u32, b: u32| (a.max(b), a >= b),
    "s_max_i32" => |a: i32, b: i32| (a.max(b), a >= b),
    "s_abs_i32" => |a: i32| tested(a.wrapping_abs()),
    "s_absdiff_i32" => |a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs()),

    "s_not_b32" => |a: u32| tested(!a),
    "s_not_b64" => |a: u64| tested(!a),
    "s_and_b32" => |a: u32, b: u32| tested(a & b),
    "s_and_b64" => |a: u64, b: u64| tested(a & b),
    "s_or_b32" => |a: u32, b: u32| tested(a | b),
    "s_or_b64" => |a: u64, b: u64| tested(a | b),
    "s_xor_b32" => |a: u32, b: u32| tested(a ^ b),
    "s_xor_b64" => |a: u64, b: u64| tested(a ^ b),
    "s_andn2_b32" => |a: u32, b: u32| tested(a & !b),
    "s_andn2_b64" => |a: u64, b: u64| tested(a & !b),
    "s_orn2_b32" => |a: u32, b: u32| tested(a | !b),
    "s_orn2_b64" => |a: u64, b: u64| tested(a | !b),
    "s_nand_b32" => |a: u32, b: u32| tested(!(a & b)),
    "s_nand_b64" => |a: u64, b: u64| tested(!(a & b)),
    "s_nor_b32" => |a: u32, b: u32| tested(!(a | b)),
    "s_nor_b64" => |a: u64, b: u64| tested(!(a | b)),
    "s_xnor_b32" => |a: u32, b: u32| tested(!(a ^ b)),
    "s_xnor_b64" => |a: u64, b: u64| tested(!(a ^ b)),

    "s_lshl_b32" => |a: u32, count: u32| tested(a.wrapping_shl(count)),
    "s_lshl_b64" => |a: u64, count: u32| tested(a.wrapping_shl(count)),
    "s_lshr_b32" => |a: u32, count: u32| tested(a.wrapping_shr(count)),
    "s_lshr_b64" => |a: u64, count: u32| tested(a.wrapping_shr(count)),
    "s_ashr_i32" => |a: i32, count: u32| tested(a.wrapping_shr(count)),
    "s_ashr_i64" => |a: i64, count: u32| tested(a.wrapping_shr(count)),

    "s_bfm_b32" => |width: u32, offset: u32| (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset),
    "s_bfm_b64" => |width: u32, offset: u32| (!u64::MAX.wrapping_shl(width)).wrapping_shl(offset),
    "s_bfe_u32" => |a: u32, b: u32| tested(unsigned_field(a.wrapping_shr(b).into(), width(b)) as u32),
    "s_bfe_i32" => |a: i32, b: u32| tested(signed_field(a.wrapping_shr(b).into(), width(b)) as i32),
    "s_bfe_u64" => |a: u64, b: u32| tested(unsigned_field(a.wrapping_shr(b), width(b))),
    "s_bfe_i64" => |a: i64, b: u32| tested(signed_field(a.wrapping_shr(b), width(b))),
    "s_sext_i32_i8" => |a: u32| i32::from(a as i8),
    "s_sext_i32_i16" => |a: u32| i32::from(a as i16),
    "s_pack_ll_b32_b16" => |low: u32, high: u32| low & 0xffff | high << 16,
    "s_pack_lh_b32_b16" => |low: u32, high: u32| low & 0xffff | high & !0xffff,
    "s_pack_hh_b32_b16" => |low: u32, high: u32| low >> 16 | high & !0xffff,

    "s_brev_b32" => u32::reverse_bits,
    "s_brev_b64" => u64::reverse_bits,
    "s_bcnt0_i32_b32" => |a: u32| tested(a.count_zeros()),
    "s_bcnt0_i32_b64" => |a: u64| tested(a.count_zeros()),
    "s_bcnt1_i32_b32" => |a: u32| tested(a.count_ones()),
    "s_bcnt1_i32_b64" => |a: u64| tested(a.count_ones()),
    "s_ff1_i32_b32" => |a: u32| first_set(a.trailing_zeros(), 32),
    "s_ff1_i32_b64" => |a: u64| first_set(a.trailing_zeros(), 64),
    "s_flbit_i32_b32" => |a: u32| first_set(a.leading_zeros(), 32),
    "s_flbit_i32_b64" => |a: u64| first_set(a.leading_zeros(), 64),
    "s_flbit_i32" => leading_signs,
    "s_flbit_i32_i64" => |a: i64| first_set((a ^ a >> 63).leading_zeros(), 64),
    "s_bitset0_b32" => |bit: u32, old: u32| old & !1u32.wrapping_shl(bit),
    "s_bitset1_b32" => |bit: u32, old: u32| old | 1u32.wrapping_shl(bit),
    "s_bitset0_b64" => |bit: u32, old: u64| old & !1u64.wrapping_shl(bit),
    "s_bitset1_b64" => |bit: u32, old: u64| old | 1u64.wrapping_shl(bit),
    "s_bitcmp0_b32" => |a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0,
    "s_bitcmp1_b32" => |a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1,
    "s_bitcmp0_b64" => |a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0,
    "s_bitcmp1_b64" => |a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1,
}
