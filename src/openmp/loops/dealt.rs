//! The loop of a `distribute parallel for` with a dynamic schedule, as the link step runs it.
//!
//! Its team has no other loop, so the threads share only a counter. Each starts with the chunk of its
//! own number, and a team with no more chunks than threads never meets.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::dispatch::Assignment;
use super::plan::Plan;
use super::{Count, Iterations};
use crate::collective::fold::Group;
use crate::gpu::Gpu;
use crate::openmp::team::Team;
use crate::openmp::variables::shared_state;
use crate::protocol::DYNAMIC_LOOP_WORDS;

shared_state! {
    static NEXT_TICKET: PerTeam<AtomicU32>;
}

/// A thread's view of the loop.
#[derive(Clone, Copy, Debug)]
pub struct Deal<C> {
    plan: Plan<C>,
    first: C,
    has_begun: bool,
}

const _: () = assert!(size_of::<Deal<u64>>() <= size_of::<[u64; DYNAMIC_LOOP_WORDS]>());

impl<C: Count> Deal<C> {
    /// Begins a loop with chunks of `length`.
    ///
    /// # Safety
    /// All members of `team`, which is of an outermost region, reach this very call with the same loop.
    /// It is the region's only one, so the barrier between two regions has ended the loop before.
    #[inline(always)]
    pub unsafe fn begin<G: Gpu>(team: Team<G>, iterations: Iterations<C>, length: C) -> Self {
        let deal = Self {
            plan: Plan::even(iterations.span, length),
            first: iterations.first,
            has_begun: false,
        };
        if deal.has_more_than(team.size()) {
            if team.rank() == 0 {
                NEXT_TICKET.get::<G>().store(team.size(), Relaxed);
            }
            // SAFETY: the caller's promise, and the test is the same for all.
            // CONVERGENCE: all members. Publishes the counter.
            unsafe { team.sync() };
        }
        deal
    }

    #[inline(always)]
    fn has_more_than(&self, chunks: u32) -> bool {
        self.plan.last_ticket >= chunks
    }

    /// The caller's next chunk. After `None` it must not ask again.
    #[inline(always)]
    pub fn next<G: Gpu>(&mut self, team: Team<G>) -> Option<Assignment<C>> {
        let ticket = match core::mem::replace(&mut self.has_begun, true) {
            false => team.rank(),
            // The assemblers make one atomic operation of those of a warp.
            true if self.has_more_than(team.size()) => NEXT_TICKET.get::<G>().fetch_add(1, Relaxed),
            true => return None,
        };
        self.has_more_than(ticket).then(|| {
            let chunk = self.plan.unstriped_chunk(ticket);
            Assignment {
                first: self.first.wrapping_add(chunk.start),
                last: self.first.wrapping_add(chunk.end),
                is_last: ticket == self.plan.last_ticket,
            }
        })
    }
}
