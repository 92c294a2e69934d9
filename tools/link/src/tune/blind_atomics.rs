//! Turns an atomic update whose result is unused into PTX's `red`, which waits for no reply.
//!
//! ```text
//! %old = atomicrmw fadd ptr %p, double %x monotonic   =>   red.global.add.f64 [%p], %x
//! ```
//!
//! `ptxas` does that itself only for code that is not linked. Legal for a relaxed update of global
//! memory that no fence follows: `red` reads nothing, so a fence would not make it acquire.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Block, Builder, Module, Opcode};

use crate::analysis::addresses::is_global;
use crate::analysis::atomics::blocks_beyond_fences;
use crate::ir::updates::RelaxedUpdate;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let Some(kernel) = workspace.tunable_kernel() else {
        return Ok(());
    };
    let fenced = blocks_beyond_fences(kernel, Block::predecessors);
    for update in Vec::from_iter(kernel.instructions().filter_map(RelaxedUpdate::blind)) {
        if !fenced.contains(&update.instruction.block()) && is_global(update.address, kernel) {
            replace(workspace, update);
        }
    }
    Ok(())
}

fn replace<'m>(module: &'m Module<'_>, update: RelaxedUpdate<'m>) -> Option<()> {
    let (name, kind) = update.operator.ptx?;
    let bits = 8 * module.layout().size(update.value.ty());
    let register = match (kind, bits) {
        ('f', 32) => 'f',
        ('f', _) => 'd',
        (_, 32) => 'r',
        _ => 'l',
    };
    let builder = Builder::before(update.instruction);
    let global = module.context().pointer_to(AddressSpace::Global);
    let address = builder.cast(Opcode::LLVMAddrSpaceCast, update.address, global);
    // The back end gives its `atom` no scope either, whichever the IR has.
    let text = format!("red.global.{name}.{kind}{bits} [$0], $1;");
    let constraints = format!("l,{register},~{{memory}}");
    builder.assembly(
        module.context(),
        &text,
        &constraints,
        &[address, update.value],
    );
    update.instruction.erase();
    Some(())
}
