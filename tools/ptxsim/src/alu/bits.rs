//! Moves, logic, shifts and bit fields.

use super::Operation;
use crate::opcode::{Decoded, Opcode};
use crate::types::{Kind, Type, low_bits};

const U32: Type = Type::U32;

pub fn operation(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    let name = opcode.name;
    let ty = opcode.ty(|ty| match name {
        "mov" => ty.bits <= 64,
        _ if ty.is_float() || ty.packed => false,
        "and" | "or" | "xor" | "not" => {
            ty.kind == Kind::Predicate || matches!(ty.bits, 16 | 32 | 64)
        }
        "cnot" | "shl" | "shr" => matches!(ty.bits, 16 | 32 | 64),
        "popc" | "clz" | "brev" | "bfind" | "bfe" | "bfi" => matches!(ty.bits, 32 | 64),
        _ => ty.bits == 32,
    })?;
    let mask = ty.mask();
    Ok(match name {
        "cnot" => Operation::scalar(ty, &[ty], move |[a, ..]| u64::from(a & mask == 0)),
        "popc" => Operation::scalar(U32, &[ty], move |[a, ..]| (a & mask).count_ones().into()),
        "clz" => Operation::scalar(U32, &[ty], move |[a, ..]| {
            ((a & mask).leading_zeros() + ty.bits - 64).into()
        }),
        "bfind" => find_leading_bit(ty, opcode.flag("shiftamt")),
        "fns" => Operation::scalar(ty, &[ty; 3], |[a, b, c, _]| {
            find_nth_bit(a as u32, b as u32, c as i32).into()
        }),
        "bmsk" => {
            let limit = count_limit(opcode)?;
            Operation::scalar(ty, &[ty; 2], move |[a, b, ..]| {
                low_bits(limit(b)) << limit(a)
            })
        }
        _ => rearrangement(opcode, ty)?.moving_bits(),
    })
}

fn rearrangement(opcode: &mut Opcode<'_>, ty: Type) -> Decoded<Operation> {
    let extend = ty.extender();
    Ok(match opcode.name {
        "mov" => Operation::vector(ty, &[ty], |[a, ..]| a),
        "not" => Operation::vector(ty, &[ty], |[a, ..]| !a),
        "and" => Operation::vector(ty, &[ty; 2], |[a, b, ..]| a & b),
        "or" => Operation::vector(ty, &[ty; 2], |[a, b, ..]| a | b),
        "xor" => Operation::vector(ty, &[ty; 2], |[a, b, ..]| a ^ b),
        "lop3" => Operation::scalar(ty, &[ty; 4], |[a, b, c, table]| {
            let literal = |value: u64, wanted: u32| if wanted == 0 { !value } else { value };
            let minterm =
                |row: u32| literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1);
            (0..8)
                .filter(|row| table >> row & 1 != 0)
                .fold(0, |result, row| result | minterm(row))
        }),
        "shl" => Operation::vector(ty, &[ty, U32], |[a, b, ..]| a.unbounded_shl(b as u32)),
        "shr" if ty.is_signed() => Operation::vector(ty, &[ty, U32], move |[a, b, ..]| {
            (extend(a) as i64).unbounded_shr(b as u32) as u64
        }),
        "shr" => Operation::vector(ty, &[ty, U32], move |[a, b, ..]| {
            extend(a).unbounded_shr(b as u32)
        }),
        "shf" => {
            let (is_left, limit) = (opcode.require(&["l", "r"])? == "l", count_limit(opcode)?);
            Operation::scalar(ty, &[ty; 3], move |[a, b, c, _]| {
                join(a, b) >> if is_left { 32 - limit(c) } else { limit(c) }
            })
        }
        "brev" => Operation::scalar(ty, &[ty], move |[a, ..]| a.reverse_bits() >> (64 - ty.bits)),
        "bfe" => Operation::scalar(ty, &[ty, U32, U32], move |[a, start, length, _]| {
            let field = (ty.integer(a) >> (start as u8).min(64)) as u64;
            Type::new(ty.kind, (length as u8).into()).extender()(field)
        }),
        "bfi" => Operation::scalar(ty, &[ty, ty, U32, U32], |[a, b, start, length]| {
            let start = u32::from(start as u8);
            let field = low_bits((length as u8).into()).unbounded_shl(start);
            b & !field | a.unbounded_shl(start) & field
        }),
        "szext" => {
            let limit = count_limit(opcode)?;
            Operation::scalar(ty, &[ty, U32], move |[a, b, ..]| {
                Type::new(ty.kind, limit(b)).extender()(a)
            })
        }
        "prmt" => permute(opcode, ty),
        _ => return opcode.unsupported(),
    })
}

fn join(low: u64, high: u64) -> u64 {
    high << 32 | low & U32.mask()
}

/// Brings a count of bits into `0..=32`, as `.clamp` or `.wrap` says.
fn count_limit(opcode: &mut Opcode<'_>) -> Decoded<impl Fn(u64) -> u32 + use<>> {
    let clamps = opcode.require(&["clamp", "wrap"])? == "clamp";
    Ok(move |count: u64| {
        if clamps {
            (count as u32).min(32)
        } else {
            count as u32 % 32
        }
    })
}

fn find_leading_bit(ty: Type, as_shift: bool) -> Operation {
    Operation::scalar(U32, &[ty], move |[a, ..]| {
        let value = ty.integer(a);
        match (if value < 0 { !value } else { value }).checked_ilog2() {
            Some(position) if as_shift => (ty.bits - 1 - position).into(),
            Some(position) => position.into(),
            None => u64::MAX,
        }
    })
}

fn find_nth_bit(mask: u32, base: u32, offset: i32) -> u32 {
    let set = (0..32).filter(|position| mask >> position & 1 != 0);
    let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
    let found = match offset {
        _ if base >= 32 => None,
        0 => set.into_iter().find(|&position| position == base),
        1.. => set.filter(|&position| position >= base).nth(skipped),
        _ => set.filter(|&position| position <= base).nth_back(skipped),
    };
    found.unwrap_or(u32::MAX)
}

fn permute(opcode: &mut Opcode<'_>, ty: Type) -> Operation {
    // Each named mode is a choice among four selectors of the general form.
    let selectors: Option<[u64; 4]> = opcode.take(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    Operation::scalar(ty, &[ty; 3], move |[a, b, c, _]| {
        let selector = selectors.map_or(c, |table| table[c as usize % 4]);
        let bytes = join(a, b).to_le_bytes();
        let pick = |nibble: u64| match bytes[nibble as usize % 8] {
            byte if nibble & 8 != 0 => (byte as i8 >> 7) as u8,
            byte => byte,
        };
        u32::from_le_bytes([0, 4, 8, 12].map(|shift| pick(selector >> shift))).into()
    })
}
