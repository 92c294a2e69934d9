//! Static schedules, for which each participant computes its share alone.

use super::{Chunk, Count, Iterations, SHORT_CHUNK, divide, stripes};
use crate::base::abort::abort;
use crate::collective::fold::Group;
use crate::gpu::Gpu;
use crate::openmp::team::{Team, league_size, team_number};
use crate::openmp::thread_state::{Serial, ThreadState};
use crate::openmp::variables::{block_size, thread};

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
    pub(super) fn only(chunk: Chunk<C>, span: C, is_last: bool) -> Self {
        let stride = (span + C::ONE).wrapping_sub(chunk.start);
        Self {
            chunk,
            stride,
            is_last,
        }
    }
}

/// The chunk of participant `rank`, when each of `size` gets one and they differ by at most 1.
/// One that has no iteration starts just past the loop's end.
#[inline(always)]
pub(super) fn block<C: Count>(span: C, rank: u32, size: u32) -> Chunk<C> {
    let rank = C::from(rank);
    // libomptarget launches a team for each iteration where it can, and division is slow.
    let (short, longer) = match span < C::from(size) {
        true => (C::ZERO, span + C::ONE),
        false => divide(span + C::ONE, C::from(size)),
    };
    let start = rank * short + rank.min(longer);
    let end = start + short - C::from(u32::from(rank >= longer));
    Chunk { start, end }
}

#[inline(always)]
fn blocked<C: Count>(span: C, rank: u32, size: u32) -> Share<C> {
    let chunk = block(span, rank, size);
    Share::only(chunk, span, chunk.end == span && chunk.start <= span)
}

/// The share of participant `rank`, when chunks of `length` go to `size` of them in turn. `is_part`
/// says that the loop is a team's part of a longer one.
///
/// A share that needs a step which could overflow the index cannot be described.
#[inline(always)]
pub(super) fn cyclic<C: Count>(
    iterations: Iterations<C>,
    length: C,
    rank: u32,
    size: u32,
    is_part: bool,
) -> Option<Share<C>> {
    let (span, rank) = (iterations.span, C::from(rank));
    let stride = length.checked_mul(C::from(size));
    let span_of_last_turn = stride.map_or(span, |stride| divide(span, stride).1);
    let is_last = divide(span_of_last_turn, length).0 == rank;
    let is_endless = iterations.is_endless(length, is_part);
    if let Some(stride) = stride.filter(|&stride| is_endless || stride <= iterations.headroom) {
        let start = rank * length;
        let end = start + (length - C::ONE);
        let chunk = Chunk { start, end };
        return Some(Share {
            chunk,
            stride,
            is_last,
        });
    }
    core::hint::cold_path();
    if size <= SHORT_CHUNK && iterations.has_short_chunks(length, false) && !is_part {
        // Such a loop is far longer than its stride. Knowing that here keeps the code short.
        return None;
    }
    let past_end = span + C::ONE;
    let start = length
        .checked_mul(rank)
        .map_or(past_end, |start| start.min(past_end));
    let end = start + (length - C::ONE).min(past_end - start);
    let has_one_chunk = stride.is_none_or(|stride| stride >= past_end - start);
    has_one_chunk.then(|| Share::only(Chunk { start, end }, span, is_last))
}

#[inline(always)]
fn overflow<G: Gpu>() -> ! {
    abort!(
        G,
        "a static schedule with a chunk size overflows the index of its loop; "
        "use a wider index or schedule(static)"
    )
}

/// The calling thread's share of a `for` loop with a static schedule.
#[inline(always)]
pub fn among_threads<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let team = Team::<G>::innermost(state);
    let (rank, size, span) = (team.rank(), team.size(), iterations.span);
    if !state.is_composite() {
        return match length {
            Some(length) => {
                cyclic(iterations, length, rank, size, false).unwrap_or_else(|| overflow::<G>())
            }
            None => blocked(span, rank, size),
        };
    }
    match (length, state.is_striped()) {
        (Some(length), true) => {
            let (width, period) = (block_size::<G>(), stripes::period::<G>());
            let run_again = || _ = stripes::take_first_only::<G, C>(span);
            stripes::of_thread(iterations, length, thread::<G>(), width, period, run_again)
        }
        (Some(length), false) => {
            cyclic(iterations, length, rank, size, true).unwrap_or_else(|| overflow::<G>())
        }
        (None, true) => blocked_for_keeper(stripes::take_first_only::<G, C>(span), rank, size),
        (None, false) => blocked_for_keeper(span, rank, size),
    }
}

/// The order of the blocks is free, so the last can go to the thread that is to copy out.
#[inline(always)]
pub(super) fn blocked_for_keeper<C: Count>(span: C, rank: u32, size: u32) -> Share<C> {
    let rank = match span >= C::from(size) {
        true => divide(rank + size - 1 - last_keeper(span, size), size).1,
        false => rank,
    };
    blocked(span, rank, size)
}

/// In `distribute parallel for`, the thread that is given the iteration at offset `span`, the last
/// of its team's chunk. That is where the default schedule puts it, and the others follow suit.
///
/// Each thread has its own copy of a `lastprivate` variable there, and only this one's is the result.
/// That is all there is to go by if the compiler keeps the copies off the data-sharing stack.
#[inline(always)]
pub(super) fn last_keeper<C: Count>(span: C, threads: u32) -> u32 {
    divide(span, C::from(threads)).1.into() as u32
}

/// The calling team's share of a `distribute` loop.
#[inline(always)]
pub fn among_teams<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let (team, teams, span) = (team_number::<G>(state), league_size::<G>(), iterations.span);
    let (width, is_composite) = (block_size::<G>(), state.is_in(Serial::Prologue));
    let is_striped = is_composite && length == Some(C::from(width));
    let mut share = match length {
        _ if is_striped => stripes::of_team(span, team, width, stripes::period::<G>()),
        Some(length) => {
            cyclic(iterations, length, team, teams, false).unwrap_or_else(|| overflow::<G>())
        }
        None => blocked(span, team, teams),
    };
    if is_composite {
        let current = ThreadState::latest::<G>();
        current
            .with_composite(true)
            .with_striped(is_striped)
            .take::<G>();
        let span_of_last_chunk = match length {
            Some(length) => divide(span, length).1,
            None => span - share.chunk.start.min(span),
        };
        // With variables on the stack, `last::track` needs to know only the team.
        share.is_last &=
            current.has_stack() | (last_keeper(span_of_last_chunk, width) == thread::<G>());
    }
    share
}
