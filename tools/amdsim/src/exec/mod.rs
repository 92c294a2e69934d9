//! Running a launch: the resident blocks' waves take turns, in an order that the seed chooses.

mod access;
mod compute;
mod host_cache;
mod progress;
mod registers;
mod stack;
mod step;
mod traffic;
mod wave;

use std::sync::Arc;

use ptxsim_common::random::Choices;
use ptxsim_records::Counts;

use crate::memory::Region;
use crate::report::Fault;
use crate::{CodeObject, Descriptor, Dispatch, ReportKind, Simulator};
use compute::Alu;
use host_cache::HostCache;
use progress::{Stall, Turn};
use wave::{Block, State, Wave};

/// A turn has up to 2 to this power instructions.
const LONGEST_TURN_LOG: usize = 10;
/// How many waves a report of a hang describes.
const WAVES_SHOWN: usize = 8;

/// The kind of a report, and its lines.
type Failure = (ReportKind, Vec<String>);

#[derive(Default)]
pub struct Totals {
    pub counts: Counts,
    pub cache_controls: u64,
    pub global_atomics: u64,
    pub stack_bytes: u64,
}

pub struct Launch<'a> {
    simulator: &'a Simulator,
    code: &'a [Arc<CodeObject>],
    dispatch: &'a Dispatch,
    kernel: Descriptor,
    start_time: u64,
    alu: Box<Alu>,
    /// The parts of global memory that were used last.
    recent: Vec<Arc<Region>>,
    host_cache: HostCache,
    choices: Choices,
    /// Counts the writes that gave global memory or LDS a new value, the waves that ended, and the
    /// readings of the clock.
    changes: u64,
    turn: Turn,
    totals: Totals,
}

impl<'a> Launch<'a> {
    pub fn new(
        simulator: &'a Simulator,
        code: &'a [Arc<CodeObject>],
        dispatch: &'a Dispatch,
        kernel: Descriptor,
        start_time: u64,
    ) -> Self {
        Self {
            simulator,
            code,
            dispatch,
            kernel,
            start_time,
            alu: Alu::new(),
            recent: Vec::new(),
            host_cache: HostCache::default(),
            choices: Choices::new(simulator.options().seed, 0),
            changes: 0,
            turn: Turn::default(),
            totals: Totals::default(),
        }
    }

    /// Runs all blocks, of which at most `resident` exist at once.
    pub fn run(mut self, resident: usize) -> Result<Totals, Failure> {
        let grid = self.dispatch.grid().map(u64::from);
        let mut unstarted = 0..grid.into_iter().fold(1, u64::saturating_mul);
        let (mut blocks, mut stall) = (Vec::new(), Stall::default());
        loop {
            blocks.retain(|block: &Block| !block.has_ended());
            for number in unstarted.by_ref().take(resident - blocks.len()) {
                let options = self.simulator.options();
                blocks.push(Block::start(number, self.dispatch, &self.kernel, options));
            }
            if blocks.is_empty() {
                self.host_cache.write_back();
                return Ok(self.totals);
            }
            let changes = self.changes;
            for index in self.order(blocks.len()) {
                self.give_turns(&mut blocks[index], &mut stall)?;
            }
            if self.changes != changes {
                stall = Stall::default();
            } else if let Err(evidence) = stall.end_round() {
                return Err(self.hang(evidence, &blocks, unstarted.end - unstarted.start));
            }
        }
    }

    /// The numbers below `count`, from a chosen one on in a chosen direction.
    fn order(&mut self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let first = self.choices.below(count);
        let step = [1, count - 1][self.choices.below(2)];
        (0..count).map(move |index| (first + index * step) % count)
    }

    fn give_turns(&mut self, block: &mut Block, stall: &mut Stall) -> Result<(), Failure> {
        for index in self.order(block.waves.len()) {
            let wave = &mut block.waves[index];
            if wave.state != State::Ready || wave.watch.is_spinning(self.changes) {
                continue;
            }
            let longest = 1 << (LONGEST_TURN_LOG - self.choices.below(LONGEST_TURN_LOG));
            let length = longest - self.choices.below(longest / 2);
            self.turn = Turn::default();
            if let Err(fault) = self.run_turn(wave, &block.lds, length as u64) {
                return Err(self.explain(*fault, wave, index, block.number));
            }
            wave.after_turn(self.turn, self.changes);
            stall.note(self.turn);
        }
        block.open_barrier();
        Ok(())
    }

    fn code_at(&self, address: u64) -> Option<&'a CodeObject> {
        self.code
            .iter()
            .map(Arc::as_ref)
            .find(|code| code.has_code_at(address))
    }

    fn place(&self, address: u64) -> String {
        (self.code_at(address))
            .map_or_else(|| format!("{address:#x}"), |code| code.describe(address))
    }

    fn explain(&self, fault: Fault, wave: &Wave, index: usize, block: u64) -> Failure {
        let who = match fault.lane {
            Some(lane) => format!("thread {}", index * crate::LANES + lane),
            None => format!("wave {index}"),
        };
        let mut lines = vec![
            format!("{who} of block {block} {}", fault.deed),
            format!("  at {}", self.place(wave.current)),
        ];
        if let Some(start) = wave
            .write_back
            .filter(|_| fault.kind == ReportKind::UnfinishedRelease)
        {
            lines.push(format!(
                "no s_waitcnt vmcnt(0) came after {}",
                self.place(start)
            ));
        }
        (fault.kind, lines)
    }

    fn hang(&self, evidence: String, blocks: &[Block], unstarted: u64) -> Failure {
        let mut waves: Vec<_> = (blocks.iter())
            .flat_map(|block| {
                (0..)
                    .zip(&block.waves)
                    .map(|(index, wave)| (block.number, index, wave))
            })
            .filter(|(.., wave)| wave.state != State::Ended)
            .collect();
        // Those at a barrier only wait for the others, which are the ones to look at.
        waves.sort_by_key(|(.., wave)| wave.state == State::AtBarrier);
        let mut lines = vec![evidence];
        for (block, index, wave) in waves.iter().take(WAVES_SHOWN) {
            let deed = if wave.state == State::AtBarrier {
                "waits"
            } else {
                "spins"
            };
            let lanes = wave.registers.exec();
            lines.push(format!(
                "wave {index} of block {block} {deed} with the lanes {lanes:#x}"
            ));
            lines.push(format!("  at {}", self.place(wave.current)));
        }
        if waves.len() > WAVES_SHOWN {
            lines.push(format!("so do {} more waves", waves.len() - WAVES_SHOWN));
        }
        if unstarted > 0 {
            lines.push(format!(
                "{unstarted} of the blocks cannot start before one of these ends"
            ));
        }
        (ReportKind::Hang, lines)
    }
}
