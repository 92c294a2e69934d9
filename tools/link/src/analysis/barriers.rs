//! Where serial code needs a barrier.
//!
//! One goes in front of an access only if another thread may have made a conflicting one since the
//! last barrier. So a kernel that only opens a region has none.

use std::collections::{BTreeMap, BTreeSet};

use super::effects::Access;
use super::points_to::ELSEWHERE;

/// A piece of serial code, as the team's memory sees it.
pub enum Step {
    /// The main thread runs it alone.
    MainThread(Access),
    /// All threads run it.
    Team(Access),
    /// As `Team`, for the loop of a kernel that is one `distribute parallel for`. If it wrote what the
    /// team has read for its clauses, it would race with the other teams, so it can only if there is none.
    Distributed(Access),
    /// It has a barrier of its own.
    Synchronizing,
}

/// Steps that follow one another, and the numbers of the segments that can come after them.
pub struct Segment {
    pub steps: Vec<Step>,
    pub successors: Vec<usize>,
}

/// The accesses since the last barrier.
#[derive(Clone, Default)]
struct Pending {
    by_main_thread: Access,
    by_team: Access,
}

/// When a barrier is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    InSoleTeam,
    Always,
}

impl Pending {
    fn need_before(&self, step: &Step) -> Option<Need> {
        let (Step::MainThread(access) | Step::Team(access) | Step::Distributed(access)) = step
        else {
            return None;
        };
        let mut earlier = self.by_team.clone();
        if !matches!(step, Step::MainThread(_)) {
            earlier.add(&self.by_main_thread);
        }
        if !earlier.conflicts_with(access) {
            return None;
        }
        earlier.reads.remove(&ELSEWHERE);
        match matches!(step, Step::Distributed(_)) && !earlier.conflicts_with(access) {
            true => Some(Need::InSoleTeam),
            false => Some(Need::Always),
        }
    }
}

/// The segment and the step of each that needs a barrier in front. Segment 0 is the first.
pub fn plan(segments: &[Segment]) -> BTreeMap<(usize, usize), Need> {
    let mut barriers = BTreeMap::new();
    let mut at_start: Vec<Option<Pending>> = vec![None; segments.len()];
    at_start[0] = Some(Pending::default());
    let mut waiting = BTreeSet::from([0]);
    while let Some(number) = waiting.pop_first() {
        let mut pending = at_start[number].clone().unwrap_or_default();
        for (index, step) in segments[number].steps.iter().enumerate() {
            if let Some(need) = pending.need_before(step) {
                let known = barriers.entry((number, index)).or_insert(need);
                *known = need.max(*known);
            }
            if barriers.get(&(number, index)) == Some(&Need::Always) {
                pending = Pending::default();
            }
            match step {
                Step::MainThread(access) => _ = pending.by_main_thread.add(access),
                Step::Team(access) | Step::Distributed(access) => _ = pending.by_team.add(access),
                Step::Synchronizing => pending = Pending::default(),
            }
        }
        for &successor in &segments[number].successors {
            let is_new = at_start[successor].is_none();
            let known = at_start[successor].get_or_insert_default();
            if known.by_main_thread.add(&pending.by_main_thread)
                | known.by_team.add(&pending.by_team)
                | is_new
            {
                waiting.insert(successor);
            }
        }
    }
    barriers
}

#[cfg(test)]
mod tests {
    use super::Step::{Distributed, MainThread, Synchronizing, Team};
    use super::*;

    const NONE: [usize; 0] = [];

    fn reads(object: usize) -> Access {
        let reads = [object].into();
        Access {
            reads,
            ..Access::default()
        }
    }

    fn writes(object: usize) -> Access {
        let writes = [object].into();
        Access {
            writes,
            ..Access::default()
        }
    }

    fn barriers(steps: Vec<Step>, is_loop: bool) -> Vec<usize> {
        let successors = Vec::from_iter(is_loop.then_some(0));
        let planned = plan(&[Segment { steps, successors }]);
        planned.into_keys().map(|(_, step)| step).collect()
    }

    #[test]
    fn only_conflicts_between_threads_get_one() {
        let apart = vec![
            MainThread(writes(1)),
            MainThread(reads(1)),
            Team(reads(2)),
            Team(reads(2)),
        ];
        assert_eq!(barriers(apart, true), NONE);
        assert_eq!(
            barriers(vec![MainThread(writes(1)), Team(reads(1))], false),
            [1]
        );
        assert_eq!(
            barriers(vec![Team(reads(1)), MainThread(writes(1))], false),
            [1]
        );
        assert_eq!(
            barriers(
                vec![Team(writes(1)), Synchronizing, MainThread(reads(1))],
                false
            ),
            NONE
        );
    }

    #[test]
    fn a_loop_carries_conflicts_around() {
        assert_eq!(barriers(vec![Team(writes(1))], false), NONE);
        assert_eq!(barriers(vec![Team(writes(1))], true), [0]);
        assert_eq!(
            barriers(vec![MainThread(writes(1)), Team(reads(1))], true),
            [0, 1]
        );
    }

    #[test]
    fn a_distributed_loop_waits_for_reads_only_in_a_sole_team() {
        let need = |first| {
            let (steps, successors) = (vec![first, Distributed(writes(0))], Vec::new());
            plan(&[Segment { steps, successors }]).remove(&(0, 1))
        };
        assert_eq!(need(Team(reads(0))), Some(Need::InSoleTeam));
        assert_eq!(need(MainThread(writes(0))), Some(Need::Always));
        assert_eq!(need(Team(reads(1))), None);
    }
}
