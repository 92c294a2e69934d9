//! Keeps the long mathematical functions from being inlined, so that `math-calls` can merge their calls.
//!
//! ```text
//! define @__nv_sin(…) alwaysinline convergent   =>   define @__nv_sin(…) noinline memory(none)
//! ```
//!
//! The optimizer can neither merge nor move such a function's branches once it is inlined. Legal for a
//! function of libdevice that takes no pointer, since it then only computes its result.

use anyhow::Result;
use devicertl_llvm::{Attribute, Function};

use crate::ir::libdevice;
use crate::ir::workspace::Workspace;

/// A shorter function is as well merged and moved in pieces.
const FEWEST_INSTRUCTIONS: usize = 40;
/// What LLVM's inliner charges for an instruction.
const INSTRUCTION_COST: usize = 5;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let is_long = |function: &Function| {
        libdevice::is_public(*function)
            && (function.parameters().iter()).all(|it| it.ty().address_space().is_none())
            && function.instructions().count() >= FEWEST_INSTRUCTIONS
    };
    let held = Vec::from_iter(workspace.definitions().into_iter().filter(is_long));
    for function in &held {
        function.forbid_inlining();
        function.remove_flag("convergent");
        // Without a value, `memory` allows no access.
        for flag in ["memory", "nounwind"] {
            function.add(Attribute::Flag(flag));
        }
        // Its callers must not look any smaller to the inliner than they will be.
        let cost = (function.instructions().count() * INSTRUCTION_COST).to_string();
        function.add(Attribute::Text("call-inline-cost", &cost));
        for call in function.call_sites() {
            call.remove_flag("convergent");
        }
    }
    workspace.held_math = held.iter().map(|function| function.name()).collect();
    Ok(())
}
