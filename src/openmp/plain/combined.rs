//! `distribute parallel for` in an SPMD kernel, as one grid-stride loop.
//!
//! clang opens a region, with its reductions, for each chunk of `distribute`, and by default a chunk
//! has one iteration for each thread. Here a team is instead given one range, from its first chunk
//! to the loop's end. The default `for` schedule then strides from chunk to chunk within one region.
//!
//! Where it cannot, and under any other schedule, the fork runs the region once for each chunk. Each
//! iteration stays with the team and thread that it would have had, so it does not matter whether the
//! chunk size came from a clause.

use core::hint::{cold_path, select_unpredictable};

use super::lastprivate;
use crate::collective::fold::Group;
use crate::gpu::{Gpu, MAX_BLOCK_THREADS};
use crate::openmp::field::Field;
use crate::openmp::loops::statics::{self, Share};
use crate::openmp::loops::{Chunk, Count, Iterations, divide};
use crate::openmp::team::{Team, league_size, team_number};
use crate::openmp::thread_state::{CONSTRUCT, Extent, Mode, ThreadState};
use crate::openmp::variables::block_size;

/// No block has more threads.
const WIDEST: u32 = MAX_BLOCK_THREADS as u32;
/// An index of 32 bits can go a block past this, even if it is signed.
const NARROW_LIMIT: u64 = (i32::MAX as u32 - WIDEST) as u64;

/// The length of the chunks that the team's range stands for, or zero if it is just one chunk.
const LENGTH: Field = CONSTRUCT.start(WIDEST.ilog2() + 1);
/// The loop's index has 32 bits.
const IS_NARROW: Field = LENGTH.then(1);
/// In the region: its bounds are all of the range.
const STRIDES: Field = IS_NARROW.then(1);
/// The first bit that this module leaves free.
pub(super) const NEXT_BIT: Field = STRIDES.then(1);

/// The distance from one of a team's chunks of `length` to its next.
#[inline(always)]
fn period<G: Gpu>(length: u32) -> u64 {
    u64::from(length) * u64::from(league_size::<G>())
}

/// The chunk size, if a thread in `state` is to be given one range for a `distribute` loop with chunks
/// of `length`. An SPMD kernel has no such loop but that of a combined one.
#[inline(always)]
pub fn range_of<C: Count>(state: ThreadState, length: Option<C>) -> Option<C> {
    length.filter(|&length| state.is_serial_in(Mode::Spmd) & (length <= C::from(WIDEST)))
}

/// The calling team's share of a `distribute` loop with chunks of `length`.
#[inline(always)]
pub fn among_teams<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let mut share = match range_of(state, length) {
        Some(length) => range(
            iterations,
            length,
            team_number::<G>(state),
            league_size::<G>(),
        ),
        None => statics::among_teams::<G, C>(state, iterations, length),
    };
    if state.is_serial_in(Mode::Spmd) {
        let last_offset = match length {
            Some(length) => divide(iterations.span, length).1,
            None => iterations.span - share.chunk.start.min(iterations.span),
        };
        share.is_last &= lastprivate::may_copy_out::<G, C>(last_offset);
    }
    share
}

/// Notes that the caller, which was in `state`, has begun that loop with that `flag` for its last
/// iteration.
///
/// The state is stored on every path. With LTO the optimizer follows it through memory only once, and
/// would not see past a branch.
///
/// # Safety
/// `flag` is in the caller's stack until the construct ends.
#[inline(always)]
pub unsafe fn begin<G: Gpu, C: Count>(state: ThreadState, length: Option<C>, flag: &mut i32) {
    if ThreadState::known::<G>().is_some() {
        return;
    }
    let (outer, is_combined) = (ThreadState::latest::<G>(), state.is_serial_in(Mode::Spmd));
    // SAFETY: the flag outlives the inner loop, which is part of the construct.
    let is_deferred = is_combined && unsafe { lastprivate::defer::<G>(flag) };
    let marked = (outer.with_combined(true))
        .with(
            LENGTH,
            range_of(state, length).map_or(0, |it| it.into() as u32),
        )
        .with(IS_NARROW, (size_of::<C>() == size_of::<u32>()).into())
        .with(lastprivate::SETS_FLAG, is_deferred.into());
    select_unpredictable(is_combined, marked, outer).set::<G>();
}

/// The range that stands for all chunks of `team`, when those of `length` go to `teams` in turn.
#[inline(always)]
fn range<C: Count>(
    Iterations { span, headroom, .. }: Iterations<C>,
    length: C,
    team: u32,
    teams: u32,
) -> Share<C> {
    let (team, limit) = (C::from(team), span.wrapping_add(headroom));
    let start = select_unpredictable(team <= divide(limit, length).0, team * length, limit);
    let is_last = divide(divide(span, length).0, C::from(teams)).1 == team;
    Share::only(Chunk { start, end: span }, span, is_last)
}

/// The calling thread's share of the `for` of a combined loop, with static chunks of `length`.
#[inline(always)]
pub fn among_threads<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
    length: Option<C>,
) -> Share<C> {
    let team = Team::<G>::innermost(state);
    let (rank, size, span) = (team.rank(), team.size(), iterations.span);
    let (strides, period) = (state.get(STRIDES) != 0, period::<G>(state.get(LENGTH)));
    match length {
        None => statics::blocked_for_owner(first_chunk::<G, C>(state, iterations).span, rank, size),
        Some(length) if length != C::ONE && strides => statics::one_turn(
            first_chunk::<G, C>(state, iterations).span,
            length,
            rank,
            span,
        ),
        // A range that strides ends further still from the limit of its index.
        Some(length) if length == C::ONE && iterations.can_step(WIDEST.into()) => {
            Share::interleaved(
                span,
                rank.into(),
                select_unpredictable(strides, period, size.into()),
            )
        }
        Some(length) => {
            if length == C::ONE {
                cold_path();
            }
            statics::among_threads::<G, C>(state, iterations, Some(length))
        }
    }
}

/// What a schedule that cannot stride is to run of a loop's `iterations`.
#[inline(always)]
pub fn first_chunk<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Iterations<C>,
) -> Iterations<C> {
    if state.get(STRIDES) == 0 {
        return iterations;
    }
    ThreadState::latest::<G>().with(STRIDES, 0).set::<G>();
    let span = iterations.span.min(C::from(state.get(LENGTH) - 1));
    Iterations { span, ..iterations }
}

/// The chunks for which a fork runs its region. The region's first two arguments are its bounds.
#[derive(Clone, Copy)]
pub(super) struct Chunks {
    /// The state inside the region.
    pub inner: ThreadState,
    /// The last index of the team's range.
    last: u64,
}

impl Chunks {
    /// Sets the bounds for the first run of a region with the state `inner`, whose thread was in `outer`.
    #[inline(always)]
    pub fn enter<G: Gpu>(outer: ThreadState, inner: ThreadState, arguments: &mut [u64]) -> Self {
        let construct = select_unpredictable(inner.is_combined(), outer.get(CONSTRUCT), 0);
        let inner = inner.with(CONSTRUCT, construct);
        let bound = |index| arguments.get(index).copied().unwrap_or_default();
        let (start, last, length) = (bound(0), bound(1), inner.get(LENGTH));
        // One stride serves if there is a thread for each iteration of a chunk, and cannot overflow.
        let strides = (length == block_size::<G>())
            & (inner.outer_extent() == Extent::Block)
            & ((inner.get(IS_NARROW) == 0) | (last + period::<G>(length) <= NARROW_LIMIT));
        let inner = inner.with(STRIDES, strides.into());
        let chunks = Self { inner, last };
        match (length, inner.get(IS_NARROW)) {
            (0, _) => {}
            (_, 0) => chunks.move_to(start, arguments),
            _ => chunks.move_to(start as u32, arguments),
        }
        chunks
    }

    #[inline(always)]
    fn move_to<C: Count>(self, start: C, arguments: &mut [u64]) {
        let last = C::truncate(self.last);
        let cut = Chunk::cut(start, self.inner.get(LENGTH).into(), last);
        let end = select_unpredictable(self.inner.get(STRIDES) != 0, last, cut.end);
        if let [lower, upper, ..] = arguments {
            (*lower, *upper) = (start.into(), end.into());
        }
    }

    /// After a run: moves the bounds to the next chunk, unless the region has had them all.
    #[inline(always)]
    pub fn advance<G: Gpu>(self, arguments: &mut [u64]) -> bool {
        if (self.inner.get(LENGTH) == 0) | (ThreadState::latest::<G>().get(STRIDES) != 0) {
            return false;
        }
        cold_path();
        let start = arguments.first().copied().unwrap_or_default();
        match self.inner.get(IS_NARROW) {
            0 => self.move_on::<G, u64>(start, arguments),
            _ => self.move_on::<G, u32>(start as u32, arguments),
        }
    }

    #[inline(always)]
    fn move_on<G: Gpu, C: Count>(self, start: C, arguments: &mut [u64]) -> bool {
        // Computed ahead, the step would hold registers during the body, and so would each address
        // that follows the chunks.
        let (length, teams) = (
            C::from(self.inner.get(LENGTH)),
            G::computed_here(league_size::<G>()),
        );
        let has_next = divide(C::truncate(self.last) - start, length).0 >= C::from(teams);
        if has_next {
            self.move_to(start + length * C::from(teams), arguments);
        }
        has_next
    }
}
