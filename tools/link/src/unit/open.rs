//! Simplifies the program's code in a unit, and links in the runtime that it calls.
//!
//! ```text
//! call @f(…)   ; available_externally       =>   call @f.1(…)      ; a private copy
//! declare @omp_get_thread_num()             =>   define internal @omp_get_thread_num() { … }
//! ```
//!
//! A function whose address is taken belongs to the common unit. Legal since a direct call cannot tell
//! a copy from it. The calls that start a kernel, end it and open a region stay calls.

use anyhow::Result;
use devicertl_llvm::{Linkage, Module};

use crate::ir::names::{clang, entry};
use crate::ir::workspace::{HELD_BACK, Workspace};

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    // With full debug information, a kernel's start is in a function of its own.
    for start in workspace.calls_of(clang::KERNEL_START) {
        if !start.function().is_kernel() {
            start.function().force_inlining();
        }
    }
    workspace.simplify()?;
    copy_common_callees(workspace);
    forget_common_functions(workspace)?;
    if workspace.unit.kernel.is_some() {
        // Each link brings its own copy of the runtime's private variables, and these share one.
        workspace.entry(entry::LEAVE_REGION);
        workspace.entry(entry::END_KERNEL);
    }
    workspace.link(&HELD_BACK)
}

fn copy_common_callees(module: &Module<'_>) {
    let (mut copies, mut pending) = (rustc_hash::FxHashMap::default(), module.definitions());
    pending.retain(|function| !function.has_linkage(Linkage::AvailableExternally));
    while let Some(function) = pending.pop() {
        for call in function.calls() {
            let callee = call.target();
            if let Some(callee) = callee.filter(|it| it.has_linkage(Linkage::AvailableExternally)) {
                let copy = copies.entry(callee).or_insert_with(|| {
                    let copy = module.copy_function(callee, &callee.name());
                    pending.push(copy);
                    copy
                });
                call.set_callee(copy.value());
            }
        }
    }
}

/// Drops the bodies of the common unit's functions. Its constants keep their values, for the optimizer.
fn forget_common_functions(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let mut constants = workspace.variables();
    constants.retain(|each| each.has_linkage(Linkage::AvailableExternally));
    let names = Vec::from_iter(constants.iter().map(|each| each.name()));
    let set_linkage = |module: &Module<'_>, linkage| {
        let constants = names.iter().filter_map(|name| module.variable(name));
        constants.for_each(|each| each.set_linkage(linkage));
    };
    set_linkage(workspace, Linkage::External);
    workspace.run("elim-avail-extern")?;
    set_linkage(workspace, Linkage::AvailableExternally);
    workspace.run("globaldce")
}
