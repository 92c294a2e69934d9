//! Vector arithmetic on integers and bits.

/// `position` if it is among a value's `bits`, and otherwise -1 for "none".
pub fn first_set(position: u32, bits: u32) -> u32 {
    if position < bits { position } else { u32::MAX }
}

/// How far from the top the first bit is that differs from the sign.
pub fn leading_signs(a: i32) -> u32 {
    first_set((a ^ a >> 31).leading_zeros(), 32)
}

fn product_u24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

fn product_i24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    c.clamp(a.min(b), a.max(b))
}

fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Each byte of `selectors` picks a byte of the pair, the sign of one of its halfwords, or a constant.
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = joined(high, low).to_le_bytes();
    u32::from_le_bytes(
        selectors
            .to_le_bytes()
            .map(|selector| match usize::from(selector) {
                index @ 0..8 => bytes[index],
                index @ 8..12 => (bytes[2 * (index - 8) + 1].cast_signed() >> 7).cast_unsigned(),
                12 => 0,
                _ => 0xff,
            }),
    )
}

/// `sum` plus the products of the fields of `a` and `b`, which have `BITS` each.
fn dot<const BITS: usize, const IS_SIGNED: bool>(a: u32, b: u32, sum: u32) -> u32 {
    let field = |word: u32, above: usize| match IS_SIGNED {
        true => ((word << above).cast_signed() >> (32 - BITS)).cast_unsigned(),
        false => word << above >> (32 - BITS),
    };
    let products = (0..32)
        .step_by(BITS)
        .map(|at| field(a, at).wrapping_mul(field(b, at)));
    products.fold(sum, u32::wrapping_add)
}

fn mad_i64(a: i32, b: i32, c: i64) -> (i64, bool) {
    let sum = i128::from(a) * i128::from(b) + i128::from(c);
    (sum as i64, sum < 0)
}

operations! {
    "v_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => |a: u32| a,
    "v_mov_b64" => |a: u64| a,
    "v_cndmask_b32" => |a: u32, b: u32, is_set: bool| if is_set { b } else { a },

    "v_add_u32" | "v_add_i32" => u32::wrapping_add,
    "v_sub_u32" | "v_sub_i32" => u32::wrapping_sub,
    "v_subrev_u32" => |a: u32, b: u32| b.wrapping_sub(a),
    "v_add_u32 clamp" => u32::saturating_add,
    "v_sub_u32 clamp" => u32::saturating_sub,
    "v_subrev_u32 clamp" => |a: u32, b: u32| b.saturating_sub(a),
    "v_add_i32 clamp" => i32::saturating_add,
    "v_sub_i32 clamp" => i32::saturating_sub,
    "v_add_co_u32" => u32::overflowing_add,
    "v_sub_co_u32" => u32::overflowing_sub,
    "v_subrev_co_u32" => |a: u32, b: u32| b.overflowing_sub(a),
    "v_addc_co_u32" => u32::carrying_add,
    "v_subb_co_u32" => u32::borrowing_sub,
    "v_subbrev_co_u32" => |a: u32, b: u32, borrow: bool| b.borrowing_sub(a, borrow),
    "v_add3_u32" => |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c),
    "v_xad_u32" => |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c),
    "v_sad_u32" => |a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c),
    "v_add_lshl_u32" => |a: u32, b: u32, count: u32| a.wrapping_add(b).wrapping_shl(count),
    "v_lshl_add_u32" => |a: u32, count: u32, c: u32| a.wrapping_shl(count).wrapping_add(c),
    "v_lshl_add_u64" => |a: u64, count: u32, c: u64| (a << (count & 7)).wrapping_add(c),

    "v_mul_lo_u32" => u32::wrapping_mul,
    "v_mul_hi_u32" => |a: u32, b: u32| a.carrying_mul(b, 0).1,
    "v_mul_hi_i32" => |a: i32, b: i32| (mad_i64(a, b, 0).0 >> 32) as i32,
    "v_mul_u32_u24" => |a: u32, b: u32| product_u24(a, b) as u32,
    "v_mul_i32_i24" => |a: i32, b: i32| product_i24(a, b) as i32,
    "v_mul_hi_u32_u24" => |a: u32, b: u32| (product_u24(a, b) >> 32) as u32,
    "v_mul_hi_i32_i24" => |a: i32, b: i32| (product_i24(a, b) >> 32) as i32,
    "v_mad_u32_u24" => |a: u32, b: u32, c: u32| (product_u24(a, b) as u32).wrapping_add(c),
    "v_mad_i32_i24" => |a: i32, b: i32, c: i32| (product_i24(a, b) as i32).wrapping_add(c),
    "v_mad_u32_u16" => |a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c),
    "v_mad_i32_i16" => |a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c),
    "v_mad_u64_u32" => |a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c),
    "v_mad_i64_i32" => mad_i64,
    "v_dot2_u32_u16" => dot::<16, false>,
    "v_dot2_i32_i16" | "v_dot2c_i32_i16" => dot::<16, true>,
    "v_dot4_u32_u8" => dot::<8, false>,
    "v_dot4_i32_i8" | "v_dot4c_i32_i8" => dot::<8, true>,

    "v_min_u32" => u32::min,
    "v_min_i32" => i32::min,
    "v_max_u32" => u32::max,
    "v_max_i32" => i32::max,
    "v_min3_u32" => |a: u32, b: u32, c: u32| a.min(b).min(c),
    "v_min3_i32" => |a: i32, b: i32, c: i32| a.min(b).min(c),
    "v_max3_u32" => |a: u32, b: u32, c: u32| a.max(b).max(c),
    "v_max3_i32" => |a: i32, b: i32, c: i32| a.max(b).max(c),
    "v_med3_u32" => median::<u32>,
    "v_med3_i32" => median::<i32>,

    "v_not_b32" => |a: u32| !a,
    "v_and_b32" => |a: u32, b: u32| a & b,
    "v_or_b32" => |a: u32, b: u32| a | b,
    "v_xor_b32" => |a: u32, b: u32| a ^ b,
    "v_xnor_b32" => |a: u32, b: u32| !(a ^ b),
    "v_or3_b32" => |a: u32, b: u32, c: u32| a | b | c,
    "v_and_or_b32" => |a: u32, b: u32, c: u32| a & b | c,
    "v_lshl_or_b32" => |a: u32, count: u32, c: u32| a.wrapping_shl(count) | c,
    "v_lshlrev_b32" => |count: u32, a: u32| a.wrapping_shl(count),
    "v_lshrrev_b32" => |count: u32, a: u32| a.wrapping_shr(count),
    "v_ashrrev_i32" => |count: u32, a: i32| a.wrapping_shr(count),
    "v_lshlrev_b64" => |count: u32, a: u64| a.wrapping_shl(count),
    "v_lshrrev_b64" => |count: u32, a: u64| a.wrapping_shr(count),
    "v_ashrrev_i64" => |count: u32, a: i64| a.wrapping_shr(count),
    "v_alignbit_b32" => |high: u32, low: u32, count: u32| (joined(high, low) >> (count & 31)) as u32,
    "v_alignbyte_b32" => |high: u32, low: u32, count: u32| (joined(high, low) >> (count % 4 * 8)) as u32,
    "v_perm_b32" => permute_bytes,
    "v_bfi_b32" => |mask: u32, a: u32, b: u32| mask & a | !mask & b,
    "v_bfm_b32" => |width: u32, offset: u32| (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset),
    "v_bfe_u32" => |a: u32, offset: u32, width: u32| a.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width),
    "v_bfe_i32" => |a: i32, offset: u32, width: u32| {
        let above = 32 - width % 32;
        a.wrapping_shr(offset).unbounded_shl(above).unbounded_shr(above)
    },
    "v_bfrev_b32" => u32::reverse_bits,
    "v_bcnt_u32_b32" => |a: u32, sum: u32| a.count_ones().wrapping_add(sum),
    "v_ffbl_b32" => |a: u32| first_set(a.trailing_zeros(), 32),
    "v_ffbh_u32" => |a: u32| first_set(a.leading_zeros(), 32),
    "v_ffbh_i32" => leading_signs,
    // `decode` adds the mask of the lanes below each lane.
    "v_mbcnt_lo_u32_b32" => |a: u32, sum: u32, below: u64| (a & below as u32).count_ones().wrapping_add(sum),
    "v_mbcnt_hi_u32_b32" => |a: u32, sum: u32, below: u64| (a & (below >> 32) as u32).count_ones().wrapping_add(sum),

    "v_add_u16" | "v_add_i16" => u16::wrapping_add,
    "v_sub_u16" | "v_sub_i16" => u16::wrapping_sub,
    "v_subrev_u16" => |a: u16, b: u16| b.wrapping_sub(a),
    "v_add_u16 clamp" => u16::saturating_add,
    "v_sub_u16 clamp" => u16::saturating_sub,
    "v_add_i16 clamp" => i16::saturating_add,
    "v_sub_i16 clamp" => i16::saturating_sub,
    "v_mul_lo_u16" => u16::wrapping_mul,
    "v_mad_u16" | "v_mad_i16" | "v_mad_legacy_u16" | "v_mad_legacy_i16" => |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c),
    "v_lshlrev_b16" => |count: u16, a: u16| a.wrapping_shl(count.into()),
    "v_lshrrev_b16" => |count: u16, a: u16| a.wrapping_shr(count.into()),
    "v_ashrrev_i16" => |count: u16, a: i16| a.wrapping_shr(count.into()),
    "v_min_u16" => u16::min,
    "v_min_i16" => i16::min,
    "v_max_u16" => u16::max,
    "v_max_i16" => i16::max,
    "v_min3_u16" => |a: u16, b: u16, c: u16| a.min(b).min(c),
    "v_min3_i16" => |a: i16, b: i16, c: i16| a.min(b).min(c),
    "v_max3_u16" => |a: u16, b: u16, c: u16| a.max(b).max(c),
    "v_max3_i16" => |a: i16, b: i16, c: i16| a.max(b).max(c),
    "v_med3_u16" => median::<u16>,
    "v_med3_i16" => median::<i16>,
    "v_cvt_pk_u16_u32" => |low: u32, high: u32| low.min(0xffff) | high.min(0xffff) << 16,
    "v_cvt_pk_i16_i32" => |low: i32, high: i32| low.clamp(-0x8000, 0x7fff) & 0xffff | high.clamp(-0x8000, 0x7fff) << 16,
}
