//! Takes back the promise that a region or a task never runs inside itself.
//!
//! ```text
//! define @f.omp_outlined(…) norecurse   =>   define @f.omp_outlined(…)
//! ```
//!
//! The front end says so of all that it outlines, also from a recursive function, and LLVM concludes the same
//! of the callees. AMD's back end then saves no registers for them and sizes the stack for one round.
//! Legal since it only drops knowledge, which LLVM finds again where it is true.

use anyhow::Result;
use devicertl_llvm::Function;

use crate::ir::code::Code;

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    if !function.is_kernel() {
        function.remove_flag("norecurse");
    }
    Ok(())
}
