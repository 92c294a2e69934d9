//! Gives lines to all code of a unit, so that `line-marks` can later tell which came from the runtime.
//!
//! ```text
//! define @f() { … }   =>   define @f() !dbg <unknown>:1 { … }
//! ```
//!
//! Legal since lines do not change the code. Only the simulator reads them, so a unit that is not for
//! NVIDIA's assembler is left alone, and so is one with a debugger's information.

use anyhow::Result;

use crate::ir::lines;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    workspace.has_marked_lines = workspace.options.makes_cubin() && !workspace.has_debugger_data();
    match workspace.has_marked_lines {
        true => lines::prepare(workspace),
        false => Ok(()),
    }
}
