//! Keeps an atomic write in front of the next barrier, in a kernel that may spin until it sees one.
//!
//! `ptxas` can move the write behind the point at which a warp's lanes wait for each other. A lane that
//! spins for it then never gets there. The runtime's own waits have `Gpu::wake`.
//!
//! ```text
//! wait: %seen = cmpxchg ptr %turn, i32 %me, i32 -1 ...    ; or an atomic load, or an atomicrmw
//!       br i1 %is_mine, label %go, label %wait            ; depends on %seen
//! go:   store atomic i32 %next, ptr %turn ...             ; or an atomicrmw, or a cmpxchg
//!   =>  store atomic i32 %next, ptr %turn ...
//!       call void @__devicertl_wake()
//! ```
//!
//! Legal anywhere: the call sleeps for no time, and touches no memory. It is not free, so a kernel that
//! cannot reach a spin gets none. The `cmpxchg` loop of an atomic update is no spin.

use anyhow::Result;
use devicertl_llvm::Builder;

use crate::ir::code::Program;
use crate::ir::marks::is_raw;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for write in devicertl_lower::wake_sites(program, |access| is_raw(access.function())) {
        program.call(&Builder::after(write), "__devicertl_wake", &[]);
    }
    Ok(())
}
