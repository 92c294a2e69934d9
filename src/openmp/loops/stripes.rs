//! One parallel region for all of a team's chunks of `distribute parallel for`.
//!
//! The compiler opens a region, with its reductions, for each chunk, and by default a chunk has one
//! iteration for each thread. Such chunks are called stripes here. A team is instead given one range
//! from its first stripe to the loop's end, and the inner schedule steps from stripe to stripe. That
//! is CUDA's grid-stride loop. Each iteration stays with the team and thread that it would have had,
//! so it does not matter whether the chunk size came from a clause.
//!
//! An inner schedule that cannot step so takes the first stripe only, and the region is run again.

use super::fixed::{Cycle, Share};
use super::{Chunk, Count};
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::block_size;
use crate::openmp::team::league_size;

/// The distance from one of a team's stripes to its next.
#[inline(always)]
pub(super) fn period<G: Gpu>() -> u64 {
    u64::from(block_size::<G>()) * u64::from(league_size::<G>())
}

/// Turns a team's `share` into the range that stands for all its stripes.
#[inline(always)]
pub(super) fn widen<C: Count>(share: Share<C>, span: C) -> Share<C> {
    Share::only(
        Chunk {
            end: span,
            ..share.chunk
        },
        span,
        share.is_last,
    )
}

/// Asks for the region to be run again for the next stripe, and gives the span of this one.
#[inline(always)]
pub(super) fn take_first_only<G: Gpu, C: Count>(span: C) -> C {
    Place::current::<G>()
        .with(Marks::STRIPED, false)
        .take::<G>();
    span.min(C::from(block_size::<G>() - 1))
}

/// Chunks of `length` within each stripe. There are as many threads as a stripe has iterations, so
/// none has more than one chunk in each.
#[inline(always)]
pub(super) fn cycle<G: Gpu, C: Count>(length: C) -> Cycle<C> {
    let width = C::from(block_size::<G>());
    Cycle {
        length: length.min(width),
        ..Cycle::new(width, league_size::<G>(), true)
    }
}

/// Keeps a thread's `share` of a [`cycle`] within the stripes.
#[inline(always)]
pub(super) fn confine<G: Gpu, C: Count>(share: Share<C>, length: C, span: C) -> Share<C> {
    let (Chunk { start, end }, width) = (share.chunk, C::from(block_size::<G>()));
    let chunk = match start < width {
        _ if length == C::ONE => share.chunk,
        true => Chunk {
            start,
            end: end.min(width - C::ONE),
        },
        false => Chunk {
            start: span + C::ONE,
            end: span,
        },
    };
    Share { chunk, ..share }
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
