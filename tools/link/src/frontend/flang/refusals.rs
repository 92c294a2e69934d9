//! Refuses what flang has left out of device code.
//!
//! ```text
//! call @__kmpc_ordered(…)           ; in a loop whose order is gone
//! call @apply(ptr poison)           ; a procedure that is not `declare target`
//! ```
//!
//! It changes nothing. No valid program passes or stores an undefined address.

use anyhow::{Result, ensure};
use devicertl_llvm::{Function, Opcode, Value};

use crate::ir::code::Code;
use crate::ir::naming::locate;

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let is_lost_address =
        |value: Value| value.is_undefined() && value.ty().address_space().is_some();
    for instruction in function.instructions() {
        let callee = instruction.as_call().map(|call| call.target_name());
        ensure!(
            callee.as_deref() != Some("__kmpc_ordered"),
            "{} has an `ordered` block, but flang leaves its loop's order out of device code. Run \
             the loop on one thread.",
            locate(instruction)
        );
        let passes_on = callee.is_some() || instruction.opcode() == Opcode::LLVMStore;
        ensure!(
            !(passes_on && instruction.operands().any(is_lost_address)),
            "{} passes or points to a procedure that flang has left out of device code. Give that \
             procedure `!$omp declare target`.",
            locate(instruction)
        );
    }
    Ok(())
}
