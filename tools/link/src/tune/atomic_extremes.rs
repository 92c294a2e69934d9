//! Has an atomic minimum or maximum load first, since most of them change nothing.
//!
//! ```text
//! atomicrmw max %p, %x   =>   %old = load atomic %p; if (max(%old, %x) != %old) atomicrmw max %p, %x
//! ```
//!
//! A loop of compare-and-swap that chooses between two values likewise ends when it keeps the old one.
//! Legal for a relaxed update, which could have come right after the write that the load has read.
//! That does not hold behind a fence, where even an update that changes nothing publishes earlier writes.

use anyhow::Result;
use devicertl_llvm::{Block, Builder, Instruction, Module, Opcode, Value};

use crate::analysis::addresses::is_global;
use crate::analysis::atomics::{SwapLoop, blocks_beyond_fences};
use crate::ir::updates::{RelaxedUpdate, differ};
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let Some(kernel) = workspace.tunable_kernel() else {
        return Ok(());
    };
    let fenced = blocks_beyond_fences(kernel, Block::successors);
    let blocks = Vec::from_iter(kernel.blocks().filter(|it| !fenced.contains(it)));
    let loops = Vec::from_iter(blocks.iter().filter_map(|&it| SwapLoop::of(it)));
    let updates = blocks
        .iter()
        .flat_map(|it| it.instructions())
        .filter_map(RelaxedUpdate::of);
    for update in Vec::from_iter(updates) {
        if update.operator.is_extreme() && is_global(update.address, kernel) {
            load_first(workspace, update);
        }
    }
    for found in loops.into_iter().filter(chooses) {
        let (swap, builder) = (found.swap, Builder::before(found.swap));
        let kept = builder.with_field(swap.ty().poison(), 0, swap.operand(1));
        let kept = builder.with_field(kept, 1, workspace.context().integer(1).constant(1));
        run_only_if(
            swap,
            differ(workspace, &builder, [swap.operand(1), swap.operand(2)]),
            kept,
        );
    }
    Ok(())
}

/// Whether the loop's new value is the old one or another, and the old one has always been read.
fn chooses(found: &SwapLoop<'_>) -> bool {
    found.first_load.is_some()
        && found.new.opcode() == Opcode::LLVMSelect
        && (found.new.operands().skip(1)).any(|it| found.is_old(it))
}

fn load_first<'m>(module: &'m Module<'_>, update: RelaxedUpdate<'m>) {
    let builder = Builder::before(update.instruction);
    let old = builder.load(update.value.ty(), update.address);
    old.make_relaxed();
    old.scope_like(update.instruction);
    let new = update
        .operator
        .apply(module, &builder, [old.value(), update.value]);
    // LLVM allows an update by an undefined value, but no branch on one.
    let changes = builder.freeze(differ(module, &builder, [old.value(), new]));
    run_only_if(update.instruction, changes, old.value());
}

fn run_only_if<'m>(instruction: Instruction<'m>, condition: Value<'m>, otherwise: Value<'m>) {
    let next = instruction.next().expect("it ends no block");
    let builder = next.precede_if(condition);
    let skipping = instruction.block();
    builder.take(instruction);
    if !instruction.users().is_empty() {
        let result = Builder::before(next).phi(instruction.ty());
        instruction.replace_uses(result.value());
        result.add_incoming(instruction.value(), instruction.block());
        result.add_incoming(otherwise, skipping);
    }
}
