//! Gives an atomic update its ordering. NVIDIA's back end emits a relaxed instruction for any.
//!
//! ```text
//! atomicrmw add %p, 1 acq_rel   =>   fence release; atomicrmw add %p, 1 acq_rel; fence acquire
//! ```
//!
//! Legal since fences only order more. A relaxed update gets none. A fence against a signal handler, which
//! the back end cannot write, goes, since a GPU has no signals.

use anyhow::Result;
use devicertl_llvm::{Function, Instruction, Opcode};

use crate::ir::code::Program;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    (program.definitions().into_iter()).for_each(Function::fence_ordered_updates);
    let code = program
        .definitions()
        .into_iter()
        .flat_map(Function::instructions);
    let fences = code.filter(|it| it.opcode() == Opcode::LLVMFence && it.is_for_one_thread());
    Vec::from_iter(fences)
        .into_iter()
        .for_each(Instruction::erase);
    Ok(())
}
