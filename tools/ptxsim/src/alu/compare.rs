//! Comparisons and selections.

use super::Operation;
use super::float::{Treatment, single};
use super::soft::{Format, Rounding};
use crate::opcode::{Decoded, Opcode};
use crate::types::Type;

const PRED: Type = Type::PRED;

// A comparison is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

fn comparison(name: &str, ty: Type) -> Option<u64> {
    let ordered = |name: &str| match name {
        "eq" => Some(EQUAL),
        "ne" => Some(LESS | GREATER),
        "lt" | "lo" => Some(LESS),
        "le" | "ls" => Some(LESS | EQUAL),
        "gt" | "hi" => Some(GREATER),
        "ge" | "hs" => Some(GREATER | EQUAL),
        _ => None,
    };
    ordered(name).or_else(|| match name {
        _ if !ty.is_float() => None,
        "num" => Some(LESS | EQUAL | GREATER),
        "nan" => Some(UNORDERED),
        _ => Some(ordered(name.strip_suffix('u')?)? | UNORDERED),
    })
}

#[inline(always)]
fn holds<T: PartialOrd>(outcomes: u64, a: T, b: T) -> u64 {
    let (less, equal, greater) = (u64::from(a < b), u64::from(a == b), u64::from(a > b));
    let unordered = !(less | equal | greater);
    (less & outcomes | equal & outcomes >> 1 | greater & outcomes >> 2 | unordered & outcomes >> 3)
        & 1
}

/// Maps integers of type `ty` to `i64` in the same order.
pub fn rank(ty: Type) -> impl Fn(u64) -> i64 + Copy + Send + Sync + 'static {
    let (shift, bias) = (64 - ty.bits, if ty.is_signed() { 0 } else { i64::MIN });
    move |value| (value << shift) as i64 ^ bias
}

/// The modifiers that `set` and `setp` share.
#[derive(Clone, Copy)]
struct Test {
    ty: Type,
    outcomes: u64,
    flush: bool,
    /// How the outcome joins a third, predicate operand.
    logic: Option<fn(u64, u64) -> u64>,
}

impl Test {
    fn parse(opcode: &mut Opcode<'_>) -> Decoded<Self> {
        let ty =
            opcode.ty(|ty| matches!(ty.bits, 16 | 32 | 64) && (!ty.packed || ty.is_float()))?;
        let Some(outcomes) = opcode.take(|name| comparison(name, ty)) else {
            return opcode.unsupported();
        };
        let logic = opcode
            .one_of(&["and", "or", "xor"])
            .map(|name| -> fn(u64, u64) -> u64 {
                match name {
                    "and" => |a, b| a & b,
                    "or" => |a, b| a | b,
                    _ => |a, b| a ^ b,
                }
            });
        Ok(Self {
            ty,
            outcomes,
            flush: ty.is_float() && opcode.flag("ftz"),
            logic,
        })
    }

    fn inputs(self) -> Vec<Type> {
        [self.ty, self.ty]
            .into_iter()
            .chain(self.logic.map(|_| PRED))
            .collect()
    }

    /// Tests the lower or the upper half of a packed type; a scalar has only half 0.
    fn evaluate(self, [a, b, c, _]: [u64; 4], half: u32) -> bool {
        let element = self.ty.element();
        let (a, b) = (a >> (half * element.bits), b >> (half * element.bits));
        let outcome = if element.is_float() {
            let treatment = Treatment {
                flush: self.flush,
                ..Treatment::plain(Format::of(element))
            };
            holds(self.outcomes, treatment.read(a), treatment.read(b))
        } else {
            holds(self.outcomes, element.integer(a), element.integer(b))
        };
        self.logic.map_or(outcome, |logic| logic(outcome, c)) & 1 != 0
    }

    fn predicate(self, half: u32) -> Operation {
        let Self { ty, outcomes, .. } = self;
        let inputs = &self.inputs();
        match ty {
            _ if self.logic.is_some()
                || self.flush
                || ty.is_float() && (ty.packed || ty.bits == 16) =>
            {
                Operation::scalar(PRED, inputs, move |values| {
                    self.evaluate(values, half).into()
                })
            }
            Type::F32 => Operation::vector(PRED, inputs, move |[a, b, ..]| {
                holds(outcomes, single(a), single(b))
            }),
            Type::F64 => Operation::vector(PRED, inputs, move |[a, b, ..]| {
                holds(outcomes, f64::from_bits(a), f64::from_bits(b))
            }),
            _ => {
                let rank = rank(ty);
                Operation::vector(PRED, inputs, move |[a, b, ..]| {
                    holds(outcomes, rank(a), rank(b))
                })
            }
        }
    }
}

/// What `setp` writes to its second destination.
pub fn complement(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    let test = Test::parse(opcode)?;
    Ok(if test.ty.packed {
        test.predicate(1)
    } else {
        Test {
            outcomes: !test.outcomes,
            ..test
        }
        .predicate(0)
    })
}

pub fn operation(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    if opcode.name == "setp" {
        return Ok(Test::parse(opcode)?.predicate(0));
    }
    let ty = opcode.ty(|ty| matches!(ty.bits, 16 | 32 | 64))?;
    Ok(match opcode.name {
        "selp" => Operation::vector(
            ty,
            &[ty, ty, PRED],
            |[a, b, c, _]| if c & 1 != 0 { a } else { b },
        )
        .moving_bits(),
        "slct" => {
            let by = opcode.ty(|ty| ty == Type::S32 || ty == Type::F32)?;
            let test = Test {
                ty: by,
                outcomes: GREATER | EQUAL,
                flush: by.is_float() && opcode.flag("ftz"),
                logic: None,
            };
            Operation::scalar(ty, &[ty, ty, by], move |[a, b, c, _]| {
                if test.evaluate([c, 0, 0, 0], 0) { a } else { b }
            })
            .moving_bits()
        }
        "set" => {
            let test = Test::parse(opcode)?;
            let halves = if test.ty.packed { 2 } else { 1 };
            let width = ty.bits / halves;
            let truth = if ty.is_float() {
                Format::of(ty).encode(1.0, Rounding::NearestEven)
            } else {
                crate::types::low_bits(width)
            };
            Operation::scalar(ty, &test.inputs(), move |values| {
                let true_halves = (0..halves).filter(|&half| test.evaluate(values, half));
                true_halves.fold(0, |result, half| result | truth << (half * width))
            })
        }
        _ if ty == Type::F32 || ty == Type::F64 => classify(opcode, ty)?,
        _ => return opcode.unsupported(),
    })
}

fn classify(opcode: &mut Opcode<'_>, ty: Type) -> Decoded<Operation> {
    let format = Format::of(ty);
    let (infinity, least_normal) = (format.infinity(), 1 << format.infinity().trailing_zeros());
    let class = opcode.require(&[
        "finite",
        "infinite",
        "number",
        "notanumber",
        "normal",
        "subnormal",
    ])?;
    let magnitudes = match class {
        "finite" => 0..infinity,
        "infinite" => infinity..infinity + 1,
        "number" => 0..infinity + 1,
        "notanumber" => infinity + 1..u64::MAX,
        "normal" => least_normal..infinity,
        _ => 1..least_normal,
    };
    // The ISA counts both zeros as normal.
    let takes_zero = class == "normal";
    Ok(Operation::scalar(PRED, &[ty], move |[a, ..]| {
        let magnitude = a & (format.sign() - 1);
        u64::from(magnitudes.contains(&magnitude) || takes_zero && magnitude == 0)
    }))
}
