//! Keeps a launch's small `firstprivate` objects alive and aligned, by not letting them be packed.
//!
//! ```text
//! call @__tgt_target_kernel(...)   =>   call @__devicertl_launch(...)   ; in the host's code
//! ```
//!
//! libomptarget packs such objects into a buffer, which it frees before the launch has ended. Its AMD
//! plugin reads that buffer late if an earlier copy is still under way, and on any GPU an array of
//! run-time size may be misaligned in it. An object with a member is not packed, but copied from where
//! it is. So the new function gives each a member that does nothing.
//!
//! Legal since that is how libomptarget copies every object of more than 1024 bytes.

use anyhow::Result;
use devicertl_llvm::{Function, Linkage, Module};

use super::launches::LAUNCH;
use super::packed_arguments::most_in_a_launch;

const UNPACKED_LAUNCH: &str = "__devicertl_launch";

/// False if no launch of `host` has such an object.
pub fn use_in(host: &mut Module<'_>) -> Result<bool> {
    if most_in_a_launch(host) == 0 {
        return Ok(false);
    }
    let addition = host.context().parse(include_str!("unpacked_launch.ll"))?;
    addition.target_like(host);
    host.absorb(addition)?;
    let unpacked = host.function(UNPACKED_LAUNCH).expect("it was just added");
    unpacked.set_linkage(Linkage::Internal);
    let launches = host.function(LAUNCH).map(Function::call_sites);
    for launch in launches.into_iter().flatten() {
        if launch.function() != unpacked {
            launch.set_callee(unpacked.value());
        }
    }
    Ok(true)
}
