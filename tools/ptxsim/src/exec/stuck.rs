//! Finds kernels that will never end, and says who waits where for what.

use rustc_hash::FxHashSet;

use super::block::Block;
use super::collective::collective_at;
use super::step::backtrace;
use super::warp::{Group, Wait, Warp};
use super::{Grid, Outcome, region};
use crate::error::{Report, ReportKind};
use crate::lanes::{self, Mask, WARP_SIZE};
use crate::limits::MAX_IDLE_INSTRUCTIONS;
use crate::random;

/// Instructions without progress before the first probe. Each later probe waits twice as long.
const FIRST_PROBE: u64 = 1 << 16;
/// Instructions without progress after which every lane gets a turn, since some spins look like work.
const LONGEST_STARVATION: u64 = 1 << 22;
/// A probe may digest one row of state for this many idle instructions.
const INSTRUCTIONS_PER_ROW: u64 = 32;
/// Rounds in which no warp reaches a new state, after which none ever will.
const REPEATING_ROUNDS: u32 = 16;
/// Idle passes after which a warp counts as waiting, although its state never repeats.
const WAITING_PASSES: u32 = 1 << 10;
const REMEMBERED_CHANGES: usize = 1 << 12;
const REPORTED_BLOCKS: usize = 4;
const REPORTED_PLACES: usize = 8;

/// The atomic changes that only put back a recent value, as taking and releasing a lock do.
#[derive(Default)]
pub struct Churn {
    recent: FxHashSet<u64>,
    count: u64,
}

impl Churn {
    /// `digest` stands for a change's addresses and new values.
    pub fn note(&mut self, digest: u64) {
        if self.recent.len() == REMEMBERED_CHANGES {
            self.recent.clear();
        }
        self.count += u64::from(!self.recent.insert(digest));
    }
}

/// Watches for livelock: no memory changes, and the warps only return to earlier states. Failing
/// that, they poll for very long while memory only churns.
#[derive(Default)]
pub struct Watchdog {
    progress: u64,
    idle_since: u64,
    next_probe: u64,
    shared_turns_at: u64,
    states: FxHashSet<u64>,
    repeating_rounds: u32,
    affordable_rows: u64,
    /// The progress that was not churn, and when it was last made.
    news: u64,
    news_at: u64,
    counts_polls: bool,
}

fn runnable(resident: &mut [Block]) -> impl Iterator<Item = &mut Warp> {
    resident
        .iter_mut()
        .flat_map(|block| &mut block.warps)
        .filter(|warp| warp.can_run())
}

impl Watchdog {
    /// Called after every round of turns.
    pub fn inspect(
        &mut self,
        grid: &mut Grid<'_>,
        resident: &mut [Block],
        unstarted: usize,
    ) -> Outcome {
        let now = grid.stats.warp_instructions;
        if self.progress != grid.progress || self.next_probe == 0 {
            (self.progress, self.idle_since, self.next_probe) = (grid.progress, now, FIRST_PROBE);
            grid.probing = false;
        }
        let idle = now - self.idle_since;
        if idle.min(now - self.shared_turns_at) >= LONGEST_STARVATION {
            self.shared_turns_at = now;
            runnable(resident).for_each(Warp::share_turns);
        }
        let is_stuck = if grid.probing {
            self.probe(grid, resident)
        } else if idle >= self.next_probe {
            (self.next_probe, self.affordable_rows, self.repeating_rounds) =
                (2 * idle, idle / INSTRUCTIONS_PER_ROW, 0);
            self.states.clear();
            grid.probing = true;
            idle >= MAX_IDLE_INSTRUCTIONS
                && runnable(resident).all(|warp| warp.spin.idle_passes >= WAITING_PASSES)
        } else {
            false
        };
        if is_stuck || self.only_churns(grid, resident) {
            Err(livelock(grid, resident, unstarted))
        } else {
            Ok(())
        }
    }

    fn only_churns(&mut self, grid: &Grid<'_>, resident: &mut [Block]) -> bool {
        let (now, news) = (
            grid.stats.warp_instructions,
            grid.progress - grid.churn.count,
        );
        if self.news != news {
            (self.news, self.news_at, self.counts_polls) = (news, now, false);
        }
        if now - self.news_at < MAX_IDLE_INSTRUCTIONS / 2 {
            return false;
        }
        // A warp that has polled earlier may be computing by now.
        if !std::mem::replace(&mut self.counts_polls, true) {
            let warps = resident.iter_mut().flat_map(|block| &mut block.warps);
            warps.for_each(|warp| warp.spin.polls = 0);
        }
        now - self.news_at >= MAX_IDLE_INSTRUCTIONS
            && now - self.idle_since < FIRST_PROBE
            && runnable(resident).all(|warp| warp.spin.polls >= WAITING_PASSES)
    }

    fn probe(&mut self, grid: &mut Grid<'_>, resident: &mut [Block]) -> bool {
        let mut is_new = false;
        for block in &*resident {
            for warp in block.warps.iter().filter(|warp| warp.live != 0) {
                let groups = warp
                    .groups
                    .iter()
                    .fold(0, |sum, group| sum ^ warp.fingerprint(grid.program, group));
                is_new |= self.states.insert(random::mix(
                    groups,
                    u64::from(block.commons.index) << 32 | warp.index as u64,
                ));
                let rows = (warp.registers.len() + warp.local.len()) as u64;
                self.affordable_rows = self.affordable_rows.saturating_sub(rows);
            }
        }
        self.repeating_rounds += 1;
        if is_new {
            self.repeating_rounds = 0;
            // A lane that ran before this state may have stopped short of releasing the others.
            runnable(resident).for_each(|warp| warp.spin.ran = 0);
        }
        if self.repeating_rounds < REPEATING_ROUNDS {
            grid.probing = !is_new || self.affordable_rows != 0;
            return false;
        }
        self.repeating_rounds = 0;
        let mut is_stuck = true;
        for warp in runnable(resident) {
            // Lanes that have had no turn might still release the others.
            if warp.has_starved_lanes() {
                warp.share_turns();
                is_stuck = false;
            }
        }
        is_stuck
    }
}

fn livelock(grid: &Grid<'_>, resident: &[Block], unstarted: usize) -> Box<Report> {
    let mut details: Vec<String> = resident
        .iter()
        .take(REPORTED_BLOCKS)
        .flat_map(|block| block.describe_waits(grid))
        .collect();
    if resident.len() > REPORTED_BLOCKS {
        details.push(format!(
            "{} more resident blocks are stuck",
            resident.len() - REPORTED_BLOCKS
        ));
    }
    if unstarted != 0 {
        details.push(format!(
            "{unstarted} blocks cannot start until one of the {} resident blocks ends",
            resident.len()
        ));
    }
    grid.report(ReportKind::Livelock, details)
}

pub fn describe_wait(wait: Wait) -> String {
    match wait {
        Wait::Nothing => "a loop".into(),
        Wait::Members(members) => format!("the mask {members:#010x}"),
        Wait::Barrier { number, threads: 0 } => format!("barrier {number} for the whole block"),
        Wait::Barrier { number, threads } => format!("barrier {number} for {threads} threads"),
    }
}

/// Ascending numbers as `0-31, 40`.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

impl Block {
    pub fn deadlock(&self, grid: &Grid<'_>) -> Box<Report> {
        let mut groups = self.warps.iter().flat_map(|warp| &warp.groups);
        let is_mismatch =
            grid.checking && groups.any(|group| matches!(group.wait, Wait::Members(_)));
        let mut details = self.describe_waits(grid);
        if is_mismatch {
            details.push("the missing lanes never arrive, so the block is in deadlock".into());
        }
        grid.report(
            if is_mismatch {
                ReportKind::MaskMismatch
            } else {
                ReportKind::Deadlock
            },
            details,
        )
    }

    /// One entry for each place, with all the threads that are there.
    fn describe_waits(&self, grid: &Grid<'_>) -> Vec<String> {
        let mut places: Vec<(String, Vec<String>, Vec<usize>)> = Vec::new();
        for warp in &self.warps {
            for group in &warp.groups {
                let (what, trace) = (
                    self.describe_group(grid, warp, group),
                    backtrace(grid.program, group).collect(),
                );
                let threads = lanes::each(group.lanes).map(|lane| warp.thread(lane));
                match places
                    .iter_mut()
                    .find(|place| (&place.0, &place.1) == (&what, &trace))
                {
                    Some(place) => place.2.extend(threads),
                    None => places.push((what, trace, threads.collect())),
                }
            }
        }
        let block = grid.block_name(self.commons.index);
        let omitted = places
            .len()
            .checked_sub(REPORTED_PLACES + 1)
            .map(|more| format!("{block} is stuck in {} more places", more + 1));
        let entries =
            places
                .into_iter()
                .take(REPORTED_PLACES)
                .flat_map(|(what, trace, mut threads)| {
                    threads.sort_unstable();
                    let noun = if threads.len() == 1 {
                        "thread"
                    } else {
                        "threads"
                    };
                    std::iter::once(format!("{noun} {} of {block}: {what}", ranges(&threads)))
                        .chain(trace)
                });
        entries.chain(omitted).collect()
    }

    fn describe_group(&self, grid: &Grid<'_>, warp: &Warp, group: &Group) -> String {
        let alike = warp
            .groups
            .iter()
            .filter(|other| other.wait == group.wait)
            .fold(0, |lanes, other| lanes | other.lanes);
        let list = |mask: Mask| ranges(&lanes::each(mask).collect::<Vec<_>>());
        let wait = describe_wait(group.wait);
        match group.wait {
            Wait::Nothing => match warp.spin.last_poll.filter(|_| {
                warp.spin.idle_passes != 0
                    || grid.churn.count != 0 && warp.spin.polls >= WAITING_PASSES
            }) {
                Some((pc, address)) => format!(
                    "spinning on {}, read at {}",
                    region::describe(grid, address),
                    grid.program.locate(pc)
                ),
                None => "spinning in a loop that changes nothing".into(),
            },
            Wait::Members(members) => {
                let opcode = &collective_at(grid.program, group.pc).opcode;
                let same = |other: &&Group| {
                    other.wait == group.wait
                        && collective_at(grid.program, other.pc).opcode == *opcode
                };
                let arrived = warp
                    .groups
                    .iter()
                    .filter(same)
                    .fold(0, |lanes, other| lanes | other.lanes);
                format!(
                    "waiting in {opcode} with {wait} for lanes {}",
                    list(members & warp.live & !arrived)
                )
            }
            Wait::Barrier { .. } if alike != warp.live => format!(
                "waiting at {wait}, and for lanes {} of the same warp",
                list(warp.live & !alike)
            ),
            Wait::Barrier { number, threads: 0 } => {
                format!(
                    "waiting at {wait}, which lacks warps {}",
                    list(self.live & !self.gates[number as usize].warps)
                )
            }
            Wait::Barrier { number, .. } => {
                format!(
                    "waiting at {wait}, of which {} have arrived",
                    self.gates[number as usize].arrivals as usize * WARP_SIZE
                )
            }
        }
    }
}
