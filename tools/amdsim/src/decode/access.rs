//! Loads, stores and atomics that each lane makes.

use super::text::Text;
use super::{Field, Fill, Operand, Registers, Result, WORD};
use crate::alu::Type;

/// The bits that choose how an access is cached. With one of them a load sees others' recent writes.
const COHERENCE_BITS: [&str; 4] = ["glc", "scc", "sc0", "sc1"];
const STREAMING_BITS: [&str; 2] = ["slc", "nt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    /// The address's high half says which of the others it is in.
    Flat,
    Lds,
    /// The stack as gfx942 addresses it.
    Scratch,
    /// The stack as gfx90a addresses it, through the descriptor in these registers. The scalar part of
    /// the address counts the bytes of all lanes.
    Buffer(Registers),
}

pub struct Access {
    pub space: Space,
    /// The address is the sum of these two and a piece's offset.
    pub scalar: Operand,
    pub vector: Operand,
    /// `ds_read2` and `ds_write2` have two.
    pub pieces: Vec<Piece>,
    /// The size of each piece.
    pub bytes: u64,
    pub effect: Effect,
    pub is_coherent: bool,
}

pub struct Piece {
    pub offset: i64,
    /// The first of those that are loaded or stored, or that hold an atomic's operand.
    pub register: u16,
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// A value of less than 4 bytes is extended to fill `field` of the register, whose other bits stay.
    Load {
        extension: Fill,
        field: Field,
    },
    /// Of the register's bits from `shift` up.
    Store {
        shift: u32,
    },
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub struct Atomic {
    /// The new value, from the old one, the operand and the comparand.
    pub update: fn(u64, u64, u64) -> u64,
    pub comparand: Option<u16>,
    pub result: Option<u16>,
}

pub fn decode(text: &mut Text) -> Result<Access> {
    let (family, rest) = text.mnemonic.split_once('_').unwrap_or_default();
    let (verb, suffix) = rest.split_once('_').ok_or_else(|| text.unknown())?;
    let mut access = match family {
        "ds" => local(text, verb, suffix),
        "global" | "flat" | "scratch" | "buffer" => vector_memory(text, family, verb, suffix),
        _ => Err(text.unknown()),
    }?;
    for bit in COHERENCE_BITS {
        access.is_coherent |= text.take_flag(bit);
    }
    for bit in STREAMING_BITS {
        text.take_flag(bit);
    }
    Ok(access)
}

/// The size and the effect of a load or a store whose mnemonic ends in `suffix`.
fn transfer(suffix: &str, is_load: bool) -> Option<(u64, Effect)> {
    let (size, field) = match suffix.split_once("_d16") {
        None => (suffix, Field { shift: 0, bits: 32 }),
        Some((size, "")) => (size, Field { shift: 0, bits: 16 }),
        Some((size, "_hi")) => (
            size,
            Field {
                shift: 16,
                bits: 16,
            },
        ),
        Some(_) => return None,
    };
    let (bytes, extension) = match size {
        "ubyte" | "byte" | "u8" | "b8" => (1, Fill::Zeros),
        "sbyte" | "i8" => (1, Fill::Sign),
        "ushort" | "short" | "u16" | "b16" => (2, Fill::Zeros),
        "sshort" | "i16" => (2, Fill::Sign),
        "dword" | "b32" => (4, Fill::Zeros),
        "dwordx2" | "b64" => (8, Fill::Zeros),
        "dwordx3" | "b96" => (12, Fill::Zeros),
        "dwordx4" | "b128" => (16, Fill::Zeros),
        _ => return None,
    };
    Some(match is_load {
        true => (bytes, Effect::Load { extension, field }),
        false => (bytes, Effect::Store { shift: field.shift }),
    })
}

fn vector_memory(text: &mut Text, family: &str, verb: &str, suffix: &str) -> Result<Access> {
    let (vector, data, bytes, effect);
    if verb == "atomic" && matches!(family, "global" | "flat") {
        let returns = text.take_flag("glc") | text.take_flag("sc0");
        let result = returns
            .then(|| text.vectors())
            .transpose()?
            .map(|it| it.first);
        (vector, data) = (text.operand(WORD)?, text.vectors()?);
        let name = suffix.strip_suffix("_x2").unwrap_or(suffix);
        let words = if suffix.ends_with("_x2") || suffix.ends_with("_f64") {
            2
        } else {
            1
        };
        bytes = 4 * u64::from(words);
        let update = update(name, bytes).ok_or_else(|| text.unknown())?;
        let comparand = (name == "cmpswap").then_some(data.first + words);
        effect = Effect::Atomic(Atomic {
            update,
            comparand,
            result,
        });
    } else {
        let known = matches!(verb, "load" | "store").then(|| transfer(suffix, verb == "load"));
        (bytes, effect) = known.flatten().ok_or_else(|| text.unknown())?;
        match verb == "load" || family == "buffer" {
            true => (data, vector) = (text.vectors()?, text.operand(WORD)?),
            false => (vector, data) = (text.operand(WORD)?, text.vectors()?),
        }
    }
    let space = match family {
        "global" => Space::Global,
        "flat" => Space::Flat,
        "scratch" => Space::Scratch,
        _ => {
            text.take_flag("offen");
            Space::Buffer(text.scalars()?)
        }
    };
    let scalar = match space {
        Space::Flat => Operand::Constant(0),
        _ => text.operand(Type::Unsigned(64))?,
    };
    let pieces = vec![Piece {
        offset: text.take_number("offset")?,
        register: data.first,
    }];
    Ok(Access {
        space,
        scalar,
        vector,
        pieces,
        bytes,
        effect,
        is_coherent: false,
    })
}

fn local(text: &mut Text, verb: &str, suffix: &str) -> Result<Access> {
    let form = verb.strip_prefix("read").or(verb.strip_prefix("write"));
    let Some(form) = form else {
        return local_atomic(text, verb, suffix);
    };
    let is_load = verb.starts_with("read");
    let (bytes, effect) = transfer(suffix, is_load).ok_or_else(|| text.unknown())?;
    let offsets = match form {
        "" => vec![("offset", 1)],
        "2" => vec![("offset0", bytes), ("offset1", bytes)],
        "2st64" => vec![("offset0", 64 * bytes), ("offset1", 64 * bytes)],
        _ => return Err(text.unknown()),
    };
    let loaded = is_load.then(|| text.vectors()).transpose()?;
    let vector = text.operand(WORD)?;
    let mut pieces = Vec::new();
    for (index, (name, unit)) in (0..).zip(offsets) {
        let register = match loaded {
            Some(registers) => registers.first + index * bytes as u16 / 4,
            None => text.vectors()?.first,
        };
        pieces.push(Piece {
            offset: text.take_number(name)? * unit as i64,
            register,
        });
    }
    Ok(in_lds(vector, pieces, bytes, effect))
}

fn local_atomic(text: &mut Text, verb: &str, suffix: &str) -> Result<Access> {
    let ty = suffix.strip_prefix("rtn_").unwrap_or(suffix);
    let (kind, bytes) = match ty.split_at_checked(1) {
        Some((kind, "32")) => (kind, 4),
        Some((kind, "64")) => (kind, 8),
        _ => return Err(text.unknown()),
    };
    // The same operations have other names in global memory.
    let name = match (verb, kind) {
        ("wrxchg", "b") => "swap".into(),
        ("cmpst", "b") => "cmpswap".into(),
        (_, "f") => format!("{verb}_{ty}"),
        ("min" | "max", "i") => format!("s{verb}"),
        ("min" | "max", "u") => format!("u{verb}"),
        _ => verb.into(),
    };
    let update = update(&name, bytes).ok_or_else(|| text.unknown())?;
    let result = (ty != suffix)
        .then(|| text.vectors())
        .transpose()?
        .map(|it| it.first);
    let vector = text.operand(WORD)?;
    let comparand = (verb == "cmpst")
        .then(|| text.vectors())
        .transpose()?
        .map(|it| it.first);
    let piece = Piece {
        register: text.vectors()?.first,
        offset: text.take_number("offset")?,
    };
    let effect = Effect::Atomic(Atomic {
        update,
        comparand,
        result,
    });
    Ok(in_lds(vector, vec![piece], bytes, effect))
}

fn in_lds(vector: Operand, pieces: Vec<Piece>, bytes: u64, effect: Effect) -> Access {
    let (space, scalar) = (Space::Lds, Operand::Constant(0));
    Access {
        space,
        scalar,
        vector,
        pieces,
        bytes,
        effect,
        is_coherent: false,
    }
}

/// The operands of 4 `bytes` come without their high half, and the result loses it.
fn update(name: &str, bytes: u64) -> Option<fn(u64, u64, u64) -> u64> {
    fn single(bits: u64) -> f32 {
        f32::from_bits(bits as u32)
    }
    fn double(bits: u64) -> f64 {
        f64::from_bits(bits)
    }
    Some(match (name, bytes) {
        ("swap", _) => |_, new, _| new,
        ("cmpswap", _) => |old, new, expected| if old == expected { new } else { old },
        ("add", _) => |old, value, _| old.wrapping_add(value),
        ("sub", _) => |old, value, _| old.wrapping_sub(value),
        ("and", _) => |old, value, _| old & value,
        ("or", _) => |old, value, _| old | value,
        ("xor", _) => |old, value, _| old ^ value,
        ("umin", _) => |old, value, _| old.min(value),
        ("umax", _) => |old, value, _| old.max(value),
        ("smin", 4) => |old, value, _| (old as i32).min(value as i32) as u64,
        ("smax", 4) => |old, value, _| (old as i32).max(value as i32) as u64,
        ("smin", _) => |old, value, _| (old as i64).min(value as i64) as u64,
        ("smax", _) => |old, value, _| (old as i64).max(value as i64) as u64,
        ("inc", _) => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        ("dec", _) => |old, limit, _| {
            if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }
        },
        ("add_f32", _) => |old, value, _| (single(old) + single(value)).to_bits().into(),
        ("min_f32", _) => |old, value, _| single(old).min(single(value)).to_bits().into(),
        ("max_f32", _) => |old, value, _| single(old).max(single(value)).to_bits().into(),
        ("add_f64", _) => |old, value, _| (double(old) + double(value)).to_bits(),
        ("min_f64", _) => |old, value, _| double(old).min(double(value)).to_bits(),
        ("max_f64", _) => |old, value, _| double(old).max(double(value)).to_bits(),
        _ => return None,
    })
}
