//! A block's barriers. A warp arrives once all its remaining lanes wait at the same one.

use super::block::{BARRIERS, Block};
use super::step::{Run, backtrace};
use super::warp::{Group, Wait};
use super::{Grid, Outcome};
use crate::check::Clock;
use crate::error::ReportKind;
use crate::lanes::{self, Mask, WARP_SIZE};
use crate::limits::MAX_BLOCK_THREADS;
use crate::program::{Barrier, BarrierKind, Op, Program, Slot};

/// The state of one barrier between two completions.
#[derive(Default)]
pub struct Gate {
    pub arrivals: u32,
    /// The warps that have arrived, and wait unless they only signalled.
    pub warps: Mask,
    /// 0 for the whole block.
    threads: u32,
    voters: u32,
    votes: u32,
    /// For the checker: the first warp to arrive, and what the arrivals have published.
    first: Option<(usize, Group)>,
    published: Clock,
}

impl Gate {
    pub fn reset(&mut self) {
        if self.arrivals != 0 {
            *self = Self::default();
        }
    }
}

fn barrier_at(program: &Program, group: &Group) -> Barrier {
    let Op::Barrier(barrier) = program.at(group.pc).op else {
        unreachable!("the group waits at a barrier")
    };
    barrier
}

impl Run<'_, '_> {
    pub fn barrier(&mut self, barrier: Barrier, inputs: &[Slot]) -> Outcome {
        let operands = |lane: usize| [0, 1].map(|index| self.read(inputs[index])[lane] as u32);
        let leader = lanes::first(self.group.lanes);
        let [number, threads] = operands(leader);
        let lacks_count = barrier.kind == BarrierKind::Arrive && threads == 0;
        if number as usize >= BARRIERS
            || !threads.is_multiple_of(WARP_SIZE as u32)
            || threads > MAX_BLOCK_THREADS
            || lacks_count
        {
            let what = format!(
                "named barrier {number} for {threads} threads; there are {BARRIERS} barriers, and they count whole warps"
            );
            return Err(self.fault(ReportKind::IllegalInstruction, leader, &what));
        }
        if !inputs[..2].iter().all(|slot| slot.is_constant()) {
            let others =
                lanes::filter(self.group.lanes, |lane| operands(lane) != [number, threads]);
            if others != 0 {
                let others = self.group.split(others);
                self.park(others);
            }
        }
        self.group.wait = Wait::Barrier { number, threads };
        self.reschedule();
        Ok(())
    }
}

impl Block {
    /// Acts on where a warp stands after its turn.
    pub fn settle(&mut self, grid: &mut Grid<'_>, index: usize) -> Outcome {
        let warp = &self.warps[index];
        if warp.live == 0 {
            self.live &= !(1 << index);
            for number in 0..BARRIERS {
                if self.gates[number].arrivals != 0 {
                    self.open_if_full(grid, number);
                }
            }
        } else if let wait @ Wait::Barrier { number, threads } = warp.groups[0].wait
            && warp.groups.iter().all(|group| group.wait == wait)
        {
            if grid.checking {
                self.check_arrival(grid, index, number as usize, threads)?;
            }
            self.arrive(grid, index, number as usize, threads);
            self.open_if_full(grid, number as usize);
        }
        Ok(())
    }

    fn arrive(&mut self, grid: &mut Grid<'_>, index: usize, number: usize, threads: u32) {
        let (gate, warp) = (&mut self.gates[number], &mut self.warps[index]);
        grid.stats.barriers += 1;
        gate.arrivals += 1;
        gate.warps |= 1 << index;
        gate.threads = threads;
        for group in &mut warp.groups {
            match barrier_at(grid.program, group).kind {
                BarrierKind::Sync => {}
                BarrierKind::Arrive => group.resume(),
                _ => {
                    let predicate = grid.program.inputs(grid.program.at(group.pc))[2];
                    let predicates =
                        super::warp::read(&warp.registers, grid.program, group.base, predicate);
                    gate.voters += group.lanes.count_ones();
                    gate.votes += lanes::truths(group.lanes, predicates).count_ones();
                }
            }
        }
    }

    /// Warps that have exited do not hold up a barrier for the whole block. A counted one waits.
    fn open_if_full(&mut self, grid: &Grid<'_>, number: usize) {
        let gate = &self.gates[number];
        let is_for_all = gate.threads == 0;
        let is_full = if is_for_all {
            self.live & !gate.warps == 0
        } else {
            gate.arrivals * WARP_SIZE as u32 >= gate.threads
        };
        if !is_full {
            return;
        }
        let gate = std::mem::take(&mut self.gates[number]);
        if grid.checking && is_for_all {
            self.commons.checks.order.sync_block();
        }
        for index in lanes::each(gate.warps) {
            let warp = &mut self.warps[index];
            // A warp that only signalled may since have begun to gather for the next round.
            let is_here = |group: &Group| matches!(group.wait, Wait::Barrier { number: at, .. } if at as usize == number);
            if !warp.groups.iter().all(is_here) {
                continue;
            }
            if !gate.published.is_empty() {
                self.commons
                    .checks
                    .order
                    .acquire(index, warp.live, &gate.published);
            }
            for group in &mut warp.groups {
                if let Some(output) = grid.program.outputs(grid.program.at(group.pc)).first() {
                    let result = match barrier_at(grid.program, group).kind {
                        BarrierKind::All => (gate.votes == gate.voters).into(),
                        BarrierKind::Any => (gate.votes != 0).into(),
                        _ => gate.votes.into(),
                    };
                    let row = &mut warp.registers[group.base + output.index()];
                    lanes::for_each(group.lanes, |lane| row[lane] = result);
                }
                group.resume();
            }
        }
    }

    /// An aligned barrier must be the same instruction for a whole warp, and for the whole block
    /// if it has no thread count.
    fn check_arrival(
        &mut self,
        grid: &Grid<'_>,
        index: usize,
        number: usize,
        threads: u32,
    ) -> Outcome {
        let (gate, groups) = (&mut self.gates[number], &self.warps[index].groups);
        let (first_warp, first) = gate.first.get_or_insert_with(|| (index, groups[0].clone()));
        let diverge = |a: &Group, b: &Group| {
            !a.position().eq(b.position())
                && (barrier_at(grid.program, a).aligned || barrier_at(grid.program, b).aligned)
        };
        let counts_differ =
            gate.arrivals != 0 && threads != gate.threads && threads.min(gate.threads) != 0;
        let pair = if let Some(other) = groups.iter().find(|other| diverge(&groups[0], other)) {
            Some([(index, &groups[0]), (index, other)])
        } else {
            (counts_differ || threads == 0 && diverge(first, &groups[0]))
                .then_some([(*first_warp, &*first), (index, &groups[0])])
        };
        if let Some(pair) = pair {
            let mut details = Vec::new();
            for (warp, group) in pair {
                let thread = grid.thread_name(
                    self.commons.index,
                    warp * WARP_SIZE + lanes::first(group.lanes),
                );
                let aligned = if barrier_at(grid.program, group).aligned {
                    "aligned "
                } else {
                    ""
                };
                details.push(format!(
                    "{thread} arrived at {aligned}{}",
                    super::stuck::describe_wait(group.wait)
                ));
                details.extend(backtrace(grid.program, group));
            }
            return Err(grid.report(ReportKind::BarrierDivergence, details));
        }
        if threads != 0 {
            self.commons
                .checks
                .order
                .release(index, lanes::ALL, &mut gate.published);
        }
        Ok(())
    }
}
