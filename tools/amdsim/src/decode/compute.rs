//! Arithmetic instructions: which operands feed the operation, and what their modifiers do to them.

use super::text::Text;
use super::{Action, EXEC, Operand, Result, SCC, VCC};
use crate::alu::{self, Operation, Type};

/// The instructions of 16 bits that leave the other half of their destination alone. The older ones
/// clear it.
const KEEPING_PREFIXES: [&str; 6] = [
    "v_min3_",
    "v_max3_",
    "v_med3_",
    "v_add_i16",
    "v_sub_i16",
    "v_div_fixup_f16",
];
const KEEPING_NAMES: [&str; 3] = ["v_mad_u16", "v_mad_i16", "v_fma_f16"];

/// Some consecutive bits of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    /// The low or the high one of two elements of `bits` each.
    fn element(bits: u32, is_high: bool) -> Self {
        Self {
            shift: bits * u32::from(is_high),
            bits,
        }
    }

    pub fn mask(self) -> u64 {
        !u64::MAX.unbounded_shl(self.bits) << self.shift
    }
}

/// What becomes of the bits around a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    /// Those above copy the field's sign.
    Sign,
    /// Those of a destination stay as they are.
    Keep,
}

/// The modifiers apply in the order of the fields.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub operand: Operand,
    pub ty: Type,
    pub field: Option<(Field, Fill)>,
    /// The operand has half precision, and the operation wants single.
    pub is_widened: bool,
    pub is_absolute: bool,
    pub is_negated: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub operand: Operand,
    pub field: Option<(Field, Fill)>,
}

#[derive(Clone)]
pub struct Computation {
    pub operation: Operation,
    /// It runs once, whatever EXEC is.
    pub is_scalar: bool,
    pub sources: Vec<Source>,
    pub value: Option<Destination>,
    /// The pair of scalar registers that gets the flags.
    pub flags: Option<Operand>,
    /// A floating-point result is multiplied by 2 to this power.
    pub scale: i32,
    /// A floating-point result is then limited to the range from 0 to 1.
    pub clamps: bool,
}

impl Source {
    fn plain(operand: Operand, ty: Type) -> Self {
        Self {
            operand,
            ty,
            field: None,
            is_widened: false,
            is_absolute: false,
            is_negated: false,
        }
    }

    pub fn has_modifiers(&self) -> bool {
        self.field.is_some() || self.is_absolute || self.is_negated
    }
}

impl Computation {
    /// With operands that have no modifiers. The flags go to SCC.
    fn plain(operation: Operation, to: Operand, from: &[Operand]) -> Self {
        let sources = from.iter().zip(operation.sources);
        Self {
            is_scalar: matches!(to, Operand::Scalar(_)),
            sources: sources
                .map(|(&operand, &ty)| Source::plain(operand, ty))
                .collect(),
            value: Some(Destination {
                operand: to,
                field: None,
            }),
            flags: operation.has_flag.then(|| Operand::pair(SCC)),
            scale: 0,
            clamps: false,
            operation,
        }
    }

    pub fn copy(to: Operand, from: Operand) -> Self {
        let operation = alu::find("s_mov_b64").expect("the table has moves");
        Self::plain(operation, to, &[from])
    }
}

pub fn decode(text: &mut Text) -> Result<Action> {
    let name = text.mnemonic;
    let two = |first, second| Ok(Action::ComputeTwo(Box::new([first, second])));
    if name == "v_swap_b32" {
        let [a, b] = [text.vectors()?, text.vectors()?].map(Operand::Vector);
        return two(Computation::copy(a, b), Computation::copy(b, a));
    }
    if name.ends_with("_saveexec_b64") {
        let operation = alu::find(&name.replace("_saveexec", "")).ok_or_else(|| text.unknown())?;
        let (saved, exec) = (Operand::Scalar(text.scalars()?), Operand::pair(EXEC));
        let mask = text.operand(Type::Unsigned(64))?;
        return two(
            Computation::copy(saved, exec),
            Computation::plain(operation, exec, &[mask, exec]),
        );
    }
    if let Some(element) = name.strip_prefix("v_pk_") {
        let [low, high] = packed(text, element)?;
        return two(low, high);
    }
    if let Some(comparison) = name.strip_prefix("s_cmpk_") {
        let mut computation = read(text, &format!("s_cmp_{comparison}"))?;
        let constant = &mut computation.sources[1];
        let fill = if constant.ty == Type::Signed(32) {
            Fill::Sign
        } else {
            Fill::Zeros
        };
        constant.field = Some((Field::element(16, false), fill));
        return Ok(Action::Compute(computation));
    }
    let mut computation = read(text, name)?;
    match name.starts_with("v_fma_mix") {
        true => select_mixed(text, &mut computation),
        false => select_fields(text, &mut computation)?,
    }
    Ok(Action::Compute(computation))
}

/// The operation `name` with the operands of `text`, and with those that the text leaves out.
fn read(text: &mut Text, name: &str) -> Result<Computation> {
    let mut operation = alu::find(name).ok_or_else(|| text.unknown())?;
    let is_float = matches!(operation.value, Some(Type::Float(_)));
    let clamps = text.take_flag("clamp");
    if clamps && !is_float {
        operation =
            alu::find(&format!("{name} clamp")).ok_or_else(|| format!("{name} with clamp"))?;
    }
    let scales = [("mul:2", 1), ("mul:4", 2), ("div:2", -1)];
    let scale = scales
        .iter()
        .find(|(word, _)| is_float && text.take_flag(word));

    let is_scalar = name.starts_with("s_");
    let value = operation.value.map(|ty| text.operand(ty)).transpose()?;
    let flags = operation.has_flag.then(|| match is_scalar {
        true => Ok(Operand::pair(SCC)),
        false => text.scalars().map(Operand::Scalar),
    });
    let flags = flags.transpose()?;
    let source = |&ty: &Type| {
        let implicit = match ty {
            Type::Flag if is_scalar => Some(Operand::pair(SCC)),
            _ if text.has_operands() => None,
            Type::Flag => Some(Operand::pair(VCC)),
            Type::Unsigned(64) if name.starts_with("v_mbcnt") => Some(Operand::LanesBelow),
            _ => value.filter(|_| reads_destination(name)),
        };
        if let Some(operand) = implicit {
            return Ok(Source::plain(operand, ty));
        }
        let word = text.word()?;
        Ok(Source {
            field: word
                .is_sign_extended
                .then_some((Field::element(32, false), Fill::Sign)),
            is_absolute: word.is_absolute,
            is_negated: word.is_negated,
            ..Source::plain(word.operand(ty)?, ty)
        })
    };
    Ok(Computation {
        sources: operation
            .sources
            .iter()
            .map(source)
            .collect::<Result<_>>()?,
        value: value.map(|operand| Destination {
            operand,
            field: None,
        }),
        scale: scale.map_or(0, |&(_, power)| power),
        clamps: clamps && is_float,
        operation,
        is_scalar,
        flags,
    })
}

fn reads_destination(name: &str) -> bool {
    let families = [
        "v_fmac_", "v_mac_", "v_dot2c_", "v_dot4c_", "s_addk_", "s_mulk_", "s_cmov_", "s_bitset",
    ];
    families.iter().any(|family| name.starts_with(family))
}

/// Applies the modifiers that pick bytes or halves: those of SDWA, and `op_sel`.
fn select_fields(text: &mut Text, computation: &mut Computation) -> Result<()> {
    let mut sub_dword = |name: &str| match text.take_value(name) {
        None | Some("DWORD") => Ok(None),
        Some(value) => match value
            .split_once('_')
            .map(|(unit, index)| (unit, index.parse::<u32>()))
        {
            Some(("BYTE", Ok(index))) => Ok(Some(Field {
                shift: 8 * index,
                bits: 8,
            })),
            Some(("WORD", Ok(index))) => Ok(Some(Field {
                shift: 16 * index,
                bits: 16,
            })),
            _ => Err(format!("{name}:{value}")),
        },
    };
    let fields = [sub_dword("src0_sel")?, sub_dword("src1_sel")?];
    let result_field = sub_dword("dst_sel")?;
    let result_fill = match text.take_value("dst_unused") {
        Some("UNUSED_SEXT") => Fill::Sign,
        Some("UNUSED_PRESERVE") => Fill::Keep,
        _ => Fill::Zeros,
    };
    let high_halves = text.take_bits("op_sel").unwrap_or(0);
    for (index, source) in computation.sources.iter_mut().enumerate() {
        let high_half = (high_halves >> index & 1 == 1).then_some(Field::element(16, true));
        if let Some(field) = fields.get(index).copied().flatten().or(high_half) {
            source.field = Some((field, source.field.map_or(Fill::Zeros, |(_, fill)| fill)));
        }
    }
    let name = text.mnemonic;
    let keeps = computation
        .operation
        .value
        .is_some_and(|ty| ty.bits() == 16)
        && (KEEPING_NAMES.contains(&name)
            || KEEPING_PREFIXES.iter().any(|it| name.starts_with(it)));
    let half = Field::element(16, high_halves >> computation.sources.len() & 1 == 1);
    if let Some(value) = &mut computation.value {
        let kept = keeps.then_some((half, Fill::Keep));
        value.field = result_field.map(|field| (field, result_fill)).or(kept);
    }
    Ok(())
}

/// In `v_fma_mix`, `op_sel_hi` marks the sources in half precision, and `op_sel` picks their half.
fn select_mixed(text: &mut Text, computation: &mut Computation) {
    let [high, narrow] = ["op_sel", "op_sel_hi"].map(|name| text.take_bits(name).unwrap_or(0));
    for (index, source) in computation.sources.iter_mut().enumerate() {
        // A built-in constant has the same value in either precision.
        if narrow >> index & 1 == 1 && !matches!(source.operand, Operand::Constant(_)) {
            source.field = Some((Field::element(16, high >> index & 1 == 1), Fill::Zeros));
            source.is_widened = true;
        }
    }
    if let Some(value) = computation
        .value
        .as_mut()
        .filter(|_| text.mnemonic.ends_with("f16"))
    {
        value.field = Some((Field::element(16, text.mnemonic.contains("hi")), Fill::Keep));
    }
}

/// A packed instruction is the operation `element` twice, for the two halves of its destination.
fn packed(text: &mut Text, element: &str) -> Result<[Computation; 2]> {
    let selections = [
        text.take_bits("op_sel").unwrap_or(0),
        text.take_bits("op_sel_hi").unwrap_or(!0),
    ];
    let negations = ["neg_lo", "neg_hi"].map(|name| text.take_bits(name).unwrap_or(0));
    let whole = read(text, &format!("v_{element}"))?;
    let mut halves = [whole.clone(), whole];
    let is_move = element == "mov_b32";
    if is_move {
        halves[1].sources[0].operand = text.operand(Type::Unsigned(32))?;
    }
    for (half, computation) in halves.iter_mut().enumerate() {
        let bits = computation.sources[0].ty.bits();
        // A move takes each half from a source of its own, and `op_sel` picks within both.
        let selection = if is_move {
            selections[0] >> half
        } else {
            selections[half]
        };
        for (index, source) in computation.sources.iter_mut().enumerate() {
            source.field = Some((
                Field::element(bits, selection >> index & 1 == 1),
                Fill::Zeros,
            ));
            source.is_negated ^= negations[half] >> index & 1 == 1;
        }
        if let Some(value) = &mut computation.value {
            value.field = Some((Field::element(bits, half == 1), Fill::Keep));
        }
    }
    Ok(halves)
}
