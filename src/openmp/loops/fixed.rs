//! Static schedules, for which each participant computes its share alone.

use super::{Chunk, Count, Iterations, divide, stripes};
use crate::collective::fold::Group;
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::{block_size, thread};
use crate::openmp::stop::stop;
use crate::openmp::team::{Team, league_size, team_number};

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
    let (short, longer) = divide(span + C::ONE, C::from(size));
    let start = rank * short + rank.min(longer);
    let end = start + short - C::from(u32::from(rank >= longer));
    Chunk { start, end }
}

#[inline(always)]
fn blocked<C: Count>(span: C, rank: u32, size: u32) -> Share<C> {
    let chunk = block(span, rank, size);
    Share::only(chunk, span, chunk.end == span && chunk.start <= span)
}

/// Chunks of `length` that go to the participants in turn.
#[derive(Clone, Copy)]
pub(super) struct Cycle<C> {
    pub length: C,
    /// From one of a participant's chunks to its next, unless that overflows.
    pub stride: Option<C>,
    /// Whether the loop is a team's part of a longer one.
    pub is_part: bool,
}

impl<C: Count> Cycle<C> {
    #[inline(always)]
    pub fn new(length: C, participants: u32, is_part: bool) -> Self {
        let stride = length.checked_mul(C::from(participants));
        Self {
            length,
            stride,
            is_part,
        }
    }

    #[inline(always)]
    fn safe_stride(self, iterations: Iterations<C>) -> Option<C> {
        iterations.safe_stride(self.stride, self.length, self.is_part)
    }

    /// The share of participant `rank`, and whether it has all its chunks. If the step to the second
    /// could overflow the index, it has only the first.
    #[inline(always)]
    pub fn share(self, iterations: Iterations<C>, rank: u32) -> (Share<C>, bool) {
        let (length, span, rank) = (self.length, iterations.span, C::from(rank));
        let span_of_last_turn = self.stride.map_or(span, |stride| divide(span, stride).1);
        let is_last = divide(span_of_last_turn, length).0 == rank;
        if let Some(stride) = self.safe_stride(iterations) {
            let start = rank * length;
            let end = start + (length - C::ONE);
            return (
                Share {
                    chunk: Chunk { start, end },
                    stride,
                    is_last,
                },
                true,
            );
        }
        core::hint::cold_path();
        let past_end = span + C::ONE;
        let start = length
            .checked_mul(rank)
            .map_or(past_end, |start| start.min(past_end));
        let end = start + length.min(past_end - start) - C::ONE;
        let is_whole = self.stride.is_none_or(|stride| stride >= past_end - start);
        (Share::only(Chunk { start, end }, span, is_last), is_whole)
    }
}

#[inline(always)]
fn overflow<G: Gpu>(length: u64) -> ! {
    stop!(
        G,
        "a static schedule with a chunk size of %llu overflows the index of its loop; "
        "use a wider index or schedule(static)",
        length
    )
}

/// The calling thread's share of a `for` loop with a static schedule.
#[inline(always)]
pub fn among_threads<G: Gpu, C: Count>(
    place: Place,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let team = Team::<G>::innermost(place);
    let (rank, size, span) = (team.rank(), team.size(), iterations.span);
    let is_composite = place.has(Marks::COMPOSITE);
    let is_striped = is_composite && place.has(Marks::STRIPED);
    let Some(length) = length else {
        let span = if is_striped {
            stripes::take_first_only::<G, C>(span)
        } else {
            span
        };
        // The order of the blocks is free, so the last can go to the thread that is to copy out.
        let rank = match is_composite && span >= C::from(size) {
            true => divide(rank + size - 1 - last_keeper(span, size), size).1,
            false => rank,
        };
        return blocked(span, rank, size);
    };

    let cycle = match is_striped {
        true => stripes::cycle::<G, C>(length),
        false => Cycle::new(length, size, is_composite),
    };
    if cycle.safe_stride(iterations).is_none() {
        if is_striped {
            stripes::take_first_only::<G, C>(span);
        } else if !is_composite && iterations.has_short_chunks(length, false) {
            // Such a loop is far longer than its stride. Knowing that here keeps the code short.
            overflow::<G>(length.into());
        }
    }
    match cycle.share(iterations, rank) {
        (share, _) if is_striped => stripes::confine::<G, C>(share, cycle.length, span),
        (share, true) => share,
        (_, false) => overflow::<G>(length.into()),
    }
}

/// In `distribute parallel for`, the thread that is given the iteration at offset `span`, the last
/// of its team's chunk. That is where the default schedule puts it, and the others follow suit.
///
/// Each thread has its own copy of a `lastprivate` variable there, and only this one's is the result.
#[inline(always)]
pub(super) fn last_keeper<C: Count>(span: C, threads: u32) -> u32 {
    divide(span, C::from(threads)).1.into() as u32
}

/// The calling team's share of a `distribute` loop.
#[inline(always)]
pub fn among_teams<G: Gpu, C: Count>(
    place: Place,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let (team, teams, span) = (team_number::<G>(place), league_size::<G>(), iterations.span);
    let is_composite = place.is_in_prologue();
    let is_striped = is_composite && length == Some(C::from(block_size::<G>()));
    let mut share = match length {
        Some(length) => match Cycle::new(length, teams, false).share(iterations, team) {
            (share, _) if is_striped => stripes::widen(share, span),
            (share, true) => share,
            (_, false) => overflow::<G>(length.into()),
        },
        None => blocked(span, team, teams),
    };
    if is_composite {
        let composite = Place::current::<G>().with(Marks::COMPOSITE, true);
        composite.with(Marks::STRIPED, is_striped).take::<G>();

        let span_of_last_chunk = match length {
            Some(length) => divide(span, length).1,
            None => span - share.chunk.start.min(span),
        };
        share.is_last &= last_keeper(span_of_last_chunk, block_size::<G>()) == thread::<G>();
    }
    share
}
