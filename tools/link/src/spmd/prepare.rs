//! Has the main thread set up those of the runtime's team variables that the kernel uses.
//!
//! ```text
//! call @__devicertl_begin_kernel(…)   =>   …; call @__devicertl_prepare_kernel()
//! call @region(…)                     =>   call @__devicertl_prepare_region(size); …
//! ```
//!
//! Shared memory starts as garbage. A call is left out if nothing else in the unit names a variable that
//! it sets, which is legal only if the kernel runs no code of another unit.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Value};
use devicertl_toolkit::Release;

use crate::ir::calls::RegionCall;
use crate::ir::names::entry;
use crate::ir::workspace::{Plan, Workspace};

pub fn run(workspace: &mut Workspace<'_, '_>, plan: Plan) -> Result<()> {
    if !plan.kind.has_serial_code() {
        return (plan.league.shared_records).map_or(Ok(()), |it| number_block(workspace, it));
    }
    let shared = workspace.variables().into_iter();
    let used = Vec::from_iter(
        shared
            .filter(|it| it.is_in(AddressSpace::Shared))
            .map(|it| it.name()),
    );
    let launch = workspace.launch_parameter();
    for start in workspace.calls_of(entry::BEGIN_KERNEL) {
        let builder = Builder::after(*start);
        workspace.call(&builder, entry::PREPARE_KERNEL, &[]);
        // Group-private memory is found through it.
        if workspace.options.release >= Release::CLANG_23 {
            workspace.call(&builder, entry::KEEP_LAUNCH, &[launch]);
        }
        if let Some(records) = plan.league.shared_records {
            workspace.call(
                &builder,
                entry::NUMBER_TEAM,
                &[launch, workspace.number(records)],
            );
        }
    }
    for region in RegionCall::all_in(workspace.planned_kernel()) {
        let size = region.size(workspace);
        workspace.call(&Builder::before(*region.0), entry::PREPARE_REGION, &[size]);
    }
    workspace.link(&[])?;

    let names = [
        entry::PREPARE_KERNEL,
        entry::PREPARE_REGION,
        entry::KEEP_LAUNCH,
    ];
    for function in names
        .into_iter()
        .filter_map(|name| workspace.function(name))
    {
        let mut named = function.instructions().flat_map(|each| each.operands());
        let is_used = |operand: Value| used.contains(&operand.without_casts().name());
        if !plan.has_unseen_calls && !named.any(is_used) {
            for call in function.call_sites() {
                let loads = call
                    .arguments()
                    .into_iter()
                    .filter_map(Value::as_instruction);
                call.erase();
                loads.for_each(|load| load.erase());
            }
        }
    }
    workspace.run("globaldce")
}

/// Has the first thread of a block that has no serial code take the block's number.
fn number_block(workspace: &mut Workspace<'_, '_>, records: u64) -> Result<()> {
    for start in workspace.calls_of(entry::BEGIN_KERNEL) {
        let barrier = workspace.call(&Builder::after(*start), entry::SYNC_SERIAL, &[]);
        let is_first = workspace.call(
            &Builder::before(*barrier),
            entry::IS_AMONG_FIRST,
            &[workspace.number(1u32)],
        );
        let arguments = [workspace.launch_parameter(), workspace.number(records)];
        workspace.call(
            &barrier.precede_if(is_first.value()),
            entry::NUMBER_TEAM,
            &arguments,
        );
    }
    workspace.link(&[])
}
