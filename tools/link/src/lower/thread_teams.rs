//! Makes each thread a team, in a kernel that distributes loops over its teams and opens no region.
//!
//! ```text
//! mode 1, generic                                     =>   mode 2, SPMD
//! call @__kmpc_distribute_static_init_4(…, 92, …)     =>   a strided loop over the threads of all teams
//! ```
//!
//! Such a team would be a block with one thread at work. OpenMP leaves the number of teams open if no
//! clause gives it, but a setting may limit it, and `dist_schedule(static)` promises each one run of
//! iterations. So this is legal only if the program cannot tell its teams apart or count them:
//!
//! - It does not ask for its team, and a team has no memory but its thread's own.
//! - No private variable carries a value through the iterations.
//! - Outside the loops, nothing happens but the start and the end of private variables.
//!
//! A limit of one thread, which clang sets for `simd`, is one for each team. So it no longer limits the block.

use anyhow::Result;
use devicertl::protocol::{Among, mode, schedule};
use devicertl_llvm::{Block, Call, Function, Instruction, Opcode, Value, closure};

use crate::analysis::abilities::Finder;
use crate::analysis::effects::Analysis;
use crate::analysis::loop_state::{
    Blocks, blocks_of, carries_state, reduction_variables, with_effects,
};
use crate::analysis::points_to::ELSEWHERE;
use crate::ir::calls::{Reduce, Scope};
use crate::ir::code::{Code, Program};
use crate::ir::kernel::{Environment, Field, parts_from};
use crate::ir::names::clang;
use crate::ir::static_loop::{self, Construct, StaticInit, StaticLoop};
use crate::ir::strided_loop::{self, StridedBegin};

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let Program {
        code, kernel_info, ..
    } = program;
    let finder = Finder::new(code.runtime);
    for kernel in code.kernels() {
        // A `num_teams` clause gives a lower bound, even if its value is not a constant.
        let environment = Environment::of(code, &kernel.name());
        if let Some(environment) = environment.filter(|it| it.get(Field::MinTeams) == 0)
            && let Some(loops) = Loops::of(kernel)
            && finder.of([kernel], runs_distribute)?.is_empty()
            && loops.hide_their_teams(code)
            && let Some(info) = kernel_info.get_mut(&kernel.name())
        {
            loops.stride(code);
            environment.set_mode(mode::SPMD);
            environment.allow_default_block(kernel, code.options.vendor());
            info.has_thread_teams = true;
        }
    }
    Ok(())
}

/// Whether `call` is one with which a kernel starts, ends, distributes a loop or reduces over its teams.
fn runs_distribute(call: Call<'_>) -> bool {
    const FIXED: [&str; 5] = [
        clang::KERNEL_START,
        clang::KERNEL_END,
        clang::THREAD_NUMBER,
        clang::BLOCK_SIZE,
        Reduce::BUFFER,
    ];
    FIXED.contains(&&*call.target_name())
        || StaticInit::of(call).is_some_and(|init| init.construct == Construct::Distribute)
        || static_loop::is_fini(call)
        || StridedBegin::of(call).is_some_and(|begin| begin.is_among(Among::Teams))
        || strided_loop::is_step(call)
        || Reduce::of(call).is_some_and(|reduce| reduce.scope == Scope::League)
}

/// All `distribute` loops of a kernel.
struct Loops<'m> {
    teams: Function<'m>,
    clangs: Vec<StaticLoop<'m>>,
    /// Those that have their stride from the start, as flang's do.
    strided: Vec<StridedBegin<'m>>,
}

impl<'m> Loops<'m> {
    /// Nothing unless they are in one function, and none has chunks of several iterations.
    fn of(kernel: Function<'m>) -> Option<Self> {
        let starts_loop = |call| StaticInit::of(call).is_some() || StridedBegin::of(call).is_some();
        let mut parts = parts_from(kernel, kernel);
        parts.retain(|part| part.calls().any(starts_loop));
        let [teams] = parts[..] else {
            return None;
        };
        let can_stride = |it: &StaticLoop| {
            it.init.has_unit_chunks() || it.init.schedule() == Some(schedule::DISTRIBUTE)
        };
        let clangs = StaticLoop::all_in(teams, Construct::Distribute)?;
        let strided = StridedBegin::all_among(teams, Among::Teams);
        clangs.iter().all(can_stride).then_some(Self {
            teams,
            clangs,
            strided,
        })
    }

    fn hide_their_teams(&self, code: &'m Code<'_, '_>) -> bool {
        let steps = |begin: &StridedBegin<'m>| Vec::from_iter(begin.steps().iter().map(|it| **it));
        let clangs = (self.clangs.iter()).map(|it| blocks_of(*it.init.call, it.steps()));
        let strided = (self.strided.iter()).map(|it| blocks_of(*it.0, &steps(it)));
        let loops = Vec::from_iter(clangs.chain(strided));
        with_effects(code, self.teams, |analysis| {
            !loops.iter().any(|it| carries_state(code, analysis, it))
                && self.is_idle_outside(analysis, &loops)
        })
    }

    /// Whether the code that every team runs besides the `loops` only starts and ends its own variables.
    fn is_idle_outside(&self, analysis: &Analysis<'_, 'm>, loops: &[Blocks<'m>]) -> bool {
        let has_own_code = |block: &Block<'m>| !loops.iter().any(|blocks| blocks.contains(block));
        let blocks = closure([self.teams.entry()], |block| self.successors_of_all(block));
        let code = blocks
            .into_iter()
            .filter(has_own_code)
            .flat_map(Block::instructions)
            // OpenMP leaves open how often a reduction combines.
            .filter(|each| each.as_call().and_then(Reduce::of).is_none());
        let effects = Vec::from_iter(code.map(|each| (each, analysis.of_instruction(each))));
        let is_idle = (effects.iter()).all(|(each, effects)| {
            !effects.access.writes.contains(&ELSEWHERE)
                && (!effects.must_run_once || each.opcode() == Opcode::LLVMAlloca)
        });
        // A reduction counts the teams if each adds to it. Its initializer is all on the clause's line.
        let is_only_initialized = |variable| {
            let uses = effects.iter().filter(|(_, effects)| {
                effects.access.reads.contains(variable) || effects.access.writes.contains(variable)
            });
            let uses = Vec::from_iter(uses.map(|(each, _)| *each));
            let is_own_line = |it: &Instruction| it.source_lines() == uses[0].source_lines();
            uses.iter()
                .all(|it| is_own_line(it) && it.opcode() != Opcode::LLVMLoad)
        };
        let lists = Reduce::all_in(self.teams).into_iter().map(Reduce::list);
        let lists = lists
            .flat_map(|list| analysis.points_to.objects(list))
            .collect();
        let variables = &reduction_variables(analysis.points_to, self.teams) - &lists;
        is_idle && (variables.iter().filter(|&&it| it != ELSEWHERE)).all(is_only_initialized)
    }

    /// Where a team goes from `block` unless it has the total of a reduction, or the last iteration.
    fn successors_of_all(&self, block: Block<'m>) -> Vec<Block<'m>> {
        let is_flag = |address: Value<'m>| {
            self.clangs
                .iter()
                .any(|it| it.init.bounds().is_last == address)
                || self.strided.iter().any(|it| it.is_last() == address)
        };
        let tested = block.terminator().condition();
        let picks_one = tested
            .and_then(|it| it.source(Opcode::LLVMICmp))
            .is_some_and(|value| {
                value.as_call().and_then(Reduce::of).is_some()
                    || value.source(Opcode::LLVMLoad).is_some_and(is_flag)
            });
        block.successors().split_off(usize::from(picks_one))
    }

    fn stride(self, code: &'m Code<'_, '_>) {
        (self.strided.into_iter()).for_each(|begin| begin.set_among(Among::LeagueThreads));
        (self.clangs.into_iter()).for_each(|each| each.stride(code, Among::LeagueThreads));
    }
}
