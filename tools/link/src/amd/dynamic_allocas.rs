//! Gives a local of run-time size the right address and the right amount of stack.
//!
//! ```text
//! %a = alloca i8, i32 %n   =>   gfx90a:   %a = (alloca i8, i32 %n) / 64
//!                               gfx942:   %a = alloca i8, i32 (%n / 64 + 1)
//! ```
//!
//! The stack pointer of gfx90a counts the bytes of all lanes, and that of later chips those of one.
//! LLVM 22 scales the size as for the first and takes the address as for the second, on every chip.
//! It takes a local of fixed size outside the entry block for such a one, so that moves to the entry.
//!
//! Legal since it undoes just that factor, and moves only a local that a call makes at most once.
//! No optimizer may run after this pass.

use anyhow::Result;
use devicertl_llvm::{Builder, Instruction, Opcode};
use devicertl_toolkit::Release;

use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::code::Code;

/// The chips whose stack pointer counts the bytes of one lane.
const WITH_FLAT_SCRATCH: [&str; 4] = ["gfx94", "gfx95", "gfx11", "gfx12"];

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    if code.options.release != Release::CLANG_22 {
        return Ok(());
    }
    let is_dynamic = |it: &Instruction| {
        it.opcode() == Opcode::LLVMAlloca
            && !(it.operand(0).is_constant() && it.block() == it.function().entry())
    };
    let instructions = code
        .definitions()
        .into_iter()
        .flat_map(|it| it.instructions());
    for local in Vec::from_iter(instructions.filter(is_dynamic)) {
        if local.operand(0).is_constant() && !lies_on_cycle(local.block()) {
            Builder::at_start(local.function()).take(local);
            continue;
        }
        let (builder, word) = (Builder::before(local), code.context().integer(32));
        let lanes = builder
            .call(code.intrinsic("llvm.amdgcn.wavefrontsize", &[]), &[])
            .value();
        if WITH_FLAT_SCRATCH
            .iter()
            .any(|it| code.options.arch.starts_with(it))
        {
            let count = local.operand(0);
            let lanes = builder.cast(Opcode::LLVMZExt, lanes, count.ty());
            let share = builder.binary(Opcode::LLVMUDiv, count, lanes);
            local.set_operand(
                0,
                builder.binary(Opcode::LLVMAdd, share, count.ty().constant(1)),
            );
        } else {
            // A lifetime marker takes nothing but an `alloca`.
            let mut users = Vec::from_iter(
                local
                    .users()
                    .into_iter()
                    .filter_map(|it| it.as_instruction()),
            );
            users.retain(|user| !user.is_lifetime_marker());
            let builder = Builder::after(local);
            let scaled = builder.cast(Opcode::LLVMPtrToInt, local.value(), word);
            let own = builder.binary(Opcode::LLVMUDiv, scaled, lanes);
            let address = builder.cast(Opcode::LLVMIntToPtr, own, local.ty());
            users
                .iter()
                .for_each(|user| user.replace_operand(local.value(), address));
        }
    }
    Ok(())
}
