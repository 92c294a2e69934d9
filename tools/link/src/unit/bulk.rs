//! Writes long copies and fills as loops over short ones, for NVIDIA.
//!
//! ```text
//! call @llvm.memmove(%to, %from, %n)   =>   call @a_loop_of_words(%to, %from, %n)
//! ```
//!
//! The back end does a long one a byte at a time, and drops a `memmove` between address spaces. Legal
//! since the loop keeps the direction that an overlap needs. Rust kernels go through the same code.

use anyhow::Result;
use devicertl_toolkit::Vendor;

use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    if workspace.options.vendor() == Vendor::Nvidia {
        devicertl_lower::expand_bulk_operations(&mut workspace.code.module, &workspace.machine)?;
    }
    Ok(())
}
