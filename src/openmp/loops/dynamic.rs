//! Loops whose threads ask for one chunk after another: dynamic, guided, runtime and ordered ones.
//!
//! Each is a [`Plan`] and a counter of tickets. They differ in where the team keeps those.
//!
//! | Loop | Kept in |
//! | --- | --- |
//! | `for`, of which a region can have many | A slot of the [ring](super::ring) |
//! | That of `distribute parallel for`, which is its region's only one | One variable, between barriers |
//! | The same, where the link step knows its schedule | Each thread's [`OwnLoop`], but for the counter |
//!
//! A thread that is alone needs neither, and is handed all of its loop at once.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::plan::{Assignment, Plan};
use super::ring::Entry;
use super::{Chunking, Count, Iterations, Schedule, default_owner};
use crate::collective::{fold::Group, ticket};
use crate::gpu::{Gpu, LaneMask, Scope};
use crate::openmp::team::Team;
use crate::openmp::thread_state::{Extent, ThreadState};
use crate::openmp::variables::shared_state;
use crate::protocol::DYNAMIC_LOOP_WORDS;

shared_state! {
    /// The one loop of a `distribute parallel for` region.
    static COMBINED_LOOP: PerTeam<Loop<u64>>;
    /// The counter of an [`OwnLoop`].
    static NEXT_TICKET: PerTeam<AtomicU32>;
    /// The ticket of the chunk that the thread is running, in a loop of the ring.
    static HELD_TICKET: PerThread<u32>;
    /// The iterations that a thread which is alone has yet to be handed. Wide loops use both halves.
    static SOLO_TRIPS_LOW: PerThread<u32>;
    static SOLO_TRIPS_HIGH: PerThread<u32>;
    /// Their first index, in an outermost region. Only a chunk of `distribute` starts above zero.
    static SOLO_FIRST: PerTeam<AtomicU64>;
}

const NO_TICKET: u32 = u32::MAX;
const NOBODY: u32 = u32::MAX;

/// What a team shares for one loop.
#[repr(C, align(16))]
struct Loop<C> {
    progress: Progress,
    plan: Plan<C>,
}

/// The part of a [`Loop`] that is the same for every index type.
#[repr(C)]
struct Progress {
    next_ticket: AtomicU32,
    /// In an ordered loop, the ticket whose chunk may run its ordered blocks.
    turn: AtomicU32,
    /// In a combined loop, the thread that is to have the last chunk, until it has taken it.
    last_thread: AtomicU32,
    is_static: bool,
    is_ordered: bool,
    has_unit_chunks: bool,
}

impl<C: Count> Loop<C> {
    /// The loop of a team of `size`. One with no `iterations` starts with its tickets all gone.
    #[inline(always)]
    fn new(iterations: Option<Iterations<C>>, schedule: Schedule<C>, size: u32) -> Self {
        let (first, span, headroom) = (C::ZERO, C::ZERO, C::ONE);
        let some = iterations.unwrap_or(Iterations {
            first,
            span,
            headroom,
        });
        let length = schedule.chunk.unwrap_or(C::ONE);
        let plan = match (schedule.chunking, schedule.chunk) {
            (Chunking::Static, None) => Plan::blocks(some, size),
            (Chunking::Guided, _) => Plan::shrinking(some, length, size),
            _ => Plan::even(some, length),
        };
        let progress = Progress {
            next_ticket: AtomicU32::new(iterations.map_or(plan.last_ticket + 1, |_| 0)),
            turn: AtomicU32::new(0),
            last_thread: AtomicU32::new(NOBODY),
            is_static: false,
            is_ordered: false,
            has_unit_chunks: plan.has_unit_chunks(),
        };
        Self { progress, plan }
    }
}

/// Begins a loop.
///
/// # Safety
/// All members of the team in `state` begin the same loop, and call [`next`] until it gives `None`.
#[inline(always)]
pub unsafe fn begin<G: Gpu, C: Count>(
    state: ThreadState,
    iterations: Option<Iterations<C>>,
    schedule: Schedule<C>,
    is_ordered: bool,
) {
    let team = Team::<G>::innermost(state);
    if state.is_combined() {
        // SAFETY: the construct's code is the same for all members, so they reach this very call.
        return unsafe { begin_combined(team, iterations, schedule) };
    }
    if team.extent == Extent::Alone {
        let trips = iterations.map_or(C::ZERO, |iterations| iterations.span + C::ONE);
        if let Some(iterations) = iterations.filter(|_| state.level() == 1) {
            let first = iterations.first.into();
            SOLO_FIRST.get::<G>().store(first, Relaxed);
        }
        return set_solo_trips::<G, C>(trips);
    }

    let size = team.size();
    let fill = || {
        let mut shared = Loop::new(iterations, schedule, size);
        shared.progress.is_ordered = is_ordered;
        shared.progress.is_static = schedule.chunking == Chunking::Static
            && iterations.is_some()
            && !has_one_lane_per_warp::<G>(is_ordered);
        shared
    };
    // SAFETY: all members begin the same loops in the same order, and `next` leaves the entry.
    unsafe { Entry::enter::<G, _>(size, fill) };
    HELD_TICKET.set::<G>(NO_TICKET);
}

/// A lane in lockstep cannot wait for its neighbour's turn, so only lane 0 takes ordered chunks.
#[inline(always)]
fn has_one_lane_per_warp<G: Gpu>(is_ordered: bool) -> bool {
    is_ordered && !G::HAS_INDEPENDENT_LANES
}

/// # Safety
/// All members of `team` reach this very call.
#[inline(always)]
unsafe fn begin_combined<G: Gpu, C: Count>(
    team: Team<G>,
    iterations: Option<Iterations<C>>,
    schedule: Schedule<C>,
) {
    // SAFETY: all members are here, before any test of their rank.
    // CONVERGENCE: all members. None is still in the loop of the team's previous chunk.
    unsafe { team.sync() };
    if team.rank() == 0 {
        let mut shared = Loop::new(iterations, schedule, team.size());
        if let Some(iterations) = iterations {
            // Without a sign of `lastprivate`, that is the thread which copies the value out.
            shared.progress.last_thread = default_owner(iterations.span, team.size()).into();
        }
        // SAFETY: the others are between the two barriers, and the variable fits any index type.
        unsafe { combined_loop::<G, C>().write(shared) };
    }
    // SAFETY: no member has left since the first barrier.
    // CONVERGENCE: all members. Publishes the loop.
    unsafe { team.sync() };
}

#[inline(always)]
fn combined_loop<G: Gpu, C>() -> *mut Loop<C> {
    COMBINED_LOOP.address::<G>().cast()
}

/// The caller's next chunk of the loop that it began last.
///
/// # Safety
/// That loop has this index type, and has not given the caller `None` yet.
#[inline(always)]
pub unsafe fn next<G: Gpu, C: Count>(state: ThreadState) -> Option<Assignment<C>> {
    let team = Team::<G>::innermost(state);
    if state.is_combined() {
        // SAFETY: `begin_combined` has published the loop, which stays until all members are done.
        let Loop { progress, plan } = unsafe { &*combined_loop::<G, C>() };
        // SAFETY: the active lanes are here, and the region has no other loop.
        let mut ticket = unsafe { progress.claim::<G>(G::active_lanes()) };
        if ticket >= plan.last_ticket {
            if progress.last_thread.load(Relaxed) != team.rank() {
                return None;
            }
            progress.last_thread.store(NOBODY, Relaxed);
            ticket = plan.last_ticket;
        }
        return Some(plan.assignment(ticket));
    }
    if team.extent == Extent::Alone {
        let trips = solo_trips::<G, C>();
        set_solo_trips::<G, C>(C::ZERO);
        return (trips != C::ZERO).then(|| {
            let first = match state.level() {
                1 => C::truncate(SOLO_FIRST.get::<G>().load(Relaxed)),
                _ => C::ZERO,
            };
            Assignment {
                first,
                last: first + (trips - C::ONE),
                is_last: true,
            }
        });
    }

    let entry = Entry::latest::<G>();
    // SAFETY: the slot stays filled until the caller leaves it, below.
    let Loop { progress, plan } = unsafe { &*entry.payload::<G, Loop<C>>() };
    let held = HELD_TICKET.get::<G>();
    if progress.is_ordered && held != NO_TICKET {
        progress.await_turn::<G>(held);
        progress.pass_turn::<G>(held);
    }
    let ticket = if progress.is_static {
        match held {
            NO_TICKET => team.rank(),
            _ => held + team.size(),
        }
    } else if has_one_lane_per_warp::<G>(progress.is_ordered) && G::lane_id() != 0 {
        NO_TICKET
    } else {
        // SAFETY: `lanes_in_loop` are here, and have this loop's counter.
        unsafe { progress.claim::<G>(lanes_in_loop::<G>(entry)) }
    };
    HELD_TICKET.set::<G>(ticket);
    if ticket > plan.last_ticket {
        entry.leave::<G>();
        return None;
    }
    Some(plan.assignment(ticket))
}

/// A thread's own copy of the loop of `distribute parallel for schedule(dynamic)`.
///
/// Each thread starts with the chunk of its own number, so a team with no more chunks than threads
/// needs no counter and no barrier.
#[derive(Clone, Copy, Debug)]
pub struct OwnLoop<C> {
    plan: Plan<C>,
    has_begun: bool,
}

const _: () = assert!(size_of::<OwnLoop<u64>>() <= size_of::<[u64; DYNAMIC_LOOP_WORDS]>());

impl<C: Count> OwnLoop<C> {
    /// Begins a loop with chunks of `length`.
    ///
    /// # Safety
    /// All members of `team`, which is of an outermost region, reach this very call with the same loop.
    /// It is the region's only one, so the barrier between two regions has ended the loop before.
    #[inline(always)]
    pub unsafe fn begin<G: Gpu>(team: Team<G>, iterations: Iterations<C>, length: C) -> Self {
        let (plan, has_begun) = (Plan::even(iterations, length), false);
        if plan.last_ticket >= team.size() {
            if team.rank() == 0 {
                NEXT_TICKET.get::<G>().store(team.size(), Relaxed);
            }
            // SAFETY: all members have the same loop, so the test is the same for all.
            // CONVERGENCE: all members. Publishes the counter.
            unsafe { team.sync() };
        }
        Self { plan, has_begun }
    }

    /// The caller's next chunk. After `None` it must not ask again.
    #[inline(always)]
    pub fn next<G: Gpu>(&mut self, team: Team<G>) -> Option<Assignment<C>> {
        let last_ticket = self.plan.last_ticket;
        let ticket = match core::mem::replace(&mut self.has_begun, true) {
            false => team.rank(),
            // The assemblers make one atomic operation of those of a warp.
            true if last_ticket >= team.size() => NEXT_TICKET.get::<G>().fetch_add(1, Relaxed),
            true => return None,
        };
        (ticket <= last_ticket).then(|| self.plan.assignment(ticket))
    }
}

/// Lanes that execute this call with the caller and are in its loop. One instruction can serve several.
#[inline(always)]
fn lanes_in_loop<G: Gpu>(entry: Entry) -> G::Lanes {
    let active = G::active_lanes();
    // SAFETY: the active lanes are here, with no branch before they have voted.
    let (is_with_leader, with_leader) = unsafe {
        let is_with_leader = G::shuffle(active, entry.0.into(), active.last()) == entry.0.into();
        (is_with_leader, G::ballot(active, is_with_leader))
    };
    match is_with_leader {
        true => with_leader,
        false => G::Lanes::from_bits(1 << G::lane_id()),
    }
}

#[inline(always)]
fn solo_trips<G: Gpu, C: Count>() -> C {
    let high = match size_of::<C>() {
        4 => 0,
        _ => SOLO_TRIPS_HIGH.get::<G>(),
    };
    C::truncate(u64::from(high) << u32::BITS | u64::from(SOLO_TRIPS_LOW.get::<G>()))
}

#[inline(always)]
fn set_solo_trips<G: Gpu, C: Count>(trips: C) {
    SOLO_TRIPS_LOW.set::<G>(trips.into() as u32);
    if size_of::<C>() > 4 {
        SOLO_TRIPS_HIGH.set::<G>((trips.into() >> u32::BITS) as u32);
    }
}

impl Progress {
    /// That of the ordered loop that a thread in `state` is in, unless it runs the loop alone.
    ///
    /// # Safety
    /// The caller is running a chunk of a loop that it began with [`begin`].
    unsafe fn current<G: Gpu>(state: ThreadState) -> Option<&'static Self> {
        let is_shared = Team::<G>::innermost(state).extent != Extent::Alone;
        // SAFETY: the slot holds a `Loop`, which starts with its progress.
        is_shared.then(|| unsafe { &*Entry::latest::<G>().payload::<G, Self>() })
    }

    /// Takes the next ticket for each of `lanes`. Neighbours get neighbouring chunks.
    ///
    /// # Safety
    /// `lanes` make this call together, in the same loop.
    #[inline(always)]
    unsafe fn claim<G: Gpu>(&self, lanes: G::Lanes) -> u32 {
        // SAFETY: lanes that are in one loop have one counter.
        unsafe { ticket::claim::<G, _>(lanes, |count| self.next_ticket.fetch_add(count, Relaxed)) }
    }

    fn await_turn<G: Gpu>(&self, ticket: u32) {
        while self.turn.load(Relaxed) < ticket {
            G::pause();
        }
        // Acquires the earlier chunks' ordered blocks.
        G::fence(Scope::Team);
    }

    /// Lets the next chunk go ahead, unless it already may.
    fn pass_turn<G: Gpu>(&self, ticket: u32) {
        // Releases this chunk's ordered blocks.
        G::fence(Scope::Team);
        self.turn.fetch_max(ticket + 1, Relaxed);
        G::wake();
    }
}

/// Waits until all earlier iterations are past their ordered block.
///
/// # Safety
/// The caller is running a chunk of an ordered loop.
pub unsafe fn enter_ordered<G: Gpu>(state: ThreadState) {
    // SAFETY: an ordered loop is one that the caller began with `begin`.
    if let Some(progress) = unsafe { Progress::current::<G>(state) } {
        progress.await_turn::<G>(HELD_TICKET.get::<G>());
    }
}

/// Ends an ordered block. A chunk of several iterations keeps the turn until [`next`].
///
/// # Safety
/// As for [`enter_ordered`].
pub unsafe fn leave_ordered<G: Gpu>(state: ThreadState) {
    // SAFETY: the caller has not asked for its next chunk, so it is still in the loop.
    let progress = unsafe { Progress::current::<G>(state) };
    if let Some(progress) = progress.filter(|progress| progress.has_unit_chunks) {
        progress.pass_turn::<G>(HELD_TICKET.get::<G>());
    }
}
