//! The checker's models: which accesses are ordered, which conflict, and which bits are undefined.
//! This layer executes nothing and words no reports.

mod cell;
mod clock;
mod order;
mod reads;
mod shadow;
mod stripe;
mod taint;

use rustc_hash::FxHashMap;

pub use self::cell::{Action, Conflict, Observer, Record};
pub use self::clock::Clock;
pub use self::order::Order;
pub use self::reads::Race;
use self::reads::{Discards, OpenReads};
pub use self::shadow::Shadow;
pub use self::stripe::Stripe;
pub use self::taint::{Source, Taint, TaintRows};
use crate::memory::Handle;

/// The state of global memory during one launch. A kernel's end orders everything.
#[derive(Default)]
pub struct GlobalChecks {
    shadows: Vec<Shadow>,
    /// One for each resident warp, by its seat.
    pub open_reads: Vec<OpenReads>,
    pub discards: Discards,
    /// The 8-byte words to which undefined bits were copied, by address.
    taint: FxHashMap<u64, Taint>,
}

impl GlobalChecks {
    #[inline]
    pub fn shadow(&mut self, handle: Handle) -> &mut Shadow {
        if self.shadows.len() <= handle {
            self.shadows.resize_with(handle + 1, Shadow::default);
        }
        &mut self.shadows[handle]
    }

    /// Makes a place for one more resident warp.
    pub fn add_seat(&mut self) -> usize {
        self.open_reads.push(OpenReads::default());
        self.open_reads.len() - 1
    }

    /// Holds back the part of a race whose read has not been used, and returns any other part.
    pub fn unless_unused(&mut self, race: Race) -> Option<Race> {
        let Some(reader) = race.conflict.plain_read() else {
            return Some(race);
        };
        let deferred = self
            .open_reads
            .iter_mut()
            .fold(0, |lanes, reads| lanes | reads.defer(reader, &race));
        let conflict = race
            .conflict
            .with_readers(!deferred & !self.discards.lanes(reader, race.address))?;
        Some(Race { conflict, ..race })
    }

    pub fn has_taint(&self) -> bool {
        !self.taint.is_empty()
    }

    pub fn taint(&self, address: u64) -> Taint {
        self.taint
            .get(&(address / 8))
            .copied()
            .unwrap_or(Taint::CLEAN)
    }

    pub fn set_taint(&mut self, address: u64, taint: Taint) {
        if taint.bits == 0 {
            self.taint.remove(&(address / 8));
        } else {
            self.taint.insert(address / 8, taint);
        }
    }
}

/// The state of one block and its shared memory.
#[derive(Default)]
pub struct BlockChecks {
    pub order: Order,
    pub shadow: Shadow,
    /// One for each 8 bytes.
    pub taint: Vec<Taint>,
}

impl BlockChecks {
    pub fn start(&mut self, block: u32, blocks: u64, warps: usize, shared_bytes: usize) {
        self.order.start(block, blocks, warps);
        self.shadow = Shadow::default();
        self.taint.clear();
        self.taint.resize(shared_bytes / 8, Taint::UNWRITTEN);
    }
}
