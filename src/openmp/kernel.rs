//! The start and end of a kernel, and the workers that serve a main thread.

use core::ffi::c_void;
use core::hint::select_unpredictable;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::memory::pool;
use super::reduction::{self, Launch};
use super::team::{
    TEAM_SIZE, keep_block_number, league_size, main_thread, renumber, reset_barrier, workers,
};
use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::{is_block_flat, shared_state, thread};
use crate::gpu::{Axis, Gpu};

shared_state! {
    /// What the workers are to run next. Null ends them.
    static WORK: PerTeam<AtomicPtr<c_void>>;
}

/// Names a parallel region to the workers. The runtime only passes it on.
pub type Work = NonNull<c_void>;

/// What a thread does after the kernel's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It runs the kernel's code, and then calls [`end`].
    User,
    /// It waits for work.
    Worker,
    /// It exits.
    Spare,
}

/// Every thread's first call. `launch` is called only if the kernel has a reduction over its teams.
///
/// # Safety
/// Every thread of the block reaches this very call, with the same arguments.
#[inline(always)]
pub unsafe fn start<G: Gpu>(mode: Mode, has_reduction: bool, launch: impl Fn() -> Launch) -> Role {
    // SAFETY: only bare kernels have more dimensions, and they are not started.
    unsafe { core::hint::assert_unchecked(is_block_flat::<G>()) };
    // Always marking a main thread's kernel makes the state of its workers a constant.
    let is_generic = mode == Mode::Generic;
    let state = ThreadState::initial(mode).with_renumbered(is_generic || has_reduction);
    let is_main = thread::<G>() == if is_generic { main_thread::<G>() } else { 0 };
    let number = || match has_reduction {
        true => reduction::enrol::<G>(launch()),
        false => G::block_id(Axis::X),
    };
    if is_generic {
        if is_main {
            renumber::<G>(number());
            reset_team::<G>();
        }
    } else if has_reduction && league_size::<G>() <= launch().records {
        reduction::keep_environment::<G>(launch().environment);
        keep_block_number::<G>();
    } else if has_reduction {
        if is_main {
            renumber::<G>(number());
        }
        // SAFETY: the arguments are uniform, so the whole block is here.
        // CONVERGENCE: the whole block. Publishes the team's number and the launch.
        unsafe { G::sync_block_aligned() };
    }
    // The only region of an SPMD kernel does this itself, if it needs to.
    if mode == Mode::GenericSpmd {
        pool::reset::<G>();
    }
    // Every thread stores it, so that the optimizer need not follow the roles to know it.
    state.set::<G>();
    let idle = select_unpredictable(thread::<G>() < workers::<G>(), Role::Worker, Role::Spare);
    select_unpredictable(!is_generic || is_main, Role::User, idle)
}

/// The start of a kernel that has one thread and no other start.
#[inline(always)]
pub fn start_alone<G: Gpu>() {
    reset_team::<G>();
    ThreadState::initial(Mode::Generic).set::<G>();
}

/// Sets up what a team's threads share for the rest of the kernel.
#[inline(always)]
pub fn reset_team<G: Gpu>() {
    reset_barrier::<G>();
    pool::reset::<G>();
}

/// The last call of a thread that was given [`Role::User`].
///
/// # Safety
/// No parallel region is running.
#[inline(always)]
pub unsafe fn end<G: Gpu>() {
    let has_workers = ThreadState::latest::<G>().has_mode(Mode::Generic);
    ThreadState::discard::<G>();
    if has_workers {
        TEAM_SIZE.get::<G>().store(0, Relaxed);
        // SAFETY: no worker reads it before the barrier. A plain store lets the checker see that.
        unsafe { WORK.get::<G>().as_ptr().write(ptr::null_mut()) };
        // SAFETY: the workers are waiting for work, or have exited.
        // CONVERGENCE: the main thread, and the workers in their loop. Publishes the null.
        unsafe { G::sync_block() };
    }
}

/// Has the first `size` workers run `work`, and waits for them.
///
/// # Safety
/// The caller is the main thread, outside any region, and `size` is at most the number of workers.
#[inline(always)]
pub(super) unsafe fn run_on_workers<G: Gpu>(work: Work, size: u32) {
    ThreadState::publish::<G>();
    TEAM_SIZE.get::<G>().store(size, Relaxed);
    WORK.get::<G>().store(work.as_ptr(), Relaxed);
    // SAFETY: every worker's loop has one barrier before the work and one after it.
    unsafe {
        // CONVERGENCE: the main thread and all workers. Publishes the work and the serial code's writes.
        G::sync_block();
        // CONVERGENCE: the same threads. Publishes the region's writes to the main thread.
        G::sync_block();
    }
}

/// What the main thread has published, unless the kernel is over, and whether the calling worker is one of its team.
#[inline(always)]
pub fn next_work<G: Gpu>() -> (Option<Work>, bool) {
    let work = NonNull::new(WORK.get::<G>().load(Relaxed));
    worker_state().set::<G>();
    (work, thread::<G>() < TEAM_SIZE.get::<G>().load(Relaxed))
}

/// The state of a worker in a region.
#[inline(always)]
pub const fn worker_state() -> ThreadState {
    ThreadState::initial(Mode::Generic)
        .with_renumbered(true)
        .enter(Extent::Partial)
}

/// A worker's life: it runs each region that it is a member of, until the kernel ends.
///
/// # Safety
/// The caller was given [`Role::Worker`].
#[inline(always)]
pub unsafe fn serve<G: Gpu>(run: impl Fn(Work)) {
    let state = ThreadState::latest::<G>();
    loop {
        // SAFETY: pairs with the first barrier of `run_on_workers`, or the one of `end`.
        // CONVERGENCE: the main thread and all workers. Publishes the work.
        unsafe { G::sync_block() };
        let (Some(work), is_member) = next_work::<G>() else {
            return state.set::<G>();
        };
        if is_member {
            run(work);
        }
        // SAFETY: pairs with the second barrier of `run_on_workers`.
        // CONVERGENCE: the same threads, members or not. Publishes the region's writes.
        unsafe { G::sync_block() };
    }
}
