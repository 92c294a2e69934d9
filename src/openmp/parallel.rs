//! Parallel regions.
//!
//! A region's arguments point into the stack of the thread that opens it, unless the compiler knows
//! it to be outermost. Every other region therefore runs on that thread alone.

use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::context::Context;
use super::kernel::{self, Work};
use super::loops::{last, ring, stripes};
use super::memory::stack;
use super::team::{TEAM_SIZE, workers};
use super::thread_state::{Extent, Serial, ThreadState};
use super::variables::{block_size, shared_state, thread};
use crate::base::abort::{Checks, abort};
use crate::gpu::Gpu;

/// As many arguments as all but a few regions have. More go on the data-sharing stack.
const COMMON_ARGUMENTS: usize = 16;

shared_state! {
    static ARGUMENT_SLOTS: PerTeam<[u64; COMMON_ARGUMENTS]>;
    /// Where the workers find the running region's arguments.
    static ARGUMENTS: PerTeam<AtomicPtr<u64>>;
}

/// A parallel construct.
#[derive(Debug)]
pub struct Region<'a> {
    /// The threads that its clauses ask for.
    pub threads: Option<u32>,
    /// Its name to the workers, if they can run it.
    pub work: Option<Work>,
    /// What it captured. In `distribute parallel for`, the first two are the team's bounds.
    pub arguments: &'a mut [u64],
}

/// The arguments of the region that the calling worker is running.
#[inline(always)]
pub fn shared_arguments<G: Gpu>() -> *mut u64 {
    ARGUMENTS.get::<G>().load(Relaxed)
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
    let share = if known.is_in_redundant_code() {
        // SAFETY: the whole block is here, with the same region.
        unsafe { Share::of_block::<G>(known, outer, &region) }
    } else if let Some((work, size)) = team_of_workers::<G>(known, outer, &region) {
        // SAFETY: only the main thread runs serial code in a kernel that has workers.
        return unsafe { fork_to_workers::<G>(work, size, region.arguments) };
    } else {
        Share::alone::<G>(known, outer)
    };

    // The body is large, so every kind of region runs it from this one place.
    if share.is_member {
        let inner = share.inner.with_set_up_of(outer).with_counts_loops(false);
        let mut rounds =
            stripes::Rounds::new::<G>(region.arguments, share.has_stripes, inner.is_striped());
        loop {
            inner.take::<G>();
            body(share.inner, region.arguments);
            if !rounds.advance::<G>(region.arguments) {
                break;
            }
        }
        if share.inner.tracks_last() {
            // SAFETY: the region tracks the last iteration, and has just ended.
            unsafe { last::pass_on::<G>() };
        }
        share
            .outer_context
            .inspect(|context| context.overwrite::<G>());
    }
    if share.has_barriers {
        // SAFETY: the whole block has passed the region's first barrier, and comes here next.
        // CONVERGENCE: the whole block. Publishes the region's writes to the serial code.
        unsafe { G::sync_block_aligned() };
    }
    outer.take::<G>();
}

/// The calling thread's part in a region that it runs itself.
struct Share {
    /// Its state inside.
    inner: ThreadState,
    is_member: bool,
    /// Whether the region begins and ends with a barrier for the block.
    has_barriers: bool,
    /// Whether the team's bounds stand for several chunks.
    has_stripes: bool,
    outer_context: Option<Context>,
}

impl Share {
    /// A nested region, or one that has no other threads to be had.
    #[inline(always)]
    fn alone<G: Gpu>(known: ThreadState, outer: ThreadState) -> Self {
        if known.level() == ThreadState::MAX_LEVEL {
            const { assert!(ThreadState::MAX_LEVEL == 127) };
            abort!(G, "parallel regions are nested more than 127 deep");
        }
        Self {
            inner: known.enter(Extent::Alone),
            is_member: true,
            has_barriers: false,
            has_stripes: false,
            outer_context: Context::begin_implicit_task::<G>(outer),
        }
    }

    /// An outermost region in code that all threads run.
    ///
    /// # Safety
    /// The whole block reaches this very call, with the same `region`.
    #[inline(always)]
    unsafe fn of_block<G: Gpu>(
        known: ThreadState,
        outer: ThreadState,
        region: &Region<'_>,
    ) -> Self {
        let (extent, size) = match region.threads.unwrap_or(u32::MAX) {
            wanted if wanted >= block_size::<G>() => (Extent::Block, block_size::<G>()),
            0 | 1 => (Extent::Alone, 1),
            wanted => (Extent::Partial, wanted),
        };
        // Nothing but loop bounds comes before, between or after the regions of a composite.
        let is_composite = region.work.is_none() && outer.is_composite();
        let has_barriers = !(is_composite && extent == Extent::Block);
        if has_barriers {
            if thread::<G>() == 0 {
                if known.runs(Serial::Prologue) {
                    kernel::reset_team::<G>();
                }
                ring::reset::<G>();
                if extent == Extent::Partial {
                    TEAM_SIZE.get::<G>().store(size, Relaxed);
                }
            }
            // SAFETY: the conditions are uniform, so the whole block is here.
            // CONVERGENCE: the whole block. Publishes the team, and ends all reads by the serial code.
            unsafe { G::sync_block_aligned() };
        }
        let has_stripes = is_composite && outer.is_striped();
        // The body can walk the stripes itself only if it has a thread for each of their iterations.
        let inner = known.enter(extent).with_composite(is_composite);
        let inner = inner.with_striped(has_stripes && extent == Extent::Block);
        Self {
            inner: inner.with_tracks_last(is_composite && outer.tracks_last()),
            is_member: extent == Extent::Block || thread::<G>() < size,
            has_barriers,
            has_stripes,
            outer_context: None,
        }
    }
}

/// The work and the size of the team, if the caller is a main thread whose workers are to run `region`.
#[inline(always)]
fn team_of_workers<G: Gpu>(
    known: ThreadState,
    outer: ThreadState,
    region: &Region<'_>,
) -> Option<(Work, u32)> {
    let work = region.work.filter(|_| known.is_in(Serial::OnMain))?;
    let wanted =
        Context::own::<G>(outer).map_or(region.threads, |own| own.team_size(region.threads));
    let size = wanted.unwrap_or(u32::MAX).min(workers::<G>());
    (size > 1).then_some((work, size))
}

/// # Safety
/// As for [`kernel::run_on_workers`].
#[inline(always)]
unsafe fn fork_to_workers<G: Gpu>(work: Work, size: u32, arguments: &[u64]) {
    let (is_common, bytes) = (arguments.len() <= COMMON_ARGUMENTS, size_of_val(arguments));
    let slots: *mut u64 = match is_common {
        true => ARGUMENT_SLOTS.address::<G>().cast(),
        false => stack::push::<G>(ThreadState::current::<G>(), bytes).cast(),
    };
    for (index, &argument) in arguments.iter().enumerate() {
        // SAFETY: there is a slot for each argument, and the workers are waiting.
        unsafe { slots.add(index).write_volatile(argument) };
    }
    ARGUMENTS.get::<G>().store(slots, Relaxed);
    ring::reset::<G>();
    // SAFETY: the caller's promise. The slots are the newest thing on the stack, and now unused.
    unsafe {
        kernel::run_on_workers::<G>(work, size);
        if !is_common {
            stack::pop::<G>(slots.cast(), bytes, Checks::Off);
        }
    }
}
