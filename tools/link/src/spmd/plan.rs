//! Decides whether the unit's kernel is SPMD-ized. It changes no code.
//!
//! ```text
//! define @kernel { … call @__kmpc_parallel_60(…) … }     ; a plan
//! define @kernel { … call @omp_set_num_threads(…) … }    ; none: a main thread and workers
//! ```
//!
//! It can be if the step sees every region that the serial code opens, and the regions' sizes depend on
//! their clauses alone. Any other kernel keeps the general entry points, which are right for all.

use anyhow::Result;
use devicertl::protocol::mode;

use crate::analysis::abilities::{Finder, runs_construct};
use crate::analysis::serial;
use crate::ir::callees::Abilities;
use crate::ir::marks::is_raw;
use crate::ir::names::clang;
use crate::ir::workspace::{Kind, League, Plan, Workspace};

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let (Some(kernel), Some(info)) = (workspace.sole_kernel(), &workspace.unit.kernel) else {
        return Ok(());
    };
    if !is_raw(kernel) {
        workspace.note("general entry points, since plain clang has optimized it already");
        return Ok(());
    }
    let is_started = !workspace.calls_of(clang::KERNEL_START).is_empty();
    let kind = match workspace.environment().filter(|_| is_started) {
        None => Kind::Bare,
        Some(_) if info.has_thread_teams => Kind::ThreadTeams,
        Some(environment) if environment.mode() == mode::GENERIC => Kind::Generic,
        Some(_) => Kind::Spmd,
    };
    let obstacle = kind
        .has_serial_code()
        .then(|| serial::obstacle(workspace, kernel, info));
    if let Some(obstacle) = obstacle.flatten() {
        workspace.note_general(&obstacle);
        return Ok(());
    }
    let abilities = Finder::new(workspace.runtime).of([kernel], runs_construct)?;
    workspace.plan = Some(Plan {
        kind,
        league: League::default(),
        hides_teams: !abilities.may(Abilities::TELL_TEAMS),
        hides_block_size: !abilities.may(Abilities::TELL_BLOCK_SIZE),
        has_unseen_calls: true,
    });
    Ok(())
}
