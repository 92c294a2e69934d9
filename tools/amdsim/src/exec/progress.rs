//! Telling a wave that waits from one that works.
//!
//! A wave that comes back to a state that it had, while no memory has changed, will go round for ever
//! unless another wave changes some. It gets no more turns until then, and if all waves are like that
//! or at a barrier, the launch hangs. Waves that count while they poll never repeat, and meet a limit.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::wave::Wave;

/// Instructions between two fingerprints of a wave, which cost about as much as fifty.
const PROBE_INTERVAL: u64 = 1024;
/// A launch hangs after this many instructions in turns that poll, with no change to memory.
const MOST_POLLING: u64 = 1 << 26;
/// It also hangs if the host leaves it waiting for this long.
const MOST_WAITING_FOR_HOST: Duration = Duration::from_secs(60);
/// How long to leave the processor to the host's threads before polling again.
const HOST_PAUSE: Duration = Duration::from_micros(20);

/// What a wave did in one turn.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    pub instructions: u64,
    /// It slept, or used an atomic, a coherent load or a barrier.
    pub polled: bool,
    pub slept: bool,
    /// It read memory that the host may change at any time.
    pub read_host: bool,
    /// Others may need it to come round to the barrier again, even if it repeats itself.
    pub met_barrier: bool,
}

/// One wave's recent past.
#[derive(Default)]
pub struct Watch {
    /// The launch's count of changes to memory, as of which the rest holds.
    changes: u64,
    since_probe: u64,
    fingerprints: HashSet<u64>,
    repeats: bool,
}

impl Watch {
    pub fn is_spinning(&self, changes: u64) -> bool {
        self.repeats && self.changes == changes
    }
}

impl Wave {
    pub fn after_turn(&mut self, turn: Turn, changes: u64) {
        if self.watch.changes != changes || turn.read_host || turn.met_barrier {
            self.watch = Watch {
                changes,
                ..Watch::default()
            };
            return;
        }
        self.watch.since_probe += turn.instructions;
        if self.watch.since_probe >= PROBE_INTERVAL + self.stack.bytes_used() {
            self.watch.since_probe = 0;
            self.watch.repeats = !self.watch.fingerprints.insert(self.fingerprint());
        }
    }
}

/// The whole launch since it last changed memory or ended a wave.
#[derive(Default)]
pub struct Stall {
    polling: u64,
    waiting_since: Option<Instant>,
    // Of the round of turns that is under way:
    polling_in_round: u64,
    has_run: bool,
    has_worked: bool,
    has_asked_host: bool,
}

impl Stall {
    pub fn note(&mut self, turn: Turn) {
        self.has_run = true;
        self.has_worked |= !turn.slept;
        self.has_asked_host |= turn.slept && turn.read_host;
        self.polling_in_round += if turn.polled { turn.instructions } else { 0 };
    }

    /// Ends a round in which nothing changed. An error says how it is known that nothing will.
    pub fn end_round(&mut self) -> Result<(), String> {
        let round = std::mem::take(self);
        (self.polling, self.waiting_since) = (round.polling, round.waiting_since);
        if !round.has_run {
            return Err(
                "each wave waits, or repeats itself on memory that none will change".into(),
            );
        }
        if !round.has_asked_host {
            self.polling += round.polling_in_round;
            return match self.polling < MOST_POLLING {
                true => Ok(()),
                false => Err(format!(
                    "waves polled for {MOST_POLLING} instructions, and no memory changed"
                )),
            };
        }
        if !round.has_worked {
            std::thread::sleep(HOST_PAUSE);
        }
        match self
            .waiting_since
            .get_or_insert_with(Instant::now)
            .elapsed()
            < MOST_WAITING_FOR_HOST
        {
            true => Ok(()),
            false => Err(format!(
                "waves waited {MOST_WAITING_FOR_HOST:?} for the host to change its memory"
            )),
        }
    }
}
