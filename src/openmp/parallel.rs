//! Parallel regions.
//!
//! A region's arguments point into the stack of the thread that opens it, unless the compiler knows
//! it to be outermost. Every other region therefore runs on that thread alone.

use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::context::Context;
use super::facts;
use super::kernel::{self, Work};
use super::loops::ring;
use super::memory::stack;
use super::team::{TEAM_SIZE, workers};
use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::shared_state;
use crate::base::abort::{Checks, abort};
use crate::base::heap::allocate_or_abort;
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

/// Sets up what the threads of an outermost region share, and the `size` of a team that may be only a
/// part of the block. One thread calls this before the barrier that starts the region.
#[inline(always)]
pub fn prepare<G: Gpu>(size: Option<u32>) {
    ring::reset::<G>();
    size.inspect(|&size| TEAM_SIZE.get::<G>().store(size, Relaxed));
}

/// A thread's part in a region whose body it runs itself.
#[derive(Clone, Copy)]
pub(super) struct Member {
    /// Its state inside, as the compiler may know it.
    pub state: ThreadState,
    outer_context: Option<Context>,
}

impl Member {
    /// That of a thread whose control variables the region does not replace.
    #[inline(always)]
    pub fn of(state: ThreadState) -> Self {
        let outer_context = None;
        Self {
            state,
            outer_context,
        }
    }

    /// Comes before the body, on a thread whose state was `outer`.
    #[inline(always)]
    pub fn enter<G: Gpu>(self, outer: ThreadState) {
        let inner = self.state.with_set_up_of(outer);
        inner.with_counts_loops(false).set::<G>();
    }

    /// Comes after it.
    #[inline(always)]
    pub fn leave<G: Gpu>(self) {
        (self.outer_context).inspect(|context| context.overwrite::<G>());
    }
}

/// Has the caller's workers run `region`, and waits for them. If it has none to spare, it is to run the
/// region alone, and the result says how. `known` is its state as the compiler may know it.
///
/// # Safety
/// The caller's state is `outer`.
#[inline(always)]
pub(super) unsafe fn open<G: Gpu>(
    known: ThreadState,
    outer: ThreadState,
    region: &Region<'_>,
) -> Option<Member> {
    if let Some((work, size)) = team_of_workers::<G>(known, outer, region) {
        // SAFETY: only the main thread runs serial code in a kernel that has workers.
        unsafe { fork_to_workers::<G>(work, size, region.arguments) };
        return None;
    }
    if known.level() == ThreadState::MAX_LEVEL {
        const { assert!(ThreadState::MAX_LEVEL == 127) };
        ThreadState::discard::<G>();
        abort!(G, "parallel regions are nested more than 127 deep");
    }
    Some(Member {
        state: known.enter(Extent::Alone),
        outer_context: Context::begin_implicit_task::<G>(outer),
    })
}

/// The work and the size of the team, if the caller is a main thread whose workers are to run `region`.
#[inline(always)]
fn team_of_workers<G: Gpu>(
    known: ThreadState,
    outer: ThreadState,
    region: &Region<'_>,
) -> Option<(Work, u32)> {
    let work = region.work.filter(|_| known.is_serial_in(Mode::Generic))?;
    let wanted = match Context::own::<G>(outer) {
        // OpenMPOpt overlooks a region in a `taskloop` or a task with `depend`, so its workers cannot run it.
        Some(own) if own.task_depth() != 0 && !facts::has_link_step() => return None,
        Some(own) => own.team_size(region.threads),
        None => region.threads,
    };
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
        // Not from the slab, which every unoptimized program would then have.
        false => stack::push_or::<G>(ThreadState::current::<G>(), bytes, || {
            allocate_or_abort::<G>(bytes, c"the arguments of a parallel region")
        })
        .cast(),
    };
    for (index, &argument) in arguments.iter().enumerate() {
        // SAFETY: there is a slot for each argument, and the workers are waiting.
        unsafe { slots.add(index).write_volatile(argument) };
    }
    ARGUMENTS.get::<G>().store(slots, Relaxed);
    ring::reset::<G>();
    // SAFETY: the caller is the main thread. The slots are the newest thing on the stack, and now unused.
    unsafe {
        kernel::run_on_workers::<G>(work, size);
        if !is_common {
            stack::pop_or::<G>(slots.cast(), bytes, Checks::Off, || G::free(slots.cast()));
        }
    }
}
