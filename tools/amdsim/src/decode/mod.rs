//! From the disassembler's text to instructions that are ready to run.
//!
//! An error is the phrase for what the simulator lacks, such as "the instruction v_mfma_f32_4x4x1f32".

mod access;
mod compute;
mod operand;
mod text;

pub use access::{Access, Atomic, Effect, Space};
pub use compute::{Computation, Field, Fill, Source};
pub use operand::{EXEC, FIRST_ACCUMULATOR, M0, Operand, Registers, SCALARS, SCC, VCC};

use crate::alu::Type;
use text::Text;

type Result<T> = std::result::Result<T, String>;

const WORD: Type = Type::Unsigned(32);

pub struct Instruction {
    pub action: Action,
    pub bytes: u64,
    /// How many vector registers and accumulation registers a wave must have to run it.
    pub registers_needed: [u16; 2],
}

pub enum Action {
    Compute(Computation),
    /// Both read their sources before either writes.
    ComputeTwo(Box<[Computation; 2]>),
    /// A copy between scalar registers, where M0 is added to the number of the source or the destination.
    MoveRelative {
        to: Registers,
        from: Registers,
        moves_source: bool,
    },
    /// Copies from the given lane, or from the first active one.
    ReadLane {
        to: u16,
        from: u16,
        lane: Option<Operand>,
    },
    WriteLane {
        to: u16,
        from: Operand,
        lane: Operand,
    },
    /// Each lane pulls from, or pushes to, the lane at a quarter of its address.
    Permute {
        to: u16,
        address: u16,
        from: u16,
        offset: u32,
        pulls: bool,
    },
    Access(Access),
    /// The base is in scalar registers, and so are the offsets that are no constants.
    LoadScalars {
        to: Registers,
        base: Operand,
        offsets: [Operand; 2],
    },
    Branch {
        target: u64,
        condition: Option<Condition>,
    },
    /// Goes to the address in a pair of scalar registers, and keeps that of the next instruction in `link`.
    Jump {
        target: Operand,
        link: Option<Registers>,
    },
    /// From now on, `index` is added to the numbers of the vector operands in the mask, whose bit 3 is
    /// the destination.
    StartIndexing {
        index: Operand,
        operands: u32,
    },
    StopIndexing,
    SetMode {
        field: Field,
        from: Operand,
    },
    GetMode {
        field: Field,
        to: u16,
    },
    ReadClock(Registers),
    Barrier,
    Sleep,
    /// Waits until no access to global memory is under way.
    WaitForMemory,
    WriteBack,
    Invalidate,
    Trap,
    End,
    Nothing,
}

/// Holds if the pair of scalar registers from `register` on is zero, or if it is not.
#[derive(Clone, Copy)]
pub struct Condition {
    pub register: u16,
    pub is_zero: bool,
}

/// The instruction that LLVM prints as `line`, which has `bytes` at `address`.
pub fn decode(line: &str, address: u64, bytes: u64) -> Result<Instruction> {
    let mut text = Text::split(line);
    let registers_needed = text.registers_needed();
    let action = action(&mut text, address + bytes)?;
    text.finish()?;
    Ok(Instruction {
        action,
        bytes,
        registers_needed,
    })
}

fn action(text: &mut Text, next: u64) -> Result<Action> {
    let name = text.mnemonic;
    Ok(match name {
        "s_endpgm" => Action::End,
        "s_barrier" => Action::Barrier,
        "s_nop" | "s_setprio" | "v_nop" => text.ignore_rest(Action::Nothing),
        "s_sleep" => text.ignore_rest(Action::Sleep),
        "s_waitcnt" if text.take_flag("vmcnt(0)") => text.ignore_rest(Action::WaitForMemory),
        "s_waitcnt" => text.ignore_rest(Action::Nothing),
        "buffer_wbl2" => text.ignore_rest(Action::WriteBack),
        "buffer_inv" | "buffer_invl2" | "buffer_wbinvl1" | "buffer_wbinvl1_vol" => {
            text.ignore_rest(Action::Invalidate)
        }
        // Trap 3 is a breakpoint, which does nothing without a debugger.
        "s_trap" => match text.constant()? {
            3 => Action::Nothing,
            _ => Action::Trap,
        },
        "s_memtime" | "s_memrealtime" => Action::ReadClock(text.scalars()?),
        "s_getpc_b64" => {
            let to = Operand::Scalar(text.scalars()?);
            Action::Compute(Computation::copy(to, Operand::Constant(next)))
        }
        "s_setpc_b64" | "s_swappc_b64" => {
            let link = (text.mnemonic == "s_swappc_b64").then(|| text.scalars());
            Action::Jump {
                link: link.transpose()?,
                target: Operand::Scalar(text.scalars()?),
            }
        }
        "s_set_gpr_idx_on" => Action::StartIndexing {
            index: text.operand(WORD)?,
            operands: indexed_operands(text.take_call("gpr_idx").unwrap_or_default()),
        },
        "s_set_gpr_idx_off" => Action::StopIndexing,
        "s_setreg_b32" | "s_setreg_imm32_b32" => Action::SetMode {
            field: mode_field(text)?,
            from: text.operand(WORD)?,
        },
        "s_getreg_b32" => Action::GetMode {
            field: mode_field(text)?,
            to: text.scalars()?.first,
        },
        "s_movrels_b32" | "s_movrels_b64" | "s_movreld_b32" | "s_movreld_b64" => {
            let moves_source = text.mnemonic.starts_with("s_movrels");
            Action::MoveRelative {
                to: text.scalars()?,
                from: text.scalars()?,
                moves_source,
            }
        }
        "v_readfirstlane_b32" | "v_readlane_b32" => Action::ReadLane {
            to: text.scalars()?.first,
            from: text.vectors()?.first,
            lane: (text.has_operands().then(|| text.operand(WORD))).transpose()?,
        },
        "v_writelane_b32" => Action::WriteLane {
            to: text.vectors()?.first,
            from: text.operand(WORD)?,
            lane: text.operand(WORD)?,
        },
        "ds_bpermute_b32" | "ds_permute_b32" => Action::Permute {
            to: text.vectors()?.first,
            address: text.vectors()?.first,
            from: text.vectors()?.first,
            offset: text.take_number("offset")? as u32,
            pulls: text.mnemonic == "ds_bpermute_b32",
        },
        _ if name.starts_with("s_load_dword") => {
            text.take_flag("glc");
            let constant = Operand::Constant(text.take_number("offset")? as u64);
            Action::LoadScalars {
                to: text.scalars()?,
                base: Operand::Scalar(text.scalars()?),
                offsets: [text.operand(Type::Signed(64))?, constant],
            }
        }
        _ if name == "s_branch" || name.starts_with("s_cbranch_") => branch(text, next)?,
        _ if name.starts_with("s_") || name.starts_with("v_") => compute::decode(text)?,
        _ => Action::Access(access::decode(text)?),
    })
}

fn branch(text: &mut Text, next: u64) -> Result<Action> {
    let condition = match text.mnemonic.strip_prefix("s_cbranch_") {
        None => None,
        Some("scc0") => Some((SCC, true)),
        Some("scc1") => Some((SCC, false)),
        Some("vccz") => Some((VCC, true)),
        Some("vccnz") => Some((VCC, false)),
        Some("execz") => Some((EXEC, true)),
        Some("execnz") => Some((EXEC, false)),
        Some(_) => return Err(text.unknown()),
    };
    // The distance is in words, and is printed without its sign.
    let words = i64::from(text.constant()? as i16);
    Ok(Action::Branch {
        target: next.wrapping_add_signed(4 * words),
        condition: condition.map(|(register, is_zero)| Condition { register, is_zero }),
    })
}

fn indexed_operands(list: &str) -> u32 {
    let bits = ["SRC0", "SRC1", "SRC2", "DST"]
        .into_iter()
        .zip([1, 2, 4, 8]);
    bits.filter(|(name, _)| list.contains(name))
        .map(|(_, bit)| bit)
        .sum()
}

/// Reads `hwreg(HW_REG_MODE, OFFSET, BITS)`.
fn mode_field(text: &mut Text) -> Result<Field> {
    let arguments = text.take_call("hwreg").unwrap_or_default();
    let lack = || format!("the hardware register {arguments}");
    let number = |word: &str| word.parse().map_err(|_| lack());
    match arguments.split(", ").collect::<Vec<_>>()[..] {
        ["HW_REG_MODE"] => Ok(Field { shift: 0, bits: 32 }),
        ["HW_REG_MODE", shift, bits] => Ok(Field {
            shift: number(shift)?,
            bits: number(bits)?,
        }),
        _ => Err(lack()),
    }
}
