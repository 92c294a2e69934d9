//! Chooses how many records a reduction over a kernel's teams gets, and how many teams take part.
//!
//! ```text
//! environment { …, record bytes 8, records 1024 }    =>   { …, 8, 1024 }, for 2048 teams
//! call @__devicertl_reduce_league(…, 8, 0, …)        =>   call …(…, 8, 1024, …)
//! ```
//!
//! Any number of records is legal, since further teams take turns at one. Running fewer teams is legal
//! if the kernel is one strided loop and cannot ask for its teams.
//!
//! libomptarget allocates the records for each launch. It keeps small blocks for reuse, and gets larger
//! ones from the driver, whose `cuMemFree` waits for the whole device. So the records fit a small block
//! unless the teams would need too many turns.

use anyhow::Result;
use devicertl::protocol::mode;
use devicertl_llvm::Function;
use devicertl_toolkit::Vendor;

use crate::analysis::calls::reached_from;
use crate::ir::calls::LeagueReduce;
use crate::ir::kernel::{Environment, Field};
use crate::ir::marks::{CombinedLoop, Mark};
use crate::ir::workspace::{Kind, League, Plan, Workspace};

/// What clang asks the host for, unless a flag says otherwise.
const DEFAULT_RECORDS: u64 = 1024;
/// Teams of 128 threads that about fill the largest GPU. More would only add records to reduce.
const ENOUGH_TEAMS: u64 = 2048;
/// Above the 3200 teams that libomptarget launches by default, so that none shares a record.
const AMPLE_RECORDS: u64 = 4096;
/// With no more teams than this, a thread's number in the league fits an `int`.
const NARROW_TEAMS: u64 = 1 << 20;
/// The largest block that libomptarget keeps.
const POOLED_BYTES: u64 = 8 << 10;
/// Each turn at the records is a round trip to memory. Teams are given up to stay within the first
/// number, down to [`FEWEST_TEAMS`], and the pool is given up to stay within the second.
const FEW_TURNS: u64 = 4;
const MOST_TURNS: u64 = 8;
const FEWEST_TEAMS: u64 = 1024;
const LARGE_BLOCK: u64 = 256;
const MOST_BYTES: u64 = 8 << 20;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let (mut league, plan) = (League::default(), workspace.plan);
    for kernel in workspace.kernels() {
        let environment = Environment::of(workspace, &kernel.name());
        if let Some(environment) =
            environment.filter(|_| plan.is_none_or(|it| it.kind != Kind::Bare))
        {
            league = arrange(kernel, environment, plan, workspace.options.vendor());
        }
    }
    workspace.plan = plan.map(|plan| Plan { league, ..plan });
    if let Some(teams) = plan.and(league.most_teams) {
        workspace.note(format!("at most {teams} teams share the loop"));
    }
    if let Some(records) = plan.and(league.shared_records) {
        workspace.note(format!(
            "{records} records for the reduction; more teams than that take turns"
        ));
    }
    Ok(())
}

fn arrange(
    kernel: Function<'_>,
    environment: Environment<'_>,
    plan: Option<Plan>,
    vendor: Vendor,
) -> League {
    let functions = reached_from([kernel]);
    let calls = functions.iter().flat_map(|function| function.calls());
    let reductions = Vec::from_iter(calls.filter_map(LeagueReduce::of));
    let has_thread_teams = plan.is_some_and(|plan| plan.kind == Kind::ThreadTeams);
    let is_one_loop = environment.mode() != mode::GENERIC
        && (functions.iter()).any(|&it| CombinedLoop::of(it) == Some(CombinedLoop::Strided));
    let can_limit = has_thread_teams || is_one_loop && plan.is_some_and(|plan| plan.hides_teams);
    let limit = |teams| League {
        most_teams: can_limit.then_some(teams),
        shared_records: None,
    };

    let Some(bytes) = reductions.iter().map(|each| each.bytes()).max() else {
        return limit(NARROW_TEAMS);
    };
    environment.set(Field::RecordBytes, bytes);
    if !environment.has(Field::Records) {
        // From clang 23 on, the host makes a record for each team.
        (reductions.iter()).for_each(|each| each.set_records(u32::MAX.into()));
        return limit(ENOUGH_TEAMS);
    }
    let stated_teams = Some(environment.get(Field::MaxTeams)).filter(|&teams| teams > 0);
    let pooled = POOLED_BYTES / bytes;
    // On AMD the code for turns takes so many registers that a compute unit holds fewer blocks.
    let most_turns = if vendor == Vendor::Amd { 1 } else { MOST_TURNS };
    let mut teams = match can_limit {
        true => stated_teams.unwrap_or(u64::MAX).min(ENOUGH_TEAMS),
        false => stated_teams.unwrap_or(AMPLE_RECORDS),
    };
    if can_limit && pooled * most_turns >= FEWEST_TEAMS {
        // Half as many larger blocks, such as AMD's, have as many threads.
        let has_large_blocks = environment.get(Field::MaxThreads) >= LARGE_BLOCK;
        let turns = if has_large_blocks { 1 } else { FEW_TURNS };
        teams = teams.min((pooled * turns).max(FEWEST_TEAMS));
    }
    let records = match environment.get(Field::Records) {
        DEFAULT_RECORDS if teams <= pooled * most_turns => teams.min(pooled),
        DEFAULT_RECORDS => teams.min((MOST_BYTES / bytes).max(DEFAULT_RECORDS)),
        chosen => chosen.max(1),
    };
    environment.set(Field::Records, records);
    reductions.iter().for_each(|each| each.set_records(records));
    if stated_teams.is_some_and(|stated| stated <= records) {
        return League::default();
    }
    League {
        shared_records: (!can_limit || teams > records).then_some(records),
        ..limit(teams)
    }
}
