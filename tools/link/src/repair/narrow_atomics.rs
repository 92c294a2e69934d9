//! Aligns small variables to a word, in a program that updates bytes or halves atomically.
//!
//! ```text
//! @count = global i16 0, align 2   =>   @count = global i16 0, align 4
//! ```
//!
//! The back end updates the whole word. It then takes that access to miss a variable which is smaller
//! than a word even with its padding, and moves plain accesses past it. Legal since only padding is added.

use anyhow::Result;
use devicertl_llvm::{Function, Instruction, Opcode};

use crate::ir::code::Program;
use crate::ir::local::ATOMIC_WORD_BYTES;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let is_narrow_update = |instruction: Instruction| {
        matches!(
            instruction.opcode(),
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg
        ) && program.layout().size(instruction.operand(1).ty()) < ATOMIC_WORD_BYTES.into()
    };
    let mut code = (program.definitions().into_iter()).flat_map(Function::instructions);
    if code.any(is_narrow_update) {
        for variable in program.variables() {
            if variable.is_defined() && !variable.is_intrinsic() && !variable.never_changes() {
                let natural = program.layout().alignment(variable.content_type());
                variable.set_alignment(variable.alignment().max(natural).max(ATOMIC_WORD_BYTES));
            }
        }
    }
    Ok(())
}
