//! Lets a global be allocated for each team, as on NVIDIA.
//!
//! ```text
//! @tile = addrspace(3) global [64 x float] zeroinitializer   =>   @tile = addrspace(3) global [64 x float] undef
//! ```
//!
//! No GPU clears a team's memory. NVIDIA's back end ignores the zeros that clang gives such a variable, and
//! AMD's refuses them. Legal since this implementation leaves its first value undefined.

use anyhow::Result;
use devicertl_llvm::AddressSpace;

use crate::ir::code::Program;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for variable in program.variables() {
        let zeros = variable.initial_value().filter(|it| it.is_zero());
        if let Some(zeros) = zeros.filter(|_| variable.is_in(AddressSpace::Shared)) {
            variable.define(zeros.ty().undefined());
        }
    }
    Ok(())
}
