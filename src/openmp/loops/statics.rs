//! Static schedules, for which each participant computes its share alone.

use super::{Chunk, Count, Iterations, default_owner, divide};
use crate::base::abort::abort;
use crate::collective::fold::Group;
use crate::gpu::{Gpu, MAX_BLOCK_THREADS};
use crate::openmp::team::{Team, league_size, team_number};
use crate::openmp::thread_state::ThreadState;

/// The longest chunk that counts as short.
const SHORT_CHUNK: u32 = MAX_BLOCK_THREADS as u32;

/// A participant's part of a loop.
///
/// The compiler's code runs `chunk`, cut off at the loop's end, and moves it on by `stride` until it
/// starts past that end. It adds in the index's own type, so no start that it reaches may overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share<C> {
    /// The first chunk. It starts past the loop's end if there is no work.
    pub chunk: Chunk<C>,
    /// The distance to the next one.
    pub stride: C,
    /// Whether the share has the loop's last iteration.
    pub is_last: bool,
}

impl<C: Count> Share<C> {
    /// A share of one chunk. Its stride leads to just past the loop's end.
    #[inline(always)]
    pub(in crate::openmp) fn only(chunk: Chunk<C>, span: C, is_last: bool) -> Self {
        let stride = (span + C::ONE).wrapping_sub(chunk.start);
        Self {
            chunk,
            stride,
            is_last,
        }
    }

    /// That of participant `rank`, when single iterations go to `size` of them in turn.
    #[inline(always)]
    pub fn interleaved(span: C, rank: u64, size: u64) -> Self {
        let (start, stride) = (C::truncate(rank), C::truncate(size));
        Self {
            chunk: Chunk { start, end: start },
            stride,
            is_last: divide(span, stride).1 == start,
        }
    }
}

/// The share of participant `rank`, when each of `size` gets one chunk and they differ by at most 1.
#[inline(always)]
pub(super) fn blocked<C: Count>(span: C, rank: u32, size: u32) -> Share<C> {
    let rank = C::from(rank);
    // libomptarget launches a team for each iteration where it can, and division is slow.
    let (short, longer) = match span < C::from(size) {
        true => (C::ZERO, span + C::ONE),
        false => divide(span + C::ONE, C::from(size)),
    };
    let start = rank * short + rank.min(longer);
    let end = start + short - C::from(u32::from(rank >= longer));
    Share::only(Chunk { start, end }, span, end == span && start <= span)
}

/// The same, in such an order that the last chunk goes to the [`default_owner`] of the last iteration.
#[inline(always)]
pub(in crate::openmp) fn blocked_for_owner<C: Count>(span: C, rank: u32, size: u32) -> Share<C> {
    let rank = match span >= C::from(size) {
        true => divide(rank + size - 1 - default_owner(span, size), size).1,
        false => rank,
    };
    blocked(span, rank, size)
}

/// The share of participant `rank`, when chunks of `length` go to `size` of them in turn.
///
/// A share that needs a step which could overflow the index cannot be described.
#[inline(always)]
pub(super) fn cyclic<C: Count>(
    iterations: Iterations<C>,
    length: C,
    rank: u32,
    size: u32,
) -> Option<Share<C>> {
    let span = iterations.span;
    let stride = length.checked_mul(C::from(size));
    let span_of_last_turn = stride.map_or(span, |stride| divide(span, stride).1);
    let is_last = divide(span_of_last_turn, length).0 == C::from(rank);
    // A 64-bit loop from zero would need 2^52 short chunks to get near the end of its type. Saying
    // so lets the optimizer drop the path below.
    let has_short_chunks = iterations.first == C::ZERO && length <= C::from(SHORT_CHUNK);
    let is_endless = size_of::<C>() == size_of::<u64>() && has_short_chunks;
    if let Some(stride) = stride.filter(|&stride| is_endless || stride <= iterations.headroom) {
        let start = C::from(rank) * length;
        let end = start + (length - C::ONE);
        let chunk = Chunk { start, end };
        return Some(Share {
            chunk,
            stride,
            is_last,
        });
    }
    core::hint::cold_path();
    if size <= SHORT_CHUNK && has_short_chunks {
        // Such a loop is far longer than its stride. Knowing that here keeps the code short.
        return None;
    }
    let share = one_turn(span, length, rank, span);
    stride
        .is_none_or(|stride| stride >= share.stride)
        .then_some(Share { is_last, ..share })
}

/// The share of participant `rank`, when none gets more than one chunk of `length`. The compiler's code
/// goes on up to the offset `bound`, which is at least `span`.
#[inline(always)]
pub(in crate::openmp) fn one_turn<C: Count>(span: C, length: C, rank: u32, bound: C) -> Share<C> {
    let (rank, last_chunk) = (C::from(rank), divide(span, length).0);
    let chunk = match rank <= last_chunk {
        true => Chunk::cut(rank * length, length, span),
        false => Chunk {
            start: bound + C::ONE,
            end: bound,
        },
    };
    Share::only(chunk, bound, rank == last_chunk)
}

/// Aborts a loop whose share cannot be described.
#[inline(always)]
pub fn overflow<G: Gpu>() -> ! {
    ThreadState::discard::<G>();
    abort!(
        G,
        "a static schedule with a chunk size overflows the index of its loop; "
        "use a wider index or schedule(static)"
    )
}

#[inline(always)]
fn share<G: Gpu, C: Count>(
    iterations: Iterations<C>,
    length: Option<C>,
    (rank, size): (u32, u32),
) -> Share<C> {
    match length {
        Some(length) => cyclic(iterations, length, rank, size).unwrap_or_else(|| overflow::<G>()),
        None => blocked(iterations.span, rank, size),
    }
}

/// The calling thread's share of a `for` loop with chunks of `length`.
#[inline(always)]
pub fn among_threads<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let team = Team::<G>::innermost(state);
    share::<G, C>(iterations, length, (team.rank(), team.size()))
}

/// The calling team's share of a `distribute` loop with chunks of `length`.
#[inline(always)]
pub fn among_teams<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let team = (team_number::<G>(state), league_size::<G>());
    share::<G, C>(iterations, length, team)
}
