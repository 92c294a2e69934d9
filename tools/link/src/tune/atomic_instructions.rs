//! Makes one instruction of an atomic update that the hardware has, however it is spelled.
//!
//! ```text
//! atomicrmw fsub %p, %x                               =>   atomicrmw fadd %p, (fneg %x)
//! loop: %new = fadd %old, %x; cmpxchg %p, %old, %new  =>   %old = atomicrmw fadd %p, %x
//! ```
//!
//! The back end makes a loop of the first. flang writes the second for reals, and clang where the
//! operands' types differ. Legal since the one instruction is the loop's last pass, and the others have
//! no effect. A loop that orders memory, or that computes in another precision, stays.

use anyhow::Result;
use devicertl_llvm::{Builder, Instruction, Opcode, Update, Value};

use crate::analysis::atomics::SwapLoop;
use crate::ir::marks::Tag;
use crate::ir::updates::{Operator, is_word};
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let mut has_changed = false;
    for function in workspace.tunable_functions() {
        for each in Vec::from_iter(function.blocks().filter_map(SwapLoop::of)) {
            has_changed |= replace_loop(&each).is_some();
        }
        Vec::from_iter(function.instructions())
            .into_iter()
            .for_each(add_negative);
    }
    match has_changed {
        true => workspace.tidy("function(simplifycfg,instsimplify,adce)"),
        false => Ok(()),
    }
}

fn add_negative(instruction: Instruction<'_>) {
    let sum = match instruction.update() {
        Some(Update::LLVMAtomicRMWBinOpSub) => Update::LLVMAtomicRMWBinOpAdd,
        Some(Update::LLVMAtomicRMWBinOpFSub) => Update::LLVMAtomicRMWBinOpFAdd,
        _ => return,
    };
    if is_word(instruction.ty()) {
        instruction.set_operand(
            1,
            Builder::before(instruction).negate(instruction.operand(1)),
        );
        instruction.set_update(sum);
    }
}

/// The operation and the operand that give the loop's new value.
fn update_of<'m>(found: &SwapLoop<'m>, builder: &Builder<'m>) -> Option<(Update, Value<'m>)> {
    let (new, operand) = (found.new, |index| found.new.operand(index));
    let difference = |update| {
        (found.is_old(operand(0)) && found.is_invariant(operand(1))).then(|| (update, operand(1)))
    };
    match new.opcode() {
        _ if !is_word(new.ty()) => None,
        Opcode::LLVMSub => difference(Update::LLVMAtomicRMWBinOpSub),
        Opcode::LLVMFSub => difference(Update::LLVMAtomicRMWBinOpFSub),
        // This allows the product to be rounded by itself.
        _ if new
            .as_call()
            .is_some_and(|it| it.is_intrinsic("llvm.fmuladd")) =>
        {
            let [left, right] = [0, 1].map(operand);
            let adds =
                found.is_old(operand(2)) && found.is_invariant(left) && found.is_invariant(right);
            adds.then(|| {
                (
                    Update::LLVMAtomicRMWBinOpFAdd,
                    builder.binary(Opcode::LLVMFMul, left, right),
                )
            })
        }
        _ => Some((
            Operator::computed_by(new)?.update,
            found.other_than_old([0, 1].map(operand))?,
        )),
    }
}

fn replace_loop(found: &SwapLoop<'_>) -> Option<()> {
    let (swap, builder) = (found.swap, Builder::before(found.swap.block().start()));
    builder.locate_like(swap);
    let (operation, operand) = update_of(found, &builder)?;
    let update = builder.update(operation, [swap.operand(0), operand], swap);
    if found.new.allows_reassociation() {
        Tag::Reassociable.put_on(update);
    }
    let as_type = |ty| builder.cast(Opcode::LLVMBitCast, update.value(), ty);
    let (old, seen) = (as_type(found.old.ty()), as_type(swap.operand(1).ty()));
    found.old.replace_with(old);
    for part in swap.users().into_iter().filter_map(Value::as_instruction) {
        part.replace_with(if part.ty() == seen.ty() {
            seen
        } else {
            part.ty().constant(1)
        });
    }
    swap.erase();
    // LLVM keeps an atomic load that nothing uses.
    if let Some(load) = found.first_load {
        let casts = load
            .users()
            .into_iter()
            .filter(|it| it.source(Opcode::LLVMBitCast).is_some());
        let unused = casts.filter(|it| it.users().is_empty());
        unused
            .filter_map(Value::as_instruction)
            .for_each(Instruction::erase);
        load.users().is_empty().then(|| load.erase());
    }
    Some(())
}
