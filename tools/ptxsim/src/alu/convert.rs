//! `cvt`. An integer result is extended to 64 bits, since its register may be wider than its type.

use super::Operation;
use super::float::{Treatment, single, single_bits};
use super::soft::{Format, Rounding};
use crate::opcode::{Decoded, Opcode};
use crate::types::{Kind, Type};

fn is_number(ty: Type) -> bool {
    !matches!(ty.kind, Kind::Bits | Kind::Predicate)
}

pub fn convert(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    if opcode.flag("tf32") {
        return to_tensor_float(opcode);
    }
    let to = opcode.ty(|ty| is_number(ty) && (!ty.packed || ty.is_float() && ty.bits == 32))?;
    let from = opcode.ty(|ty| is_number(ty) && !ty.packed)?;
    let saturate = opcode.flag("sat");
    match (to.is_float(), from.is_float()) {
        (false, false) if saturate => Ok(Operation::scalar(to, &[from], move |[a, ..]| {
            to.saturate(from.integer(a))
        })),
        (false, false) => {
            let (read, write) = (from.extender(), to.extender());
            Ok(Operation::vector(to, &[from], move |[a, ..]| write(read(a))).moving_bits())
        }
        (false, true) => to_integer(opcode, to, from),
        (true, false) => from_integer(opcode, to, from, saturate),
        (true, true) => between_floats(opcode, to, from, saturate),
    }
}

fn integral_rounding(opcode: &mut Opcode<'_>) -> Option<Rounding> {
    opcode.take(|name| Rounding::parse(name.strip_suffix('i')?))
}

/// `.ftz` applies only to the single-precision side of a conversion.
fn treatment(ty: Type, flush: bool) -> Treatment {
    Treatment {
        flush: flush && ty == Type::F32,
        ..Treatment::plain(Format::of(ty))
    }
}

fn to_integer(opcode: &mut Opcode<'_>, to: Type, from: Type) -> Decoded<Operation> {
    let Some(rounding) = integral_rounding(opcode) else {
        return opcode.unsupported();
    };
    let source = treatment(from, opcode.flag("ftz"));
    let of_nan = if from.bits == 64 || to.bits == 64 {
        to.extender()(1 << (to.bits - 1))
    } else {
        0
    };
    Ok(Operation::scalar(
        to,
        &[from],
        move |[a, ..]| match source.read(a) {
            value if value.is_nan() => of_nan,
            value => to.saturate(rounding.to_integral(value) as i128),
        },
    ))
}

fn from_integer(
    opcode: &mut Opcode<'_>,
    to: Type,
    from: Type,
    saturate: bool,
) -> Decoded<Operation> {
    let Some(rounding) = opcode.take(Rounding::parse).filter(|_| !to.packed) else {
        return opcode.unsupported();
    };
    let result = Treatment {
        saturate,
        ..treatment(to, opcode.flag("ftz"))
    };
    let extend = from.extender();
    let is_native = rounding == Rounding::NearestEven && !saturate && from != Type::U64;
    Ok(match to {
        Type::F32 if is_native => Operation::vector(to, &[from], move |[a, ..]| {
            single_bits(extend(a) as i64 as f32)
        }),
        Type::F64 if is_native => Operation::vector(to, &[from], move |[a, ..]| {
            (extend(a) as i64 as f64).to_bits()
        }),
        _ => Operation::scalar(to, &[from], move |[a, ..]| {
            result.finish(result.format.encode_integer(from.integer(a), rounding))
        }),
    })
}

/// Replaces an infinity by the greatest finite value of its sign.
fn finite(format: Format, bits: u64) -> u64 {
    bits - u64::from(bits & !format.sign() == format.infinity())
}

fn between_floats(
    opcode: &mut Opcode<'_>,
    to: Type,
    from: Type,
    saturate: bool,
) -> Decoded<Operation> {
    let flush = opcode.flag("ftz");
    let integral = integral_rounding(opcode);
    let rounding = opcode
        .take(Rounding::parse)
        .unwrap_or(Rounding::NearestEven);
    let is_half = to.element().bits == 16;
    let (relu, stays_finite) = (
        is_half && opcode.flag("relu"),
        is_half && opcode.flag("satfinite"),
    );
    if (to, from) == (Type::F64, Type::F32) && !flush && !saturate && integral.is_none() {
        return Ok(Operation::vector(to, &[from], |[a, ..]| {
            f64::from(single(a)).to_bits()
        }));
    }
    let (source, result) = (
        treatment(from, flush),
        Treatment {
            saturate,
            relu,
            ..treatment(to, flush)
        },
    );
    let convert = move |bits| {
        let value = source.read(bits);
        let bits = result.format.encode(
            integral.map_or(value, |mode| mode.to_integral(value)),
            rounding,
        );
        result.finish(if stays_finite {
            finite(result.format, bits)
        } else {
            bits
        })
    };
    Ok(if to.packed {
        Operation::scalar(to, &[from; 2], move |[a, b, ..]| {
            convert(a) << 16 | convert(b)
        })
    } else {
        Operation::scalar(to, &[from], move |[a, ..]| convert(a))
    })
}

fn to_tensor_float(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    let from = opcode.ty(|ty| ty == Type::F32)?;
    let rounding =
        Rounding::parse(opcode.require(&["rna", "rn", "rz"])?).unwrap_or(Rounding::NearestAway);
    let result = Treatment {
        relu: opcode.flag("relu"),
        ..Treatment::plain(Format::TENSOR)
    };
    let stays_finite = opcode.flag("satfinite");
    Ok(Operation::scalar(Type::U32, &[from], move |[a, ..]| {
        let bits = result.finish(result.format.encode(single(a).into(), rounding));
        (if stays_finite {
            finite(result.format, bits)
        } else {
            bits
        }) << 13
    }))
}
