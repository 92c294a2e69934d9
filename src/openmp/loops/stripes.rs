//! One parallel region for all of a team's chunks of `distribute parallel for`.
//!
//! The compiler opens a region, with its reductions, for each chunk, and by default a chunk has one
//! iteration for each thread. Such chunks are called stripes here. A team is instead given one range
//! from its first stripe to the loop's end, and the inner schedule steps from stripe to stripe. That
//! is CUDA's grid-stride loop. Each iteration stays with the team and thread that it would have had,
//! so it does not matter whether the chunk size came from a clause.
//!
//! An inner schedule that cannot step so takes the first stripe only, and the region is run again.

use super::fixed::Share;
use super::{Chunk, Count, Iterations, divide};
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::{block_size, thread};
use crate::openmp::team::league_size;

/// The distance from one of a team's stripes to its next.
#[inline(always)]
pub(super) fn period<G: Gpu>() -> u64 {
    u64::from(block_size::<G>()) * u64::from(league_size::<G>())
}

/// The range that stands for all stripes of `team`.
#[inline(always)]
pub(super) fn team_share<G: Gpu, C: Count>(span: C, team: u32) -> Share<C> {
    let start = u64::from(team) * u64::from(block_size::<G>());
    let start = C::truncate(start.min(span.into() + 1));
    let last_stripe = divide(span, C::from(block_size::<G>())).0;
    Share {
        is_last: divide(last_stripe, C::from(league_size::<G>())).1 == C::from(team),
        ..Share::only(Chunk { start, end: span }, span)
    }
}

/// Asks for the region to be run again for the next stripe, and gives the span of this one.
#[inline(always)]
pub(super) fn take_first_only<G: Gpu, C: Count>(span: C) -> C {
    Place::current::<G>()
        .with(Marks::STRIPED, false)
        .take::<G>();
    span.min(C::from(block_size::<G>() - 1))
}

/// The calling thread's share of a striped range, under a static schedule.
#[inline(always)]
pub(super) fn thread_share<G: Gpu, C: Count>(
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let (rank, width) = (C::from(thread::<G>()), C::from(block_size::<G>()));
    let (span, period) = (iterations.span, period::<G>());
    // With as many threads as a stripe has iterations, none has more than one chunk in each.
    let step = length.map_or(C::ONE, |length| length.min(width));
    let start = rank * step;
    let chunk_up_to = |last: C| Chunk {
        start,
        end: last.min(start + (step - C::ONE)),
    };

    if length.is_none() || period > iterations.headroom.into() {
        let last = take_first_only::<G, C>(span);
        return match start <= last {
            true => Share::only(chunk_up_to(last), span),
            false => Share::none(span),
        };
    }
    if length != Some(C::ONE) && start >= width {
        return Share::none(span);
    }
    let stride = C::truncate(period);
    Share {
        chunk: chunk_up_to(width - C::ONE),
        stride,
        is_last: divide(divide(span, stride).1, step).0 == rank,
    }
}

/// Runs a region once for each stripe that its body leaves.
pub(in crate::openmp) struct Rounds {
    /// The last index of the team's range, if that stands for stripes.
    last: Option<u64>,
    /// Whether the body sees the whole range, not one stripe of it.
    is_walked: bool,
}

impl Rounds {
    /// Prepares the bounds among a region's `arguments` for the first round.
    #[inline(always)]
    pub fn new<G: Gpu>(arguments: &mut [u64], has_stripes: bool, is_walked: bool) -> Self {
        let last = arguments.get(1).copied().filter(|_| has_stripes);
        let rounds = Self { last, is_walked };
        rounds.narrow::<G>(arguments);
        rounds
    }

    #[inline(always)]
    fn narrow<G: Gpu>(&self, arguments: &mut [u64]) {
        if let (Some(last), false, [start, end, ..]) = (self.last, self.is_walked, arguments) {
            *end = *start + (last - *start).min(u64::from(block_size::<G>() - 1));
        }
    }

    /// After a round: moves the bounds to the next stripe, unless none is left.
    #[inline(always)]
    pub fn advance<G: Gpu>(&mut self, arguments: &mut [u64]) -> bool {
        let (Some(last), [start, ..]) = (self.last, &mut *arguments) else {
            return false;
        };
        if Place::current::<G>().has(Marks::STRIPED) || last - *start < period::<G>() {
            return false;
        }
        *start += period::<G>();
        self.narrow::<G>(arguments);
        true
    }
}
