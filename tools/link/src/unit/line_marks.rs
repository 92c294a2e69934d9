//! Gives each instruction of the runtime the line of the user's that it serves, with a column that no source has.
//!
//! ```text
//! add …, !dbg <runtime>:1, inlined at app.c:7   =>   add …, !dbg app.c:7:65535
//! ```
//!
//! A profile then gives the runtime's share. Legal since lines do not change the code.

use anyhow::Result;

use crate::ir::lines;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    if workspace.has_marked_lines {
        lines::finish(workspace);
    }
    Ok(())
}
