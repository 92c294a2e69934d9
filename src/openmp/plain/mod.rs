//! What only kernels from plain clang need: serial code that every thread of the block runs.
//!
//! clang and OpenMPOpt make such kernels. The link step never does, since it leaves serial code to one
//! thread. Only the entry points import this module. Each function here also takes a caller in any
//! other mode, and passes it on to the rest of the runtime.

pub mod combined;
pub mod lastprivate;

use core::hint::select_unpredictable;

use super::memory::pool;
use super::parallel::{self, Member, Region};
use super::team;
use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::{block_size, thread};
use crate::gpu::Gpu;
use combined::Chunks;

/// Whether a thread in `state` is in serial code of which the whole block makes every call.
#[inline(always)]
fn is_redundant(state: ThreadState) -> bool {
    (state.level() == 0) & (state.has_mode(Mode::Spmd) | state.has_mode(Mode::GenericSpmd))
}

/// Runs `action`, which does not use the caller's state, with that state in a register.
///
/// The optimizer takes a barrier for a read and a write of all shared memory. Around one, this lets
/// it still know the state afterwards, and delete the stores before.
#[inline(always)]
fn with_state_aside<G: Gpu, R>(action: impl FnOnce() -> R) -> R {
    let state = ThreadState::latest::<G>();
    ThreadState::discard::<G>();
    let result = action();
    state.set::<G>();
    result
}

/// Forks, runs and joins. `body` runs the region on the calling thread, which then has the given
/// state. `known` is the caller's state as the compiler may know it, which can lack later changes.
///
/// # Safety
/// Where all threads run serial code, they all reach this very call and ask for the same threads.
#[inline(always)]
pub unsafe fn fork<G: Gpu>(
    known: ThreadState,
    region: Region<'_>,
    body: impl Fn(ThreadState, &[u64]),
) {
    let outer = ThreadState::latest::<G>();
    let (is_together, (extent, size)) = (is_redundant(known), team_of::<G>(region.threads));
    // A region without a name for workers is the kernel's own, and no callee's.
    let is_combined = is_together & region.work.is_none() & outer.is_combined();
    let inner = known.enter(extent).with_combined(is_combined);
    let chunks = Chunks::enter::<G>(outer, inner, region.arguments);
    // Nothing but loop bounds comes before, between or after the regions of a combined loop.
    let needs_barriers = is_together & !(is_combined & (extent == Extent::Block));
    let member = if is_together {
        if needs_barriers {
            if thread::<G>() == 0 {
                if known.has_mode(Mode::Spmd) {
                    pool::reset::<G>();
                }
                if extent == Extent::Partial {
                    team::reset_barrier::<G>();
                }
                parallel::prepare::<G>(Some(size).filter(|_| extent == Extent::Partial));
            }
            ThreadState::discard::<G>();
            // SAFETY: the conditions are uniform, so the whole block is here.
            // CONVERGENCE: the whole block. Publishes the team, and ends all reads by the serial code.
            unsafe { G::sync_block_aligned() };
        }
        (extent == Extent::Block || thread::<G>() < size).then_some(Member::of(chunks.inner))
    } else {
        // SAFETY: `outer` has just been read.
        match unsafe { parallel::open::<G>(known, outer, &region) } {
            None => return,
            alone => alone,
        }
    };

    // The body is large, so every kind of region runs it from this one place.
    if let Some(member) = member {
        loop {
            member.enter::<G>(outer);
            body(member.state, region.arguments);
            if !chunks.advance::<G>(region.arguments) {
                break;
            }
        }
        member.leave::<G>();
    }
    if needs_barriers {
        ThreadState::discard::<G>();
        // SAFETY: the whole block has passed the region's first barrier, and comes here next.
        // CONVERGENCE: the whole block. Publishes the region's writes to the serial code.
        unsafe { G::sync_block_aligned() };
    }
    outer.set::<G>();
}

/// The extent and size of an outermost team whose clauses ask for that many `threads`.
#[inline(always)]
fn team_of<G: Gpu>(threads: Option<u32>) -> (Extent, u32) {
    match threads.unwrap_or(u32::MAX) {
        wanted if wanted >= block_size::<G>() => (Extent::Block, block_size::<G>()),
        0 | 1 => (Extent::Alone, 1),
        wanted => (Extent::Partial, wanted),
    }
}

/// The number with which OpenMPOpt's code picks thread 0 for a side effect of serial code.
///
/// That code has a barrier only after the effect, so a late warp would see it too early. The missing
/// barrier is here. A main thread that runs such code alone counts as thread 0.
///
/// # Safety
/// In serial code that all threads run, they all reach this very call.
#[inline(always)]
pub unsafe fn begin_guarded_region<G: Gpu>() -> u32 {
    let state = ThreadState::latest::<G>();
    if state.is_serial_in(Mode::GenericSpmd) {
        // SAFETY: in this mode every thread runs the serial code.
        // CONVERGENCE: the whole block. Ends the reads that come before the side effect.
        with_state_aside::<G, _>(|| unsafe { G::sync_block_aligned() });
    }
    select_unpredictable(state.is_serial_in(Mode::Generic), 0, thread::<G>())
}

/// Follows such a side effect.
///
/// # Safety
/// As for [`begin_guarded_region`].
#[inline(always)]
pub unsafe fn end_guarded_region<G: Gpu>() {
    if !ThreadState::latest::<G>().has_mode(Mode::Generic) {
        // SAFETY: without a main thread, every thread runs the serial code.
        // CONVERGENCE: the whole block. Publishes the side effect that thread 0 alone has made.
        with_state_aside::<G, _>(|| unsafe { G::sync_block_aligned() });
    }
}
