//! Tells waiting from working, at the end of each pass of a loop.
//!
//! A warp that only rereads unchanged memory ends its turn. Lanes that spin while others of their
//! warp wait to join them give way, since they may be waiting for just those lanes.
//!
//! Such regular turns could starve a thread, if the lock that it wants is free only in the middle of
//! another's turn. So after a long wait, some turns end at a change to memory instead.

use super::region::{Region, Storage};
use super::step::Run;
use super::warp::{Group, Warp};
use crate::lanes::{self, Mask};
use crate::program::{Access, Pc, Slot};
use crate::{memory, random};

/// The suspicion at which a group gives way although its state has not repeated exactly.
const PATIENCE: u32 = 1 << 16;
/// What a pass adds to the suspicion if it polled, if it saw nothing new, and if it also slept or
/// failed an atomic.
const SUSPICION: [u32; 3] = [1, 1 << 6, 1 << 12];
/// States are compared only early in a run of idle passes, since a counting loop never repeats.
const COMPARED_PASSES: u32 = 8;
/// The instructions that a group is sure of once another has given way to it.
const RENEWED_BUDGET: u32 = 64;
/// Each time that a warp has waited this often, the next few changes to memory may end a turn.
const LONG_WAIT: u32 = 1 << 10;
const COURTESIES: u32 = 32;

#[derive(Clone, Copy, Default)]
struct Pass {
    polled: bool,
    saw_news: bool,
    insisted: bool,
}

#[derive(Default)]
pub struct Spin {
    pass: Pass,
    /// Digests of recent polls: place, addresses and values.
    recent: [u64; 8],
    oldest: usize,
    /// Consecutive passes that polled and saw nothing new.
    pub idle_passes: u32,
    /// How often the warp or a part of it has stood back for others.
    waits: u32,
    last_state: u64,
    /// The lanes that have run since the watchdog last cleared this.
    pub ran: Mask,
    /// The polls since the watchdog last cleared this.
    pub polls: u32,
    /// The last poll's position and generic address.
    pub last_poll: Option<(Pc, u64)>,
}

impl Spin {
    pub fn note_running(&mut self, group: &mut Group, has_company: bool) {
        self.ran |= group.lanes;
        if !has_company {
            group.suspicion = 0;
        }
    }

    pub fn note_sleep(&mut self) {
        (self.pass.polled, self.pass.insisted) = (true, true);
    }
}

impl Warp {
    /// Whether a ready lane has had no turn since the watchdog last looked.
    pub fn has_starved_lanes(&self) -> bool {
        let is_starved = |group: &Group| group.is_ready() && group.lanes & !self.spin.ran != 0;
        self.groups.iter().any(is_starved)
    }

    /// Makes each ready group give way at the end of its next pass of a loop.
    pub fn share_turns(&mut self) {
        for group in self.groups.iter_mut().filter(|group| group.is_ready()) {
            group.suspicion = PATIENCE;
        }
    }
}

impl Run<'_, '_> {
    /// Records a strong read of the addresses in `scratch`.
    pub fn note_poll(&mut self, lanes: Mask, result: Option<Slot>, insisted: bool) {
        let values = self.read(result.unwrap_or(Slot::ZERO));
        let mut sum = 0u64;
        lanes::for_each(lanes, |lane| {
            sum = sum.wrapping_add(self.scratch[lane].rotate_left(32) ^ values[lane])
        });
        let (digest, spin) = (
            random::mix(sum, u64::from(self.group.pc) << 20),
            &mut self.warp.spin,
        );
        spin.polls = spin.polls.saturating_add(1);
        spin.pass.polled = true;
        spin.pass.insisted |= insisted;
        spin.last_poll = Some((self.group.pc, self.scratch[lanes::first(lanes)]));
        if !spin.recent.contains(&digest) {
            spin.pass.saw_news = true;
            spin.oldest = (spin.oldest + 1) % spin.recent.len();
            spin.recent[spin.oldest] = digest;
        }
    }

    /// Records a change to shared or global memory.
    #[inline]
    pub fn note_change(&mut self) {
        self.grid.progress += 1;
        self.warp.spin.pass.saw_news = true;
        if self.has_company && self.recall_spinners() {
            self.reschedule();
        }
        if self.grid.courtesies != 0 {
            self.grid.courtesies -= 1;
            let has_spun = |group: &Group| group.is_ready() && group.spin_loop.is_some();
            // Seed 0 needs this too, so the choice is not the seed's.
            match random::mix(random::mix(0, self.grid.progress), 0) % 3 {
                0 => self.budget = 0,
                1 if self.warp.groups.iter().any(has_spun) => {
                    self.group.gives_way = true;
                    self.reschedule();
                }
                _ => {}
            }
        }
    }

    /// Follows [`note_change`](Self::note_change) for an atomic, which may only be toggling a lock.
    pub fn note_strong_change(&mut self, access: &Access, region: Region, lanes: Mask) {
        let (bytes, owner) = match region.storage {
            _ if access.count > 1 => return,
            Storage::Allocation(handle) => (self.grid.device.memory[handle].bytes(), u32::MAX),
            _ => (&self.block.shared[..], self.block.index),
        };
        let digest = lanes::each(lanes).fold(owner.into(), |digest, lane| {
            let address = self.scratch[lane];
            let value = memory::read(bytes, region.offset(address), access.size() as usize);
            random::mix(random::mix(digest, address), value)
        });
        self.grid.churn.note(digest);
    }

    fn note_wait(&mut self) {
        self.warp.spin.waits = (self.warp.spin.waits + 1) % LONG_WAIT;
        if self.warp.spin.waits == 0 {
            self.grid.courtesies = COURTESIES;
        }
    }

    /// Lets the groups that gave way try again, and says whether there were any.
    pub fn recall_spinners(&mut self) -> bool {
        self.warp.groups.iter_mut().fold(false, |any, group| {
            std::mem::take(&mut group.gives_way) | any
        })
    }

    pub fn repeat(&mut self, head: Pc) {
        self.group.pc = head;
        let spin = &mut self.warp.spin;
        let pass = std::mem::take(&mut spin.pass);
        let is_idle = pass.polled && !pass.saw_news;
        if pass.polled || pass.saw_news {
            spin.idle_passes = if is_idle {
                spin.idle_passes.saturating_add(1)
            } else {
                0
            };
        }
        if self.has_company
            && (self.group.spin_loop == Some(head) || self.seems_to_spin(pass, is_idle))
        {
            self.give_way(head);
        } else if is_idle || self.grid.probing {
            self.note_wait();
            self.budget = 0;
        }
    }

    fn seems_to_spin(&mut self, pass: Pass, is_idle: bool) -> bool {
        if is_idle && self.warp.spin.idle_passes <= COMPARED_PASSES {
            let state = self.warp.fingerprint(self.program, &self.group);
            if std::mem::replace(&mut self.warp.spin.last_state, state) == state {
                return true;
            }
        }
        if pass.polled {
            self.group.suspicion +=
                SUSPICION[usize::from(is_idle) + usize::from(is_idle && pass.insisted)];
        }
        self.group.suspicion >= PATIENCE
    }

    fn give_way(&mut self, head: Pc) {
        self.note_wait();
        (self.group.gives_way, self.group.spin_loop) = (true, Some(head));
        self.group.suspicion = 0;
        if let Some(renewals) = self.renewals.checked_sub(1) {
            (self.renewals, self.budget) = (renewals, self.budget.max(RENEWED_BUDGET));
        }
        self.reschedule();
    }
}
