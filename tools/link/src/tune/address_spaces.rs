//! Gives each access the address space that its pointer is known to be in, and tidies up after the other passes.
//!
//! ```text
//! load i32, ptr (addrspacecast @tile)   =>   load i32, ptr addrspace(3) @tile
//! ```
//!
//! These are LLVM's own passes. Its `infer-address-spaces` breaks a choice between a variable in the
//! generic space and other memory, so such variables first go to the global space, as in the back end.

use anyhow::Result;
use devicertl_toolkit::Vendor;

use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    if workspace.options.vendor() == Vendor::Nvidia {
        workspace.tidy("generic-to-nvvm")?;
    }
    workspace.tidy("function(infer-address-spaces,instsimplify,early-cse,adce,simplifycfg)")
}
