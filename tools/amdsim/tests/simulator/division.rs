//! The compiler's sequence for a division must round as the host's division does.

use amdsim::{Chip, LANES};
use ptxsim_common::random::mix;

use crate::support::Bench;

/// Each thread divides the first of its two words by the second. `N`, `D` and so on stand for registers.
const STEPS: &str = "v_lshlrev_b32 v2, 4, v0; global_load_dwordx4 v[4:7], v2, s[90:91]
    v_div_scale_T %B, s[4:5], %D, %D, %N; v_rcp_T %R, %B
    v_fma_T %E, -%B, %R, 1.0; v_fma_T %R, %E, %R, %R
    v_div_scale_T %A, vcc, %N, %D, %N; v_mul_T %Q, %A, %R
    v_fma_T %E, -%B, %Q, %A; v_fma_T %Q, %E, %R, %Q; v_fma_T %E, -%B, %Q, %A
    v_div_fmas_T %Q, %E, %R, %Q; v_div_fixup_T %N, %Q, %D, %N
    global_store_dwordx2 v2, v[4:5], s[90:91]";
const THREADS: usize = 16 * LANES;

/// Compares `bits`-bit quotients of all magnitudes, with the special values among the operands.
fn compare(bits: u32, fraction_bits: u32, divide: impl Fn(u64, u64) -> Option<u64>) {
    let mut code = STEPS.replace("_T", &format!("_f{bits}"));
    for (name, first) in "NDABREQ".chars().zip((4..).step_by(2)) {
        code = code.replace(
            &format!("%{name}"),
            &format!("v[{first}:{}]", first + bits / 32 - 1),
        );
    }
    let bench = Bench::of(Chip::Gfx942, &[code]);
    let (all, fraction) = (u64::MAX >> (64 - bits), (1u64 << fraction_bits) - 1);
    let operand = |index: u64| {
        let random = mix(mix(0, index), 1);
        let (sign, exponent) = (all ^ all >> 1, all >> 1 ^ fraction);
        let shapes = [
            all,
            all,
            all,
            all,
            !fraction,
            sign | fraction,
            !(exponent & exponent << 6),
            sign,
        ];
        let value = random & all & shapes[mix(random, 2) as usize % shapes.len()];
        if mix(random, 3).is_multiple_of(16) {
            value | exponent & exponent << 2
        } else {
            value
        }
    };
    for round in 0..100 {
        let operands: Vec<_> = (0..2 * THREADS)
            .map(|it| operand((round * 2 * THREADS + it) as u64))
            .collect();
        bench.write(
            &operands
                .iter()
                .flat_map(|it| it.to_le_bytes())
                .collect::<Vec<_>>(),
        );
        bench
            .simulator
            .launch(&bench.dispatch(0, 1, THREADS as u32))
            .unwrap();
        for (pair, words) in operands
            .chunks(2)
            .zip(bench.words(0, 4 * THREADS as u64).chunks(4))
        {
            let quotient = (u64::from(words[0]) | u64::from(words[1]) << 32) & all;
            match divide(pair[0], pair[1]) {
                Some(expected) => assert_eq!(quotient, expected, "{pair:#x?}"),
                None => assert!(
                    quotient & all >> 1 > (all >> 1 ^ fraction),
                    "{pair:#x?} gives no NaN"
                ),
            }
        }
    }
}

#[test]
fn single_precision() {
    compare(32, 23, |a, b| {
        let quotient = f32::from_bits(a as u32) / f32::from_bits(b as u32);
        (!quotient.is_nan()).then_some(quotient.to_bits().into())
    });
}

#[test]
fn double_precision() {
    compare(64, 52, |a, b| {
        let quotient = f64::from_bits(a) / f64::from_bits(b);
        (!quotient.is_nan()).then_some(quotient.to_bits())
    });
}
