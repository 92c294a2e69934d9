//! Runs every iteration of a `teams loop` that stands on a line of its own below `target`, and once.
//!
//! ```text
//! mode 2, SPMD                                              =>   mode 1, generic
//! call @__kmpc_distribute_static_init_4(…, %block_size)     =>   call …(…, 1)
//! ```
//!
//! clang gives each team a chunk with an iteration for each thread, as if a region were to run it. But
//! none takes the chunk's bounds, and all threads run its first iteration. Legal since `loop` allows
//! any mapping. The regions in the loop's body get the form in which workers can run them.

use anyhow::Result;
use devicertl::protocol::mode;
use devicertl_llvm::Function;

use crate::ir::calls::Fork;
use crate::ir::code::Code;
use crate::ir::kernel::{Environment, parts_from};
use crate::ir::static_loop::{Construct, StaticInit};
use crate::ir::strided_loop::StridedBegin;

pub fn run<'m>(code: &'m Code<'_, '_>, kernel: Function<'m>) -> Result<()> {
    let environment = Environment::of(code, &kernel.name());
    let Some(environment) = environment.filter(|it| it.mode() == mode::SPMD) else {
        return Ok(());
    };
    let parts = parts_from(kernel, kernel);
    let inits = (parts.iter()).flat_map(|&part| StaticInit::all_in(part, Construct::Distribute));
    let inits = Vec::from_iter(inits.filter(|it| it.has_default_chunk() && it.region().is_none()));
    // What clang 23 has dropped of such a loop has been written out already.
    let mut calls = parts.iter().flat_map(|part| part.calls());
    if inits.is_empty() && !calls.any(|call| StridedBegin::of(call).is_some()) {
        return Ok(());
    }
    inits.into_iter().for_each(|init| init.set_chunk(1));
    environment.set_mode(mode::GENERIC);
    (parts.into_iter().flat_map(Fork::all_in)).for_each(|fork| fork.add_wrapper(code));
    Ok(())
}
