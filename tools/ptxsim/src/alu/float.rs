//! Floating-point arithmetic. Approximate instructions return the nearest value.

use super::soft::{Format, Rounding};
use super::{Combine, Operation};
use crate::opcode::{Decoded, Opcode};
use crate::types::Type;

const NEAREST: Rounding = Rounding::NearestEven;

/// What happens to operands on the way in and to results on the way out.
#[derive(Clone, Copy, PartialEq)]
pub struct Treatment {
    pub format: Format,
    pub flush: bool,
    pub saturate: bool,
    pub relu: bool,
}

impl Treatment {
    pub fn plain(format: Format) -> Self {
        Self {
            format,
            flush: false,
            saturate: false,
            relu: false,
        }
    }

    fn flushed(self, bits: u64) -> u64 {
        if self.flush {
            self.format.flush(bits)
        } else {
            bits
        }
    }

    pub fn read(self, bits: u64) -> f64 {
        self.format.decode(self.flushed(bits))
    }

    pub fn finish(self, bits: u64) -> u64 {
        if self.saturate || self.relu {
            let value = self.read(bits);
            if value <= 0.0 || self.saturate && value.is_nan() {
                return 0;
            } else if self.saturate && value > 1.0 {
                return self.format.encode(1.0, NEAREST);
            }
        }
        self.flushed(bits)
    }

    fn write(self, value: f64) -> u64 {
        self.finish(self.format.encode(value, NEAREST))
    }
}

#[inline]
pub fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline]
pub fn single_bits(value: f32) -> u64 {
    if value.is_nan() {
        0x7fff_ffff
    } else {
        value.to_bits().into()
    }
}

pub fn operation(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    let name = opcode.name;
    let ty = opcode.ty(Type::is_float)?;
    let format = Format::of(ty);
    let treatment = Treatment {
        flush: opcode.flag("ftz"),
        ..Treatment::plain(format)
    };
    let sign = format.sign();
    Ok(match name {
        "add" | "sub" | "mul" | "fma" | "mad" => {
            let saturate = ty != Type::F64 && opcode.flag("sat");
            let relu = name == "fma" && ty.element().bits == 16 && opcode.flag("relu");
            let rounding = opcode.take(Rounding::parse).unwrap_or(NEAREST);
            rounded(
                name,
                ty,
                Treatment {
                    saturate,
                    relu,
                    ..treatment
                },
                rounding,
            )
        }
        "div" | "rcp" | "sqrt" if ty == Type::F32 || ty == Type::F64 => match opcode
            .take(Rounding::parse)
        {
            Some(rounding) => rounded(name, ty, treatment, rounding),
            None if name == "div" && opcode.flag("full") => rounded(name, ty, treatment, NEAREST),
            None => approximate(opcode, ty, treatment)?,
        },
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => approximate(opcode, ty, treatment)?,
        "abs" => Operation::elementwise(ty, 1, move |[a, ..]| treatment.flushed(a) & !sign),
        "neg" => Operation::elementwise(ty, 1, move |[a, ..]| treatment.flushed(a) ^ sign),
        "copysign" => Operation::elementwise(ty, 2, move |[a, b, ..]| a & sign | b & !sign),
        "min" | "max" => {
            let keeps_nan = opcode.flag("NaN");
            let by_magnitude = opcode.flag("xorsign") && opcode.require(&["abs"]).map(|_| true)?;
            let pick = extremum(treatment, name == "min", keeps_nan);
            Operation::elementwise(ty, 2, move |[a, b, ..]| {
                if !by_magnitude {
                    return pick(a, b);
                }
                let magnitude = pick(a & !sign, b & !sign);
                if format.decode(magnitude).is_nan() {
                    magnitude
                } else {
                    magnitude | (a ^ b) & sign
                }
            })
        }
        _ => return opcode.unsupported(),
    })
}

/// The operations that IEEE 754 defines, through the host's own where it rounds the same way.
fn rounded(name: &str, ty: Type, treatment: Treatment, rounding: Rounding) -> Operation {
    let arity = match name {
        "rcp" | "sqrt" => 1,
        "fma" | "mad" => 3,
        _ => 2,
    };
    macro_rules! native {
        ($read:expr, $write:expr) => {{
            let inputs = &[ty; 3][..arity];
            match name {
                "add" => Operation::vector(ty, inputs, |[a, b, ..]| $write($read(a) + $read(b))),
                "sub" => Operation::vector(ty, inputs, |[a, b, ..]| $write($read(a) - $read(b))),
                "mul" => Operation::vector(ty, inputs, |[a, b, ..]| $write($read(a) * $read(b))),
                "div" => Operation::vector(ty, inputs, |[a, b, ..]| $write($read(a) / $read(b))),
                "rcp" => Operation::scalar(ty, inputs, |[a, ..]| $write($read(a).recip())),
                "sqrt" => Operation::scalar(ty, inputs, |[a, ..]| $write($read(a).sqrt())),
                _ => Operation::vector(ty, inputs, |[a, b, c, _]| {
                    $write($read(a).mul_add($read(b), $read(c)))
                }),
            }
        }};
    }
    if rounding == NEAREST && treatment == Treatment::plain(treatment.format) {
        match ty {
            Type::F32 => return native!(single, single_bits),
            Type::F64 => return native!(f64::from_bits, f64::to_bits),
            _ => {}
        }
    }
    let exact: fn(Format, [f64; 3], Rounding) -> u64 = match name {
        "add" => |format, [a, b, _], rounding| format.fma(a, 1.0, b, rounding),
        "sub" => |format, [a, b, _], rounding| format.fma(b, -1.0, a, rounding),
        "mul" => |format, [a, b, _], rounding| format.multiply(a, b, rounding),
        "div" => |format, [a, b, _], rounding| format.divide(a, b, rounding),
        "rcp" => |format, [a, ..], rounding| format.divide(1.0, a, rounding),
        "sqrt" => |format, [a, ..], rounding| format.square_root(a, rounding),
        _ => |format, [a, b, c], rounding| format.fma(a, b, c, rounding),
    };
    Operation::elementwise(ty, arity, move |[a, b, c, _]| {
        treatment.finish(exact(
            treatment.format,
            [a, b, c].map(|bits| treatment.read(bits)),
            rounding,
        ))
    })
}

fn approximate(opcode: &mut Opcode<'_>, ty: Type, treatment: Treatment) -> Decoded<Operation> {
    opcode.require(&["approx"])?;
    let function: fn(f64) -> f64 = match opcode.name {
        "rcp" => f64::recip,
        "rsqrt" => |a| a.sqrt().recip(),
        _ if ty == Type::F64 => return opcode.unsupported(),
        "div" => {
            return Ok(Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| {
                // It multiplies by the reciprocal, which is zero where that would be subnormal.
                let (a, b) = (treatment.read(a), treatment.read(b));
                treatment.write(if b.abs() > 2f64.powi(126) {
                    a * 0f64.copysign(b)
                } else {
                    a / b
                })
            }));
        }
        "sqrt" => f64::sqrt,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "lg2" => f64::log2,
        "ex2" => f64::exp2,
        _ => f64::tanh,
    };
    if ty == Type::F64 && treatment.flush {
        // These two read and write only the upper word.
        const UPPER: u64 = !0 << 32;
        return Ok(Operation::scalar(ty, &[ty], move |[a, ..]| match function(
            treatment.read(a & UPPER),
        ) {
            result if result.is_nan() => Format::DOUBLE.canonical_nan() & UPPER,
            result => treatment.write(result) & UPPER,
        }));
    }
    Ok(Operation::elementwise(ty, 1, move |[a, ..]| {
        treatment.write(function(treatment.read(a)))
    }))
}

/// Minimum or maximum, with −0 below +0.
fn extremum(treatment: Treatment, is_min: bool, keeps_nan: bool) -> impl Fn(u64, u64) -> u64 {
    move |a, b| {
        let (a, b) = (treatment.read(a), treatment.read(b));
        let takes_a = match (a.is_nan(), b.is_nan()) {
            (true, _) => keeps_nan,
            (_, true) => !keeps_nan,
            _ => a.total_cmp(&b).is_lt() == is_min,
        };
        treatment.write(if takes_a { a } else { b })
    }
}

pub fn combine(name: &str, ty: Type, flush: bool) -> Combine {
    let treatment = Treatment {
        flush,
        ..Treatment::plain(Format::of(ty))
    };
    let element: Combine = match name {
        // A double has over twice the precision of the narrower formats, so rounding twice is exact.
        "add" => Box::new(move |a, b| treatment.write(treatment.read(a) + treatment.read(b))),
        _ => Box::new(extremum(treatment, name == "min", false)),
    };
    let half = ty.element();
    if ty.packed {
        Box::new(move |a, b| {
            element(a, b) & half.mask() | element(a >> half.bits, b >> half.bits) << half.bits
        })
    } else {
        element
    }
}
