//! Gives a main thread, in a warp of its own, to each kernel that opens regions and is not SPMD-ized.
//!
//! ```text
//! environment { SPMD, …, at most 64 threads }     =>   { generic, …, at most 96 threads }
//! call @__kmpc_parallel_60(…, @body, null, …)     =>   call @__kmpc_parallel_60(…, @body, @body_wrapper, …)
//! ```
//!
//! In clang's SPMD kernels every thread runs the serial code, with its own copy of the variables that a
//! region shares. One main thread is what OpenMP describes, so it is legal for any kernel. libomptarget
//! adds its warp to `thread_limit`, but then cuts the block down to the kernel's bound, which so grows too.

use anyhow::Result;
use devicertl::protocol::mode;
use devicertl_llvm::Attribute;
use devicertl_toolkit::Vendor;

use crate::ir::calls::Fork;
use crate::ir::kernel::{Environment, Field, parts_from};
use crate::ir::marks::is_raw;
use crate::ir::workspace::{HELD_BACK, Workspace};

const MOST_THREADS: u64 = 1024;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let (bound, prefix, warp_threads) = match workspace.options.vendor() {
        Vendor::Nvidia => ("nvvm.maxntid", "", 32),
        Vendor::Amd => ("amdgpu-flat-work-group-size", "1,", 64),
    };
    let mut kernels = workspace.kernels();
    kernels.retain(|&kernel| is_raw(kernel) && workspace.plan.is_none());
    for kernel in kernels {
        let Some(environment) = Environment::of(workspace, &kernel.name()) else {
            continue;
        };
        let parts = parts_from(kernel, kernel).into_iter();
        let forks = Vec::from_iter(parts.flat_map(Fork::all_in));
        if environment.mode() == mode::SPMD && !forks.is_empty() {
            environment.set_mode(mode::GENERIC);
            forks.iter().for_each(|fork| fork.add_wrapper(workspace));
        }
        let limit = environment.get(Field::MaxThreads);
        // clang 19 has the bound in metadata, so its kernels keep theirs.
        if environment.mode() == mode::GENERIC && limit > 1 && kernel.text(bound).is_some() {
            let threads = (limit + warp_threads).min(MOST_THREADS);
            environment.set(Field::MaxThreads, threads);
            kernel.add(Attribute::Text(bound, &format!("{prefix}{threads}")));
        }
    }
    // The wrappers need lines and the runtime, as all other code has them.
    match workspace.plan {
        Some(_) => Ok(()),
        None => workspace.link(&HELD_BACK),
    }
}
