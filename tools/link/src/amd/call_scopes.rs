//! Takes back the claim that a call touches only the variable in LDS whose address it gets.
//!
//! ```text
//! call @f(ptr @lds.a), !alias.scope !a, !noalias !b   =>   call @f(ptr @lds.a)
//! ```
//!
//! As LLVM 22 lays out a kernel's LDS, it marks every user of one variable as apart from the others, and a
//! call is such a user. Legal since only hints go.

use anyhow::Result;

use crate::ir::code::Code;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    for call in code.definitions().into_iter().flat_map(|it| it.calls()) {
        if call.target().is_none_or(|it| it.intrinsic().is_none()) {
            call.remove_tag("alias.scope");
            call.remove_tag("noalias");
        }
    }
    Ok(())
}
