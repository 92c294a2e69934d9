//! Calls the variants of flang's array routines that are written for one rank.
//!
//! ```text
//! call @_FortranAAssign(%to, %from, …)   =>   call @_FortranAAssign_rank2(%to, %from, …)
//! ```
//!
//! Legal if the descriptor is a local copy whose size is that of an intrinsic type of this rank.

use anyhow::Result;
use devicertl_llvm::{Call, Function, Module, Opcode, Value};

use crate::ir::code::Code;
use crate::ir::descriptor::intrinsic_rank;
use crate::ir::names::FORTRAN_PREFIX;

const COPY_IN: &str = "CopyInAssign";
/// The entry points that have variants for a rank, and the argument that tells it. What an array is
/// assigned to has its rank and type.
const WITH_RANKS: [(&str, usize); 5] = [
    ("Assign", 1),
    ("AssignTemporary", 1),
    (COPY_IN, 1),
    ("CopyOutAssign", 1),
    ("IsContiguous", 0),
];

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let variant = |call: Call<'m>| {
        let name = call.target_name();
        let own = name.strip_prefix(FORTRAN_PREFIX)?;
        let &(_, array) = WITH_RANKS.iter().find(|(each, _)| *each == own)?;
        let variant = format!("{name}_rank{}", rank_at(code, call.operand(array))?);
        code.runtime.defines(&variant).then_some((call, variant))
    };
    for (call, name) in Vec::from_iter(function.calls().filter_map(variant)) {
        call.set_callee(code.entry(&name).value());
    }
    Ok(())
}

/// The rank of the descriptor at `address`, if its type is intrinsic. flang passes the library a
/// local copy, whose size tells both.
fn rank_at<'m>(program: &'m Module<'_>, address: Value<'m>) -> Option<u64> {
    address.as_instruction()?;
    address.users().into_iter().find_map(|user| {
        let bytes = match (user.source(Opcode::LLVMStore), user.as_call()) {
            (Some(stored), _) if user.operand(1) == address && stored.ty().fields().is_some() => {
                program.layout().size(stored.ty())
            }
            (_, Some(call)) if call.operand(0) == address => match call.target_name() {
                _ if call.is_intrinsic("llvm.memcpy") => call.operand(2).as_integer()? as u64,
                name if name.strip_prefix(FORTRAN_PREFIX) == Some(COPY_IN) => {
                    return rank_at(program, call.operand(1));
                }
                _ => return None,
            },
            _ => return None,
        };
        intrinsic_rank(bytes)
    })
}
