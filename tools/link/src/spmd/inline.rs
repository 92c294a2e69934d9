//! Lets LLVM inline the regions and the runtime's calls that were kept for the other passes.
//!
//! ```text
//! define @region(…) noinline                 =>   alwaysinline, if it has one call
//! call @__devicertl_launch()                 =>   the kernel's own parameter
//! ```
//!
//! Legal since every thread now makes the calls that it should, so the code means what it says.

use anyhow::Result;
use devicertl_llvm::{Function, Linkage};

use crate::analysis::calls::with_callers;
use crate::ir::marks::{Origin, Role};
use crate::ir::names::entry;
use crate::ir::runtime::make_internal;
use crate::ir::workspace::{Plan, Workspace};

pub fn run(workspace: &mut Workspace<'_, '_>, _: Plan) -> Result<()> {
    for region in workspace.definitions() {
        if Role::is_region(region) && !region.has("optnone") {
            match region.call_sites().len() {
                1 => region.force_inlining(),
                _ => region.remove_flag("noinline"),
            }
        }
    }
    // flang has its reduction over the teams inside the region.
    if !workspace.calls_of(entry::LAUNCH).is_empty() {
        let askers = with_callers(workspace.function(entry::LAUNCH)).into_iter();
        let is_on_the_way = |it: &Function| !it.is_kernel() && it.name() != entry::LAUNCH;
        askers
            .filter(is_on_the_way)
            .for_each(Function::force_inlining);
        workspace.run("always-inline,globaldce")?;
        workspace.pass_launch();
    }
    for function in workspace.definitions() {
        if function.has_linkage(Linkage::External) && Origin::Runtime.wrote(function) {
            make_internal(*function);
            function.force_inlining();
        }
    }
    Ok(())
}
