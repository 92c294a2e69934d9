//! Compares with the host's C library, on every pair of edge values and on seeded random ones.

use std::vec::Vec;

use super::random::Random;
use super::{Complex, complex};

macro_rules! host_and_ours {
    ($($c_name:ident $method:ident),*) => {{
        #[link(name = "m")]
        unsafe extern "C" {
            $(safe fn $c_name(z: Complex) -> Complex;)*
        }
        [$((stringify!($c_name), $c_name as extern "C" fn(Complex) -> Complex, Complex::$method as fn(Complex) -> Complex)),*]
    }};
}

unsafe extern "C" {
    safe fn __muldc3(a: f64, b: f64, c: f64, d: f64) -> Complex;
    safe fn __divdc3(a: f64, b: f64, c: f64, d: f64) -> Complex;
    safe fn cpow(z: Complex, exponent: Complex) -> Complex;
}

fn pairs_of(magnitudes: &[f64]) -> Vec<Complex> {
    let parts = || magnitudes.iter().flat_map(|&part| [part, -part]);
    parts()
        .flat_map(|re| parts().map(move |im| complex(re, im)))
        .collect()
}

fn random_numbers(count: usize) -> impl Iterator<Item = Complex> {
    let mut random = Random::new(1);
    let mut part = move || (random.fraction() - 0.5) * libm::exp2(random.fraction() * 24.0 - 14.0);
    (0..count).map(move |_| complex(part(), part()))
}

/// Whether `ours` is within `ulps` of `host`, taking `scale` for its size where that is larger.
fn agrees(ours: f64, host: f64, scale: f64, ulps: f64) -> bool {
    let tolerance = ulps * (f64::EPSILON * host.abs().max(scale)).max(5e-324);
    match host.is_finite() {
        true => (ours - host).abs() <= tolerance,
        false => ours == host || ours.is_nan() && host.is_nan(),
    }
}

#[test]
fn each_part_of_each_function_is_within_eight_ulps() {
    let edges = [
        0.0,
        5e-324,
        1e-310,
        1e-170,
        1e-9,
        0.6,
        0.8,
        1.0,
        1.0 + f64::EPSILON,
        2.0,
        23.0,
        709.9,
        1440.0,
        1e99,
        1e170,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let functions = host_and_ours!(
        conj conj, cproj proj, cexp exp, clog log, csqrt sqrt, csin sin, ccos cos, ctan tan, casin asin,
        cacos acos, catan atan, csinh sinh, ccosh cosh, ctanh tanh, casinh asinh, cacosh acosh, catanh atanh
    );
    let mut faults = Vec::new();
    for z in pairs_of(&edges).into_iter().chain(random_numbers(3000)) {
        for (name, host, ours) in functions {
            let (host, ours) = (host(z), ours(z));
            // C leaves a sign open only where the argument has a part that is not finite.
            let has_signs = z.re.is_finite() && z.im.is_finite()
                || !(host.re + host.im + z.re + z.im).is_nan()
                    && z.re.is_finite() != z.im.is_finite();
            let agrees = |ours: f64, host: f64| match has_signs {
                true => {
                    agrees(ours, host, 0.0, 8.0)
                        && ours.is_sign_negative() == host.is_sign_negative()
                }
                false => agrees(ours.abs(), host.abs(), 0.0, 8.0),
            };
            if !agrees(ours.re, host.re) || !agrees(ours.im, host.im) {
                faults.push(std::format!("{name}({z:?}) = {ours:?}, not {host:?}"));
            }
        }
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults.join("\n")
    );
}

#[track_caller]
fn assert_close(ours: Complex, host: Complex, ulps: f64, operands: (Complex, Complex)) {
    let scale = if host.abs().is_finite() {
        host.abs()
    } else {
        0.0
    };
    let is_close = agrees(ours.re, host.re, scale, ulps) && agrees(ours.im, host.im, scale, ulps);
    assert!(is_close, "{operands:?}: {ours:?}, not {host:?}");
}

#[test]
fn products_and_quotients_recover_infinities_and_zeros() {
    let edges = pairs_of(&[0.0, 0.75, 3.0, f64::INFINITY, f64::NAN]);
    let all_pairs = edges
        .iter()
        .flat_map(|&z| edges.iter().map(move |&w| (z, w)));
    for (z, w) in all_pairs.chain(random_numbers(2000).zip(random_numbers(2001).skip(1))) {
        assert_close(z.mul(w), __muldc3(z.re, z.im, w.re, w.im), 2.0, (z, w));
        let (ours, host) = (z.div(w), __divdc3(z.re, z.im, w.re, w.im));
        match host.is_infinite() {
            true => assert!(ours.is_infinite(), "{z:?} / {w:?}"),
            false => assert_close(ours, host, 4.0, (z, w)),
        }
    }
}

#[test]
fn a_quotient_of_extreme_numbers_neither_overflows_nor_underflows() {
    for size in [f64::MAX, 1e200, 1e-200, 5e-324] {
        let quotient = complex(size, size).div(complex(size, -size));
        assert_eq!((quotient.re, quotient.im), (0.0, 1.0));
    }
}

#[test]
fn powers_agree() {
    let small = random_numbers(2001)
        .skip(1)
        .map(|w| w.map(|part| part % 2.0));
    for (z, w) in random_numbers(2000)
        .zip(small)
        .chain([(complex(0.0, 0.0), complex(2.0, 0.0))])
    {
        assert_close(z.pow(w), cpow(z, w), 64.0, (z, w));
    }
}
