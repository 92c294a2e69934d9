//! Integer arithmetic.

use super::Operation;
use crate::opcode::{Decoded, Opcode};
use crate::types::{Kind, Type};

const NAMES: [&str; 15] = [
    "add", "sub", "mul", "mad", "mul24", "mad24", "div", "rem", "min", "max", "abs", "neg", "sad",
    "dp4a", "dp2a",
];

fn is_arithmetic(ty: Type) -> bool {
    matches!(ty.kind, Kind::Signed | Kind::Unsigned) && ty.bits >= 16
}

pub fn operation(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    let name = opcode.name;
    if !NAMES.contains(&name) {
        return opcode.unsupported();
    }
    let ty = opcode
        .ty(|ty| is_arithmetic(ty) && (!ty.packed || matches!(name, "add" | "min" | "max")))?;
    let (extend, value) = (ty.extender(), move |bits| ty.element().integer(bits));
    Ok(match name {
        "add" if ty.packed => Operation::elementwise(ty, 2, |[a, b, ..]| a.wrapping_add(b)),
        "add" | "sub" if ty == Type::S32 && opcode.flag("sat") => {
            let sign = if name == "add" { 1 } else { -1 };
            Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| {
                ty.saturate(value(a) + sign * value(b))
            })
        }
        "add" => Operation::vector(ty, &[ty; 2], |[a, b, ..]| a.wrapping_add(b)).carrying_upward(),
        "sub" => Operation::vector(ty, &[ty; 2], |[a, b, ..]| a.wrapping_sub(b)).carrying_upward(),
        "mul" | "mad" => multiply(opcode, ty)?,
        "mul24" | "mad24" if ty.bits == 32 => multiply_24(opcode, ty)?,
        // The ISA leaves division by zero unspecified.
        "div" if ty.is_signed() => {
            Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| match extend(b) as i64 {
                0 => u64::MAX,
                divisor => (extend(a) as i64).wrapping_div(divisor) as u64,
            })
        }
        "rem" if ty.is_signed() => {
            Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| match extend(b) as i64 {
                0 => u64::MAX,
                divisor => (extend(a) as i64).wrapping_rem(divisor) as u64,
            })
        }
        "div" => Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| {
            extend(a).checked_div(extend(b)).unwrap_or(u64::MAX)
        }),
        "rem" => Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| {
            extend(a).checked_rem(extend(b)).unwrap_or(u64::MAX)
        }),
        "min" | "max" => extremum(opcode, ty),
        "abs" if ty.is_signed() => {
            Operation::scalar(ty, &[ty], move |[a, ..]| (extend(a) as i64).unsigned_abs())
        }
        "neg" if ty.is_signed() => {
            Operation::vector(ty, &[ty], |[a, ..]| a.wrapping_neg()).carrying_upward()
        }
        "sad" => Operation::scalar(ty, &[ty; 3], move |[a, b, c, _]| {
            c.wrapping_add(value(a).abs_diff(value(b)) as u64)
        }),
        "dp4a" | "dp2a" if ty.bits == 32 => dot_product(opcode, ty)?,
        _ => return opcode.unsupported(),
    })
}

fn extremum(opcode: &mut Opcode<'_>, ty: Type) -> Operation {
    let is_min = opcode.name == "min";
    let relu = ty.is_signed() && ty.bits == 32 && opcode.flag("relu");
    if relu || ty.packed {
        let (element, floor) = (ty.element(), if relu { 0 } else { i128::MIN });
        return Operation::elementwise(ty, 2, move |[a, b, ..]| {
            let (a, b) = (element.integer(a), element.integer(b));
            (if is_min { a.min(b) } else { a.max(b) }).max(floor) as u64
        });
    }
    let rank = super::compare::rank(ty);
    Operation::vector(ty, &[ty; 2], move |[a, b, ..]| {
        if (rank(a) < rank(b)) == is_min { a } else { b }
    })
}

fn high_product(ty: Type, a: u64, b: u64) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> ty.bits) as u64
}

fn multiply(opcode: &mut Opcode<'_>, ty: Type) -> Decoded<Operation> {
    let adds = opcode.name == "mad";
    let part = opcode.require(&["lo", "hi", "wide"])?;
    let result = if part == "wide" {
        Type::new(ty.kind, ty.bits * 2)
    } else {
        ty
    };
    let inputs = &[ty, ty, result][..if adds { 3 } else { 2 }];
    let (extend, addend) = (ty.extender(), if adds { u64::MAX } else { 0 });
    Ok(match part {
        "hi" if adds && ty == Type::S32 && opcode.flag("sat") => {
            Operation::scalar(ty, inputs, move |[a, b, c, _]| {
                ty.saturate(ty.integer(high_product(ty, a, b)) + ty.integer(c))
            })
        }
        "hi" => Operation::scalar(ty, inputs, move |[a, b, c, _]| {
            high_product(ty, a, b).wrapping_add(c & addend)
        }),
        _ if result.bits > 64 => return opcode.unsupported(),
        _ => Operation::vector(result, inputs, move |[a, b, c, _]| {
            extend(a).wrapping_mul(extend(b)).wrapping_add(c & addend)
        })
        .carrying_upward(),
    })
}

fn multiply_24(opcode: &mut Opcode<'_>, ty: Type) -> Decoded<Operation> {
    let adds = opcode.name == "mad24";
    let shift = if opcode.require(&["lo", "hi"])? == "hi" {
        16
    } else {
        0
    };
    let saturates = adds && shift != 0 && ty.is_signed() && opcode.flag("sat");
    let narrow = Type::new(ty.kind, 24);
    Ok(Operation::scalar(
        ty,
        &[ty; 3][..if adds { 3 } else { 2 }],
        move |[a, b, c, _]| {
            let product = (narrow.integer(a) * narrow.integer(b)) >> shift;
            let sum = product + if adds { ty.integer(c) } else { 0 };
            if saturates {
                ty.saturate(sum)
            } else {
                sum as u64
            }
        },
    ))
}

fn dot_product(opcode: &mut Opcode<'_>, left: Type) -> Decoded<Operation> {
    let right = opcode.ty(|ty| ty == Type::U32 || ty == Type::S32)?;
    let terms = if opcode.name == "dp4a" { 4 } else { 2 };
    let skipped = if terms == 2 && opcode.require(&["lo", "hi"])? == "hi" {
        2
    } else {
        0
    };
    let (of_a, of_b) = (Type::new(left.kind, 32 / terms), Type::new(right.kind, 8));
    Ok(Operation::scalar(
        Type::U32,
        &[Type::U32; 3],
        move |[a, b, c, _]| {
            let term = |i: u32| {
                of_a.integer(a >> (i * of_a.bits)) * of_b.integer(b >> ((skipped + i) * 8))
            };
            c.wrapping_add((0..terms).map(term).sum::<i128>() as u64)
        },
    ))
}

/// An instruction that reads or writes the carry flag. Both parts take the flag as last input.
pub struct Carrying {
    pub value: Operation,
    pub carry: Option<Operation>,
    pub reads_carry: bool,
}

pub fn carrying(opcode: &mut Opcode<'_>) -> Decoded<Carrying> {
    let ty = opcode.ty(|ty| is_arithmetic(ty) && ty.bits >= 32 && !ty.packed)?;
    let name = opcode.name.trim_end_matches('c');
    let part = if name == "mad" {
        Some(opcode.require(&["lo", "hi"])?)
    } else {
        None
    };
    let subtracts = name == "sub";
    let wide = move |value: u64| u128::from(value & ty.mask());
    // A borrow wraps, which also sets the bit above the result.
    let total = move |[a, b, c, d]: [u64; 4]| match part {
        Some("lo") => wide(a.wrapping_mul(b)) + wide(c) + wide(d & 1),
        Some(_) => wide(high_product(ty, a, b)) + wide(c) + wide(d & 1),
        None if subtracts => wide(a).wrapping_sub(wide(b) + wide(c & 1)),
        None => wide(a) + wide(b) + wide(c & 1),
    };
    let inputs = &[ty, ty, ty, Type::PRED][usize::from(part.is_none())..];
    Ok(Carrying {
        value: Operation::scalar(ty, inputs, move |values| total(values) as u64),
        carry: opcode.flag("cc").then(|| {
            Operation::scalar(Type::PRED, inputs, move |values| {
                (total(values) >> ty.bits) as u64
            })
        }),
        reads_carry: name != opcode.name,
    })
}
