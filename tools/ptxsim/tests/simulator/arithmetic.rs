//! Arithmetic on random operands, against the host's own and against laws that must hold.

use proptest::prelude::*;

use crate::support::{Test, cases};

const LANES: usize = 48;

/// Runs `body` on each triple in `%d0` to `%d2`, also as `%r` and `%h`, and returns its `%d3`.
fn evaluate(triples: &[[u64; 3]], body: &str) -> Vec<u64> {
    let columns = (0..3).flat_map(|column| triples.iter().map(move |triple| triple[column]));
    let loads: String = (0..3)
        .map(|i| {
            format!(
                "ld.u64 %d{i}, [%mine+{}]; cvt.u32.u64 %r{i}, %d{i}; cvt.u16.u64 %h{i}, %d{i};",
                8 * i * triples.len()
            )
        })
        .collect();
    let test = Test::plain(1, triples.len() as u32).data(columns.collect());
    test.passes(&format!("{loads} {body} st.u64 [%mine], %d3;"))
        .data[..triples.len()]
        .to_vec()
}

fn single(triples: &[[u64; 3]], instruction: &str) -> Vec<f32> {
    let bits = evaluate(triples, &format!("{instruction}; cvt.u64.u32 %d3, %r3;"));
    bits.into_iter()
        .map(|bits| f32::from_bits(bits as u32))
        .collect()
}

fn double(triples: &[[u64; 3]], instruction: &str) -> Vec<f64> {
    evaluate(triples, &format!("{instruction};"))
        .into_iter()
        .map(f64::from_bits)
        .collect()
}

fn triples(value: impl Strategy<Value = u64> + Clone) -> impl Strategy<Value = Vec<[u64; 3]>> {
    prop::collection::vec([value.clone(), value.clone(), value], LANES)
}

fn integer() -> impl Strategy<Value = u64> + Clone {
    let near_a_power =
        (0..64u32, -2..=2i64).prop_map(|(power, step)| (1u64 << power).wrapping_add_signed(step));
    prop_oneof![
        any::<u64>(),
        near_a_power,
        (-70..70i64).prop_map(|small| small as u64)
    ]
}

/// Any bits, or a number of few digits near 1, where ties and cancellation are common.
fn float(encode: fn(f64) -> u64) -> impl Strategy<Value = u64> + Clone {
    let short = (-64..64i32, -30..4i32)
        .prop_map(move |(digits, power)| encode(f64::from(digits) * 2f64.powi(power)));
    prop_oneof![integer(), short, (-4.0..4.0).prop_map(encode)]
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

/// Checks the results of `.rn`, `.rz`, `.rm` and `.rp`, given the sign of the exact value minus
/// the nearest, and the nearest's two neighbours.
fn check_directions(
    results: [f64; 4],
    error: f64,
    [below, nearest, above]: [f64; 3],
) -> Result<(), TestCaseError> {
    let [to_nearest, to_zero, down, up] = results;
    prop_assert!(same(to_nearest, nearest), "{to_nearest:e} for {nearest:e}");
    if !error.is_nan() {
        prop_assert_eq!(down, if error < 0.0 { below } else { nearest });
        prop_assert_eq!(up, if error > 0.0 { above } else { nearest });
        prop_assert_eq!(to_zero, if up > 0.0 { down } else { up });
    }
    Ok(())
}

/// What rounding `a + b` to a double loses, exactly.
fn sum_error(a: f64, b: f64) -> f64 {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    small - (a + b - large)
}

const DIRECTIONS: [&str; 4] = ["rn", "rz", "rm", "rp"];

type Reference<T> = fn([T; 3]) -> (T, f64);

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn integers_agree_with_the_host(inputs in triples(integer())) {
        type Case = (&'static str, fn(u64, u64, u64) -> Option<u64>);
        let cases: [Case; 14] = [
            ("mul.hi.u64 %d3, %d0, %d1;", |a, b, _| Some(((u128::from(a) * u128::from(b)) >> 64) as u64)),
            ("mul.hi.s64 %d3, %d0, %d1;", |a, b, _| Some(((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64)),
            ("mad.wide.s32 %d3, %r0, %r1, %d2;", |a, b, c| Some(c.wrapping_add_signed(i64::from(a as i32) * i64::from(b as i32)))),
            ("div.s64 %d3, %d0, %d1;", |a, b, _| Some((a as i64).checked_div(b as i64)? as u64)),
            ("rem.s32 %r3, %r0, %r1; cvt.s64.s32 %d3, %r3;", |a, b, _| Some((a as i32).checked_rem(b as i32)? as u64)),
            ("min.s16 %h3, %h0, %h1; cvt.s64.s16 %d3, %h3;", |a, b, _| Some((a as i16).min(b as i16) as u64)),
            ("add.sat.s32 %r3, %r0, %r1; cvt.s64.s32 %d3, %r3;", |a, b, _| Some((a as i32).saturating_add(b as i32) as u64)),
            ("shr.s32 %r3, %r0, %r1; cvt.s64.s32 %d3, %r3;", |a, b, _| Some((a as i32 >> (b as u32).min(31)) as u64)),
            ("cvt.sat.u8.s64 %d3, %d0;", |a, _, _| Some((a as i64).clamp(0, 255) as u64)),
            ("add.cc.u64 %d3, %d0, %d1; addc.u64 %d3, %d2, 0;", |a, b, c| Some(c.wrapping_add(a.overflowing_add(b).1.into()))),
            ("sub.cc.u64 %d3, %d0, %d1; subc.u64 %d3, %d2, 0;", |a, b, c| Some(c.wrapping_sub((a < b).into()))),
            ("mov.b64 %d3, {%h0, %h1, %h2, %h0};", |a, b, c| Some([a, c, b, a].iter().fold(0, |all, part| all << 16 | part & 0xffff))),
            // What overflows a narrow register must not reach the next instruction.
            ("mul.lo.u32 %r3, %r0, %r1; shr.u32 %r3, %r3, 3; cvt.u64.u32 %d3, %r3;", |a, b, _| Some(((a as u32).wrapping_mul(b as u32) >> 3).into())),
            ("not.b32 %r3, %r0; setp.lo.u32 %p0, %r3, %r1; selp.u64 %d3, 1, 0, %p0;", |a, b, _| Some(((!a as u32) < b as u32).into())),
        ];
        for (body, reference) in cases {
            for (&[a, b, c], result) in inputs.iter().zip(evaluate(&inputs, body)) {
                prop_assert_eq!(result, reference(a, b, c).unwrap_or(result), "{} of {:#x}, {:#x}, {:#x}", body, a, b, c);
            }
        }
    }

    /// Doubles hold products of singles exactly, which tells on which side the exact value lies.
    #[test]
    fn singles_round_in_each_direction(inputs in triples(float(|value| (value as f32).to_bits().into()))) {
        fn fused([a, b, c]: [f32; 3]) -> (f32, f64) {
            let (nearest, product) = (a.mul_add(b, c), f64::from(a) * f64::from(b));
            (nearest, product + f64::from(c) - f64::from(nearest) + sum_error(product, c.into()))
        }
        let cases: [(&str, Reference<f32>); 5] = [
            ("fma.#.f32 %r3, %r0, %r1, %r2", fused),
            ("sub.#.f32 %r3, %r0, %r1", |[a, b, _]| fused([b, -1.0, a])),
            ("mul.#.f32 %r3, %r0, %r1", |[a, b, _]| fused([a, b, -0.0])),
            ("div.#.f32 %r3, %r0, %r1", |[a, b, _]| (a / b, (f64::from(a) - f64::from(a / b) * f64::from(b)) * f64::from(b))),
            ("sqrt.#.f32 %r3, %r0", |[a, ..]| (a.sqrt(), f64::from(a) - f64::from(a.sqrt()).powi(2))),
        ];
        for (instruction, reference) in cases {
            let results = DIRECTIONS.map(|direction| single(&inputs, &instruction.replace('#', direction)));
            for (lane, triple) in inputs.iter().enumerate() {
                let (nearest, error) = reference(triple.map(|bits| f32::from_bits(bits as u32)));
                let around = [nearest.next_down(), nearest, nearest.next_up()].map(f64::from);
                check_directions(results.each_ref().map(|all| all[lane].into()), error, around)?;
            }
        }
    }

    #[test]
    fn doubles_round_in_each_direction(inputs in triples(float(f64::to_bits))) {
        let cases: [(&str, Reference<f64>); 4] = [
            ("add.#.f64 %d3, %d0, %d1", |[a, b, _]| (a + b, sum_error(a, b))),
            ("mul.#.f64 %d3, %d0, %d1", |[a, b, _]| (a * b, a.mul_add(b, -(a * b)))),
            ("div.#.f64 %d3, %d0, %d1", |[a, b, _]| (a / b, (a / b).mul_add(-b, a) * b.signum())),
            ("sqrt.#.f64 %d3, %d0", |[a, ..]| (a.sqrt(), a.sqrt().mul_add(-a.sqrt(), a))),
        ];
        for (instruction, reference) in cases {
            let results = DIRECTIONS.map(|direction| double(&inputs, &instruction.replace('#', direction)));
            for (lane, triple) in inputs.iter().enumerate() {
                let operands = triple.map(f64::from_bits);
                let (nearest, error) = reference(operands);
                // Near underflow the residue is not exact.
                let error = if nearest.abs().min(operands[0].abs()) < 1e-280 { f64::NAN } else { error };
                check_directions(results.each_ref().map(|all| all[lane]), error, [nearest.next_down(), nearest, nearest.next_up()])?;
            }
        }
    }

    #[test]
    fn conversions_round_in_each_direction(inputs in triples(float(f64::to_bits))) {
        let narrowed = DIRECTIONS.map(|direction| single(&inputs, &format!("cvt.{direction}.f32.f64 %r3, %d0")));
        let counted = DIRECTIONS.map(|direction| double(&inputs, &format!("cvt.{direction}.f64.u64 %d3, %d0")));
        for (lane, &[bits, ..]) in inputs.iter().enumerate() {
            let nearest = f64::from_bits(bits) as f32;
            let around = [nearest.next_down(), nearest, nearest.next_up()].map(f64::from);
            check_directions(narrowed.each_ref().map(|all| all[lane].into()), f64::from_bits(bits) - around[1], around)?;
            let nearest = bits as f64;
            let error = (i128::from(bits) - nearest as i128) as f64;
            check_directions(counted.each_ref().map(|all| all[lane]), error, [nearest.next_down(), nearest, nearest.next_up()])?;
        }
    }
}

#[test]
fn every_half_survives_a_trip_through_single() {
    for (ty, infinity) in [("f16", 0x7c00), ("bf16", 0x7f80)] {
        let body = format!(
            "cvt.u16.u32 %h0, %id; cvt.f32.{ty} %r0, %h0; cvt.rn.{ty}.f32 %h1, %r0; st.u16 [%mine], %h1;"
        );
        for (bits, result) in (0..).zip(Test::plain(64, 1024).passes(&body).data) {
            assert_eq!(
                result,
                if bits & 0x7fff > infinity {
                    0x7fff
                } else {
                    bits
                }
            );
        }
    }
}
