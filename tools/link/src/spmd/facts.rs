//! Answers the runtime's other questions about an SPMD-ized kernel.
//!
//! ```text
//! call @__devicertl_fact_keeps_state()   =>   false, if no code can read or change a thread's state
//! call @__devicertl_fact_team_size()     =>   the size that the region was called with
//! call @__devicertl_fact_most_teams()    =>   the limit that `size-records` has chosen
//! ```
//!
//! Legal since all of the runtime that the kernel's code needs is linked in first. So a call that leaves
//! the unit is seen even if a routine such as `qsort` makes it, and then the state is kept.

use anyhow::Result;
use devicertl_llvm::Builder;

use crate::analysis::calls;
use crate::ir::calls::RegionCall;
use crate::ir::marks::{Mark, Role};
use crate::ir::names::fact;
use crate::ir::workspace::{Plan, Workspace};

pub fn run(workspace: &mut Workspace<'_, '_>, plan: Plan) -> Result<()> {
    workspace.link(&[])?;
    let has_unseen_calls = calls::has_unseen(workspace);
    let is_asked = |fact| !workspace.calls_of(fact).is_empty();
    let reason = match () {
        () if has_unseen_calls => Some("a call through a pointer or into foreign code may need it"),
        () if is_asked(fact::CHANGES_STATE) => {
            Some("tasks, control variables, dynamic loops or shared locals change it")
        }
        () if is_asked(fact::POSITION) => {
            Some("some code runs at a level that only the thread knows")
        }
        () => None,
    };
    for call in workspace.calls_of(fact::TEAM_SIZE) {
        let region = call.function();
        if Role::of(region) == Some(Role::PartialRegion) {
            call.replace_with(RegionCall::size_within(
                workspace,
                &Builder::at_start(region),
                region,
            ));
        }
    }
    workspace.answer(fact::KEEPS_STATE, reason.is_some().into());
    if let Some(reason) = reason {
        workspace.note(format!("thread state in shared memory, since {reason}"));
    }
    if let Some(teams) = plan.league.most_teams {
        workspace.answer(fact::MOST_TEAMS, teams);
    }
    workspace.plan = Some(Plan {
        has_unseen_calls,
        ..plan
    });
    workspace.close_questions();
    workspace.simplify()?;
    workspace.pass_launch();
    Ok(())
}
