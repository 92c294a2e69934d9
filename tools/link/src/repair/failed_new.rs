//! Aborts when `new` finds the heap full. In clang's headers it gives null, which no caller tests for.
//!
//! ```text
//! define @_Znwm(%bytes) { … ret %block }   =>   call @__devicertl_check_new(%block, %bytes); ret %block
//! ```
//!
//! Legal since these forms of `operator new` must never give null. The `nothrow` forms are left alone.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Opcode};

use crate::ir::code::Code;

/// `operator new` and `operator new[]`.
const OPERATORS: [&str; 2] = ["_Znwm", "_Znam"];

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    if OPERATORS.contains(&&*function.name()) {
        let ends = function.blocks().map(|block| block.terminator());
        for end in ends.filter(|each| each.opcode() == Opcode::LLVMRet) {
            let arguments = [end.operand(0), function.parameters()[0]];
            code.call(&Builder::before(end), "__devicertl_check_new", &arguments);
        }
    }
    Ok(())
}
