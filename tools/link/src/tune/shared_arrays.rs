//! Makes the shared variables the kernel's own, with room for its own threads alone.
//!
//! ```text
//! @__devicertl_PerThread_STATE = linkonce [1024 x i32]   =>   internal [512 x i8]     ; for 128 threads
//! ```
//!
//! Legal if the unit has all code that the kernel can run, since no other unit then uses the variables
//! while it does. The optimizer can then drop those that nothing reads.

use anyhow::Result;
use devicertl::gpu::{MAX_BLOCK_THREADS, MAX_BLOCK_WARPS};
use devicertl_llvm::{AddressSpace, Variable};

use crate::analysis::calls::is_closed;
use crate::ir::kernel::Field;
use crate::ir::names::{PER_THREAD, PER_WARP};
use crate::ir::runtime::make_internal;
use crate::ir::workspace::Workspace;

const MOST_THREADS: u64 = MAX_BLOCK_THREADS as u64;
/// Those of the smallest warp.
const WARP_THREADS: u64 = (MAX_BLOCK_THREADS / MAX_BLOCK_WARPS) as u64;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    if !is_closed(workspace) {
        return Ok(());
    }
    let stated = workspace.environment().map(|it| it.get(Field::MaxThreads));
    let threads = stated.filter(|&most| most > 0).unwrap_or(MOST_THREADS);
    let threads = threads.next_multiple_of(WARP_THREADS).min(MOST_THREADS);
    let is_shared = |each: &Variable| each.is_in(AddressSpace::Shared) && each.is_defined();
    for variable in workspace.variables().into_iter().filter(is_shared) {
        make_internal(*variable);
        let name = variable.name();
        if name.starts_with(PER_THREAD) || name.starts_with(PER_WARP) {
            let bytes = workspace.layout().size(variable.content_type()) * threads / MOST_THREADS;
            let ty = workspace.context().integer(8).array(bytes);
            let smaller = workspace.declare(ty, variable.alignment(), AddressSpace::Shared);
            smaller.define(ty.undefined());
            make_internal(*smaller);
            variable.replace_with(smaller);
            smaller.set_name(&name);
        }
    }
    Ok(())
}
