//! Teams of threads, their barriers, and the numbering of the league's teams.

use core::hint::{assert_unchecked, select_unpredictable};
use core::marker::PhantomData;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::facts;
use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::{block_size, shared_state, thread};
use crate::collective::fold::Group;
use crate::gpu::{Axis, Gpu, LaneMask, MAX_BLOCK_THREADS, MAX_BLOCK_WARPS, Scope};

shared_state! {
    /// The size of an [`Extent::Partial`] team.
    pub(super) static TEAM_SIZE: PerTeam<AtomicU32>;
    /// The software barrier's count. It is a multiple of `ARRIVALS_PER_BARRIER` between barriers.
    static ARRIVALS: PerTeam<AtomicU32>;
    /// The team's number, in a kernel that is [`ThreadState::is_renumbered`].
    static TEAM_NUMBER: PerTeam<AtomicU32>;
    /// Equals `block_stamp` once `TEAM_NUMBER` is set.
    static NUMBER_STAMP: PerTeam<AtomicU64>;
}

const ARRIVALS_PER_BARRIER: u32 = MAX_BLOCK_WARPS as u32;

/// The team of a parallel region, as one of its members sees it.
#[derive(Clone, Copy, Debug)]
pub struct Team<G> {
    /// Which threads it has.
    pub extent: Extent,
    gpu: PhantomData<G>,
}

impl<G: Gpu> Team<G> {
    /// The caller's team of that extent.
    #[inline(always)]
    pub fn new(extent: Extent) -> Self {
        let gpu = PhantomData;
        Self { extent, gpu }
    }

    /// The innermost team of a thread in `state`.
    #[inline(always)]
    pub fn innermost(state: ThreadState) -> Self {
        Self::at_level(state, state.level())
    }

    /// The team at one of the levels that enclose `state`.
    #[inline(always)]
    pub fn at_level(state: ThreadState, level: u32) -> Self {
        Self::new(select_unpredictable(
            level == 1,
            state.outer_extent(),
            Extent::Alone,
        ))
    }

    /// Waits for all members and orders memory among them.
    ///
    /// # Safety
    /// All members call this, from any place in the code.
    #[inline(always)]
    pub unsafe fn barrier(self) {
        // SAFETY: the extent says who arrives, and the caller promises that they do.
        unsafe {
            match self.extent {
                Extent::Alone => {}
                // CONVERGENCE: the whole block, as the team's members.
                Extent::Block => G::sync_block(),
                Extent::Partial => sync_partial::<G>(self.size()),
            }
        }
    }
}

impl<G: Gpu> Group for Team<G> {
    #[inline(always)]
    fn rank(self) -> u32 {
        select_unpredictable(self.extent == Extent::Alone, 0, thread::<G>())
    }

    #[inline(always)]
    fn size(self) -> u32 {
        if self.extent == Extent::Partial {
            let size = facts::team_size();
            // SAFETY: a team is part of a block.
            unsafe { assert_unchecked(size as usize <= MAX_BLOCK_THREADS) };
            return size;
        }
        select_unpredictable(self.extent == Extent::Alone, 1, block_size::<G>())
    }

    #[inline(always)]
    unsafe fn sync(self) {
        // SAFETY: all members reach this very call.
        unsafe {
            match self.extent {
                // CONVERGENCE: the whole block, as the team's members.
                Extent::Block => G::sync_block_aligned(),
                _ => self.barrier(),
            }
        }
    }
}

/// A barrier for the block's first `size` threads, while the others wait in a block barrier.
///
/// # Safety
/// Each of those threads calls this.
#[inline(always)]
unsafe fn sync_partial<G: Gpu>(size: u32) {
    let width = G::warp_size();
    // SAFETY: the members fill their warps, so every lane of those arrives.
    // CONVERGENCE: all members, since the test is the same for all.
    if !(size.is_multiple_of(width) && unsafe { G::try_sync_warps(size / width) }) {
        // SAFETY: all members get here, since none has passed the barrier above.
        unsafe { sync_in_software::<G>(size) }
    }
}

/// The hardware counts whole warps, and would wait for the lanes of the last one that are not members.
///
/// # Safety
/// As for [`sync_partial`].
#[inline(never)]
unsafe fn sync_in_software<G: Gpu>(size: u32) {
    let (rank, width) = (thread::<G>(), G::warp_size());
    let lane = rank % width;
    let lanes = G::Lanes::first(width.min(size - (rank - lane)));
    // SAFETY: `lanes` are this warp's members, which all get here.
    // CONVERGENCE: this warp's members. Hands their writes to lane 0.
    unsafe { G::sync_warp(lanes) };
    if size <= width {
        return;
    }
    if lane == 0 {
        // Warp 0 makes up for the absent ones, so that teams of any size can share the count.
        let absent = ARRIVALS_PER_BARRIER - size.div_ceil(width);
        let weight = if rank == 0 { 1 + absent } else { 1 };
        let arrivals = ARRIVALS.get::<G>();
        // Releases this warp's writes to the other warps.
        G::fence(Scope::Team);
        let round = arrivals.fetch_add(weight, Relaxed) / ARRIVALS_PER_BARRIER;
        while arrivals.load(Relaxed) / ARRIVALS_PER_BARRIER == round {
            G::pause();
        }
        // Acquires theirs.
        G::fence(Scope::Team);
    }
    // SAFETY: `lanes` are this warp's members, and lane 0 has left its loop.
    // CONVERGENCE: this warp's members. Holds them until lane 0 has seen every warp arrive.
    unsafe { G::sync_warp(lanes) };
}

/// Readies the barrier of a partial team. One thread calls this before the barrier that starts a region.
#[inline(always)]
pub(super) fn reset_barrier<G: Gpu>() {
    ARRIVALS.get::<G>().store(0, Relaxed);
}

/// The threads that a main thread can hand work to: all but a warp's worth.
#[inline(always)]
pub fn workers<G: Gpu>() -> u32 {
    block_size::<G>().saturating_sub(G::warp_size())
}

/// The thread that runs serial code in a kernel that has one. No worker shares its warp.
#[inline(always)]
pub fn main_thread<G: Gpu>() -> u32 {
    (block_size::<G>() - 1) & !(G::warp_size() - 1)
}

/// The most threads that a region of this kernel can have.
#[inline(always)]
pub fn thread_limit<G: Gpu>(state: ThreadState) -> u32 {
    match state.has_mode(Mode::Generic) {
        true => workers::<G>().max(1),
        false => block_size::<G>(),
    }
}

/// How many teams the league has.
#[inline(always)]
pub fn league_size<G: Gpu>() -> u32 {
    G::grid_dim(Axis::X).min(facts::most_teams())
}

/// The number of the caller's team in the league.
#[inline(always)]
pub fn team_number<G: Gpu>(state: ThreadState) -> u32 {
    if state.is_renumbered() {
        TEAM_NUMBER.published::<G>()
    } else {
        G::block_id(Axis::X)
    }
}

/// As [`team_number`], but also right in a bare kernel, where states are garbage.
#[inline(always)]
pub fn team_number_in_any_kernel<G: Gpu>() -> u32 {
    let state = ThreadState::current::<G>();
    let is_renumbered = state.is_renumbered() && is_numbered::<G>();
    team_number::<G>(state.with_renumbered(is_renumbered))
}

/// Whether this block has been through [`renumber`]. In a bare kernel only garbage says that it has.
#[inline(always)]
pub(super) fn is_numbered<G: Gpu>() -> bool {
    NUMBER_STAMP.get::<G>().load(Relaxed) == block_stamp::<G>()
}

/// Sets the team's number. The team's other threads may ask for it after a barrier.
#[inline(always)]
pub fn renumber<G: Gpu>(number: u32) {
    TEAM_NUMBER.get::<G>().store(number, Relaxed);
    NUMBER_STAMP.get::<G>().store(block_stamp::<G>(), Relaxed);
}

/// Makes the team's number that of its block. Each of its threads calls this, so no barrier is needed.
#[inline(always)]
pub(super) fn keep_block_number<G: Gpu>() {
    TEAM_NUMBER.get::<G>().store(G::block_id(Axis::X), Relaxed);
    // Whichever block this stamp is taken for, the number comes out the same.
    NUMBER_STAMP.get::<G>().store(0, Relaxed);
}

/// Tells this block from all others, of this kernel and of those around it in time.
#[inline(always)]
pub(super) fn block_stamp<G: Gpu>() -> u64 {
    G::launch_id() << 32 | u64::from(G::block_id(Axis::X))
}
