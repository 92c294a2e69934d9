//! Keeps a load in front of the barrier that follows it.
//!
//! ```text
//! %start = load i32, ptr addrspace(1) %p        %start = load i32, ptr addrspace(1) %p
//! call void @llvm.amdgcn.s.barrier()       =>   call void asm sideeffect "", "~{memory}"()
//!                                               call void @llvm.amdgcn.s.barrier()
//! ```
//!
//! LLVM 22 sinks a scalar load to the block that uses it unless a store lies between, and neither a fence
//! nor a barrier counts as one. Another wave may have written the location by then. Assembly that
//! clobbers memory does count.
//!
//! Legal since the assembly is empty.

use anyhow::Result;
use devicertl_llvm::{Attribute, Builder};

use crate::ir::code::Code;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    for barrier in code.calls_of("llvm.amdgcn.s.barrier") {
        // Later loads can still be scalar. With no effect at all, two of these would be merged.
        Builder::before(*barrier)
            .clobber_memory(code.context())
            .add(Attribute::HiddenEffect);
    }
    Ok(())
}
