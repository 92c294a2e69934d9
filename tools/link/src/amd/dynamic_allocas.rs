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
//! Saving and restoring the pointer of a later chip rounds it down to a multiple of 64, into the frame. So
//! a function rounds it up at its start, and one without such a local neither saves nor restores it.
//!
//! Legal since it undoes just that factor, and moves only a local that a call makes at most once.
//! No optimizer may run after this pass.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Instruction, Opcode};
use devicertl_toolkit::Release;

use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::code::Code;

/// The chips whose stack pointer counts the bytes of one lane.
const WITH_FLAT_SCRATCH: [&str; 4] = ["gfx94", "gfx95", "gfx11", "gfx12"];

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    if code.options.release != Release::CLANG_22 {
        return Ok(());
    }
    let has_flat_scratch = (WITH_FLAT_SCRATCH.iter()).any(|it| code.options.arch.starts_with(it));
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
        if has_flat_scratch {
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
    if has_flat_scratch {
        code.definitions().into_iter().for_each(keep_stack_pointer);
    }
    Ok(())
}

fn is_dynamic(local: &Instruction<'_>) -> bool {
    local.opcode() == Opcode::LLVMAlloca
        && !(local.operand(0).is_constant() && local.block() == local.function().entry())
}

/// Makes each restore in `function` exact. Locals of run-time size then move the pointer by multiples of 64.
fn keep_stack_pointer(function: Function<'_>) {
    let calls_of = |name| Vec::from_iter(function.calls().filter(|it| it.is_intrinsic(name)));
    let (saves, restores) = (calls_of("llvm.stacksave"), calls_of("llvm.stackrestore"));
    if !function.instructions().any(|it| is_dynamic(&it)) {
        return restores.into_iter().for_each(|it| it.erase());
    }
    if let [Some(save), Some(restore)] = [saves, restores].map(|it| it.first()?.target()) {
        let builder = Builder::at_start(function);
        let rounded_down = builder.call(save, &[]).value();
        builder.call(restore, &[builder.offset(rounded_down, 1)]);
    }
}
