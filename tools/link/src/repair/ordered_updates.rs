//! Gives an atomic update its ordering. NVIDIA's back end emits a relaxed instruction for any.
//!
//! ```text
//! atomicrmw add %p, 1 acq_rel   =>   fence release; atomicrmw add %p, 1 acq_rel; fence acquire
//! ```
//!
//! Legal since fences only order more. A relaxed update gets none.

use anyhow::Result;
use devicertl_llvm::Function;
use devicertl_toolkit::Vendor;

use crate::ir::code::Program;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    if program.options.vendor() == Vendor::Nvidia {
        (program.definitions().into_iter()).for_each(Function::fence_ordered_updates);
    }
    Ok(())
}
