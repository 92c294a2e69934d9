//! Parts the serial code of an SPMD kernel from its regions, if the kernel keeps the general entry points.
//!
//! ```text
//! %n = load %work                             %n = load %work
//! call @__kmpc_parallel_60(…, %n, …)     =>   barrier; call @__kmpc_parallel_60(…, %n, …); barrier
//! ```
//!
//! Every thread evaluates the clauses, and the runtime has no barrier around the region of a combined
//! loop. So a late thread could read what an early one's iterations have written. Legal since all
//! threads run that code alike.

use anyhow::Result;
use devicertl::protocol::mode;
use devicertl_llvm::Builder;

use crate::ir::calls::Fork;
use crate::ir::kernel::{Environment, parts_from};
use crate::ir::marks::is_raw;
use crate::ir::names::entry;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    for kernel in workspace.kernels().into_iter().filter(|&it| is_raw(it)) {
        let environment = Environment::of(workspace, &kernel.name());
        if workspace.plan.is_some() || environment.is_none_or(|it| it.mode() != mode::SPMD) {
            continue;
        }
        for Fork(call) in parts_from(kernel, kernel)
            .into_iter()
            .flat_map(Fork::all_in)
        {
            for builder in [Builder::before(*call), Builder::after(*call)] {
                workspace.call(&builder, entry::SYNC_SERIAL, &[]);
            }
        }
    }
    Ok(())
}
