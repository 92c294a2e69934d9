//! Runs LLVM's optimizer, without OpenMPOpt.
//!
//! ```text
//! define @f() { … }           =>   what `-O3` makes of it
//! define @g() optnone { … }   =>   the same
//! ```
//!
//! Legal since the unit is ordinary GPU code by now, with every barrier written out.

use anyhow::Result;

use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    workspace.optimize()
}
