//! Static schedules, for which each participant computes its share alone.

use super::{Chunk, Count, Iterations, divide, stripes};
use crate::collective::fold::Group;
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place, Serial};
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
    #[inline(always)]
    pub(super) fn none(span: C) -> Self {
        let (start, end) = (span + C::ONE, span);
        Self {
            chunk: Chunk { start, end },
            stride: C::ONE,
            is_last: false,
        }
    }

    /// A share of one chunk. Its stride leads to just past the loop's end.
    #[inline(always)]
    pub(super) fn only(chunk: Chunk<C>, span: C) -> Self {
        Self {
            chunk,
            stride: span + C::ONE - chunk.start,
            is_last: chunk.end == span,
        }
    }
}

/// The chunk of participant `rank`, when each of `size` gets one and they differ by at most 1.
#[inline(always)]
pub(super) fn block<C: Count>(span: C, rank: u32, size: u32) -> Option<Chunk<C>> {
    let rank = C::from(rank);
    // The participants up to `last_long` get `short` + 1 iterations.
    let (short, last_long) = divide(span, C::from(size));
    let start = rank * short + rank.min(last_long + C::ONE);
    let length = short + C::from(u32::from(rank <= last_long));
    (length != C::ZERO).then(|| Chunk {
        start,
        end: start + (length - C::ONE),
    })
}

#[inline(always)]
fn blocked<C: Count>(span: C, rank: u32, size: u32) -> Share<C> {
    block(span, rank, size).map_or(Share::none(span), |chunk| Share::only(chunk, span))
}

/// The share of participant `rank` when chunks of `length` go to `size` participants in turn.
/// `None` if no stride can take it through its chunks without overflowing.
#[inline(always)]
pub(super) fn cyclic<C: Count>(
    iterations: Iterations<C>,
    length: C,
    rank: u32,
    size: u32,
) -> Option<Share<C>> {
    let Iterations { span, headroom, .. } = iterations;
    let is_last = divide(divide(span, length).0, C::from(size)).1 == C::from(rank);
    let stride = length.checked_mul(C::from(size));
    if let Some(stride) = stride.filter(|&stride| stride <= headroom) {
        let start = C::from(rank) * length;
        let end = start + (length - C::ONE);
        let chunk = Chunk { start, end };
        return Some(Share {
            chunk,
            stride,
            is_last,
        });
    }

    let Some(start) = length
        .checked_mul(C::from(rank))
        .filter(|&start| start <= span)
    else {
        return Some(Share::none(span));
    };
    let end = start + (length - C::ONE).min(span - start);
    let chunk = Chunk { start, end };
    match stride.filter(|&stride| stride <= span - start) {
        None => Some(Share::only(chunk, span)),
        Some(stride) => {
            let overshoot = stride - divide(span - start, stride).1;
            (overshoot <= headroom).then_some(Share {
                chunk,
                stride,
                is_last,
            })
        }
    }
}

#[inline(always)]
fn cyclic_or_stop<G: Gpu, C: Count>(
    iterations: Iterations<C>,
    length: C,
    rank: u32,
    size: u32,
) -> Share<C> {
    cyclic(iterations, length, rank, size).unwrap_or_else(|| {
        stop!(
            G,
            "a static schedule with a chunk size of %llu overflows the index of its loop; "
            "use a wider index or schedule(static)",
            length.into()
        )
    })
}

/// The calling thread's share of a `for` loop with a static schedule.
#[inline(always)]
pub fn among_threads<G: Gpu, C: Count>(
    place: Place,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    if place.is_in_composite() && place.has(Marks::STRIPED) {
        return stripes::thread_share::<G, C>(iterations, length);
    }
    let team = Team::<G>::innermost(place);
    let (rank, size) = (team.rank(), team.size());
    match length {
        Some(length) => cyclic_or_stop::<G, C>(iterations, length, rank, size),
        None if place.is_in_composite() && iterations.span >= C::from(size) => {
            // The order of the blocks is free, so the last can go to the thread that is to copy out.
            let keeper = last_keeper(iterations.span, size);
            blocked(
                iterations.span,
                divide(rank + size - 1 - keeper, size).1,
                size,
            )
        }
        None => blocked(iterations.span, rank, size),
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
    let is_composite = place.level() == 0 && place.serial() == Serial::Prologue;
    let is_striped = is_composite && length == Some(C::from(block_size::<G>()));
    let mut share = match length {
        Some(_) if is_striped => stripes::team_share::<G, C>(span, team),
        Some(length) => cyclic_or_stop::<G, C>(iterations, length, team, teams),
        None => blocked(span, team, teams),
    };
    if is_composite {
        let composite = place.with_serial(Serial::Composite);
        let current = Place::current::<G>();
        let composite = composite.with_those_of(current, Marks::HAS_STACK | Marks::HAS_CONTEXT);
        composite.with(Marks::STRIPED, is_striped).take::<G>();

        let span_of_last_chunk = match length {
            Some(length) => divide(span, length).1,
            None => span - share.chunk.start.min(span),
        };
        share.is_last &= last_keeper(span_of_last_chunk, block_size::<G>()) == thread::<G>();
    }
    share
}
