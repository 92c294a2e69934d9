//! Gives each team of a `distribute parallel for` one parallel region, and if it can, one strided loop.
//!
//! ```text
//! for each of the team's chunks:                 call @__kmpc_parallel_60(@region, 0, last)
//!   call @__kmpc_parallel_60(@region, lb, ub)
//! region: for each of the thread's chunks:  =>   region: a strided loop over the threads of all teams
//!   for the chunk's one iteration: body
//! ```
//!
//! Without `dist_schedule`, OpenMP leaves a team's share open, so it may be one block or every n-th
//! chunk. The strided loop needs teams of one size, and threads that take single iterations in turn.
//! `schedule(static)` in a chunk of one iteration for each thread does that too, but there each
//! iteration starts with new private variables. So it qualifies only if none carries a value along.

use anyhow::Result;
use devicertl::protocol::{Among, schedule};
use devicertl_llvm::{Function, Opcode, Value};

use crate::analysis::loop_state::{blocks_of, carries_state, with_effects};
use crate::ir::calls::DispatchInit;
use crate::ir::code::Code;
use crate::ir::marks::{CombinedLoop, Mark};
use crate::ir::static_loop::{Construct, StaticInit, StaticLoop, without_conversions};
use crate::ir::strided_loop::find_last_team;

pub fn run<'m>(code: &'m Code<'_, '_>, teams: Function<'m>) -> Result<()> {
    for init in StaticInit::all_in(teams, Construct::Distribute) {
        let (Some(distribute), Some(fork)) = (StaticLoop::of(init), init.region()) else {
            continue;
        };
        let region = fork.body().expect("it was found by its parameters");
        let has_default_share = init.has_default_chunk();
        let has_one_chunk = has_default_share || init.schedule() == Some(schedule::DISTRIBUTE);
        let inner = StaticLoop::all_in(region, Construct::For).filter(|loops| {
            has_default_share
                && !loops.is_empty()
                && fork.clauses().into_iter().all(is_same_in_all_teams)
                && loops.iter().all(|each| can_stride(code, each))
        });

        if has_one_chunk {
            distribute.run_once();
        }
        let kind = if let Some(loops) = inner {
            find_last_team(code, *init.call, fork, init.bounds());
            init.call.erase();
            (loops.into_iter()).for_each(|each| each.stride(code, Among::LeagueThreads));
            CombinedLoop::Strided
        } else {
            if has_default_share {
                init.set_schedule(schedule::DISTRIBUTE);
            }
            match (DispatchInit::all_in(region).is_empty(), has_one_chunk) {
                (true, _) => CombinedLoop::Static,
                (false, true) => CombinedLoop::DynamicOnce,
                (false, false) => CombinedLoop::Dynamic,
            }
        };
        kind.put_on(region);
    }
    Ok(())
}

fn can_stride<'m>(code: &'m Code<'_, '_>, inner: &StaticLoop<'m>) -> bool {
    let is_stateless = || {
        with_effects(code, inner.init.call.function(), |analysis| {
            !carries_state(code, analysis, &blocks_of(*inner.init.call, inner.steps()))
        })
    };
    inner.init.has_unit_chunks()
        || inner.init.schedule() == Some(schedule::STATIC) && is_stateless()
}

/// Whether `value` is made of constants and of the parameters of a `teams` region alone.
fn is_same_in_all_teams(value: Value<'_>) -> bool {
    let Some(slot) = value.source(Opcode::LLVMLoad) else {
        return match value.as_instruction() {
            Some(instruction) if instruction.opcode() == Opcode::LLVMICmp => {
                instruction.operands().all(is_same_in_all_teams)
            }
            Some(_) => {
                let source = without_conversions(value);
                source != value && is_same_in_all_teams(source)
            }
            None => true,
        };
    };
    let is_local = slot.without_casts().operation() == Some(Opcode::LLVMAlloca);
    let mut writers = slot.users().into_iter();
    let is_writer = |user: &Value| user.source(Opcode::LLVMLoad).is_none();
    match (writers.find(is_writer), writers.find(is_writer)) {
        (Some(store), None) if is_local => {
            (store.source(Opcode::LLVMStore)).is_some_and(Value::is_parameter)
        }
        _ => false,
    }
}
