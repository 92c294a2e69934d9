//! Registers and constants.

use half::f16;

use crate::alu::{Float, Type, Value};
use crate::chip::{LDS_APERTURE, STACK_APERTURE};

// The special scalar registers have their numbers from the encoding.
const FLAT_SCRATCH: u16 = 102;
pub const VCC: u16 = 106;
pub const M0: u16 = 124;
pub const EXEC: u16 = 126;
/// The condition code is kept as one more pair, so that it is read and written like a mask.
pub const SCC: u16 = 128;
pub const SCALARS: usize = 130;
/// The number that `a0` has among the vector registers.
pub const FIRST_ACCUMULATOR: u16 = 256;

/// Consecutive registers of 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub first: u16,
    pub count: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Scalar(Registers),
    Vector(Registers),
    Constant(u64),
    /// For each lane, the mask of the lanes before it.
    LanesBelow,
}

impl Operand {
    pub fn pair(first: u16) -> Self {
        Self::Scalar(Registers { first, count: 2 })
    }

    /// Reads `word`, which has no modifier around it. A constant gets the bits that it has as a `ty`.
    pub fn parse(word: &str, ty: Type) -> Option<Self> {
        match word {
            "off" => Some(Self::Constant(0)),
            "src_shared_base" => Some(Self::Constant(LDS_APERTURE)),
            "src_private_base" => Some(Self::Constant(STACK_APERTURE)),
            _ => register(word).or_else(|| constant(word, ty).map(Self::Constant)),
        }
    }
}

fn register(word: &str) -> Option<Operand> {
    let pairs = [("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH)];
    let scalar = |first, count| Some(Operand::Scalar(Registers { first, count }));
    for (name, first) in pairs {
        match word.strip_prefix(name) {
            Some("") => return scalar(first, 2),
            Some("_lo") => return scalar(first, 1),
            Some("_hi") => return scalar(first + 1, 1),
            _ => {}
        }
    }
    match word {
        "m0" => return scalar(M0, 1),
        "src_scc" => return scalar(SCC, 1),
        _ => {}
    }
    let (file, numbers) = word.split_at_checked(1)?;
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last) = (first.parse::<u8>().ok()?, last.parse::<u8>().ok()?);
    let (first, count) = (u16::from(first), u16::from(last.checked_sub(first)?) + 1);
    match file {
        "s" if first + count <= FLAT_SCRATCH => scalar(first, count),
        "v" => Some(Operand::Vector(Registers { first, count })),
        "a" => Some(Operand::Vector(Registers {
            first: FIRST_ACCUMULATOR + first,
            count,
        })),
        _ => None,
    }
}

/// A whole number in decimal or hexadecimal.
pub fn integer(word: &str) -> Option<i64> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |rest| (-1, rest));
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    Some(magnitude.ok()?.cast_signed().wrapping_mul(sign))
}

/// LLVM prints the constants that the encoding has built in as decimals, and a literal in hexadecimal.
fn constant(word: &str, ty: Type) -> Option<u64> {
    let literal = word
        .strip_prefix("lit(")
        .and_then(|rest| rest.strip_suffix(')'));
    if let Some(literal) = literal.or(word.starts_with("0x").then_some(word)) {
        let value = integer(literal)?.cast_unsigned();
        return Some(match (ty, u32::try_from(value)) {
            (Type::Float(64), Ok(_)) => value << 32,
            (Type::Signed(64), Ok(low)) => i64::from(low.cast_signed()).cast_unsigned(),
            _ => value,
        });
    }
    if !word.contains('.') {
        return integer(word).map(i64::cast_unsigned);
    }
    let value: f64 = word.parse().ok()?;
    Some(match ty {
        Type::Float(16) => f16::narrow(value).to_lane(),
        _ if ty.bits() == 64 => value.to_lane(),
        _ => (value as f32).to_lane(),
    })
}
