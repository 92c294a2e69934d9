//! Makes one strided loop of a worksharing loop whose threads take single iterations in turn.
//!
//! ```text
//! call @__kmpc_for_static_init_4(…, 33, …, 1)       a strided loop over the threads of the team
//! for each of the thread's chunks:             =>
//!   for the chunk's one iteration: body
//! ```
//!
//! Legal since each thread keeps its iterations and their order. clang 23's schedule for a combined
//! loop with a reduction is the same over the threads of all teams.

use anyhow::Result;
use devicertl::protocol::{Among, schedule};
use devicertl_llvm::Function;

use crate::ir::code::Code;
use crate::ir::marks::{CombinedLoop, Mark};
use crate::ir::static_loop::{Construct, StaticInit, StaticLoop};

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let inits = StaticInit::all_in(function, Construct::For).into_iter();
    for each in Vec::from_iter(inits.filter_map(StaticLoop::of)) {
        if each.init.has_unit_chunks() {
            each.stride(code, Among::TeamThreads);
        } else if each.init.schedule() == Some(schedule::AMONG_ALL_THREADS) {
            each.stride(code, Among::LeagueThreads);
            CombinedLoop::Strided.put_on(function);
        }
    }
    Ok(())
}
