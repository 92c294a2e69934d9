//! The routines of `omp.h` that read and set the execution environment.

use core::ffi::c_char;
use core::ptr;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use super::environment::device;
use crate::collective::fold::Group;
use crate::gpu::{Axis, Gpu, Native};
use crate::openmp::context::Context;
use crate::openmp::loops::{Chunking, Schedule};
use crate::openmp::team::{self, Team};
use crate::openmp::thread_state::ThreadState;

const STATIC: u32 = 1;
const DYNAMIC: u32 = 2;
const GUIDED: u32 = 3;
const AUTO: u32 = 4;
const MONOTONIC: u32 = 1 << 31;
const INVALID_DEVICE: i32 = -2;

// The host sizes every league, so these two are only kept to be read back.
#[unsafe(export_name = "__devicertl_TEAMS")]
static TEAMS: AtomicI32 = AtomicI32::new(0);
#[unsafe(export_name = "__devicertl_TEAMS_THREAD_LIMIT")]
static TEAMS_THREAD_LIMIT: AtomicI32 = AtomicI32::new(0);

#[inline(always)]
fn state() -> ThreadState {
    ThreadState::current::<Native>()
}

#[inline(always)]
fn context() -> Context {
    Context::current::<Native>()
}

#[inline(always)]
fn is_active() -> bool {
    Team::<Native>::at_level(state(), 1).size() > 1
}

/// `query` of the enclosing team at `level`, or -1 if there is no such level.
#[inline(always)]
fn of_ancestor(level: i32, query: impl Fn(Team<Native>) -> u32) -> i32 {
    match u32::try_from(level) {
        Ok(level) if level <= state().level() => query(Team::at_level(state(), level)) as i32,
        _ => -1,
    }
}

macro_rules! routines {
    ($($name:ident($($parameter:tt: $ty:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub(super) extern "C" fn $name($($parameter: $ty),*) $(-> $result)? {
            $body
        }
    )*};
}

routines! {
    omp_get_thread_num() -> u32 = Team::<Native>::innermost(state()).rank();
    omp_get_num_threads() -> u32 = Team::<Native>::innermost(state()).size();
    omp_get_ancestor_thread_num(level: i32) -> i32 = of_ancestor(level, Team::rank);
    omp_get_team_size(level: i32) -> i32 = of_ancestor(level, Team::size);
    omp_get_level() -> u32 = state().level();
    omp_get_active_level() -> i32 = is_active().into();
    omp_in_parallel() -> i32 = is_active().into();
    omp_get_thread_limit() -> u32 = team::thread_limit::<Native>(state());
    omp_get_num_procs() -> u32 = Native::block_dim(Axis::X);
    omp_get_team_num() -> u32 = team::team_number_in_any_kernel::<Native>();
    omp_get_num_teams() -> u32 = team::league_size::<Native>();
    omp_get_max_teams() -> i32 = TEAMS.load(Relaxed);
    omp_set_num_teams(teams: i32) = TEAMS.store(teams.max(0), Relaxed);
    omp_get_teams_thread_limit() -> i32 = TEAMS_THREAD_LIMIT.load(Relaxed);
    omp_set_teams_thread_limit(limit: i32) = TEAMS_THREAD_LIMIT.store(limit.max(0), Relaxed);

    omp_get_max_threads() -> u32 = context().threads().unwrap_or(omp_get_thread_limit());
    omp_set_num_threads(threads: i32) = context().with_threads(threads.max(1) as u32).adopt::<Native>();
    omp_get_dynamic() -> i32 = context().is_dynamic().into();
    omp_set_dynamic(is_on: i32) = context().with_dynamic::<Native>(is_on != 0).adopt::<Native>();
    omp_get_supported_active_levels() -> i32 = 1;
    omp_get_max_active_levels() -> i32 = context().allows_active().into();
    omp_set_max_active_levels(levels: i32) = if levels >= 0 {
        context().with_active(levels > 0).adopt::<Native>();
    };
    // Nesting is on when more than one level may be active. Turning it on asks for all there are.
    omp_get_nested() -> i32 = (omp_get_max_active_levels() > 1).into();
    omp_set_nested(is_on: i32) = if is_on != 0 {
        omp_set_max_active_levels(omp_get_supported_active_levels());
    };
    omp_get_cancellation() -> i32 = 0;
    omp_in_final() -> i32 = context().is_final().into();
    omp_in_explicit_task() -> i32 = (context().task_depth() != 0).into();
    omp_get_max_task_priority() -> i32 = 0;

    // A device has no places, so threads are not bound and each list is empty.
    omp_get_proc_bind() -> i32 = 0;
    omp_get_num_places() -> i32 = 0;
    omp_get_place_num() -> i32 = -1;
    omp_get_place_num_procs(_: i32) -> i32 = 0;
    omp_get_place_proc_ids(_: i32, _: *mut i32) = {};
    omp_get_partition_num_places() -> i32 = 0;
    omp_get_partition_place_nums(_: *mut i32) = {};

    omp_is_initial_device() -> i32 = 0;
    omp_get_num_devices() -> i32 = device().devices;
    omp_get_initial_device() -> i32 = device().devices;
    omp_get_device_num() -> i32 = device().device_number;
    omp_get_default_device() -> i32 = context().device().unwrap_or(device().device_number);
    omp_set_default_device(number: i32) = context().with_device::<Native>(number).adopt::<Native>();
    // Only the host knows the devices' identifiers.
    omp_get_device_from_uid(_: *const c_char) -> i32 = INVALID_DEVICE;
    omp_get_uid_from_device(_: i32) -> *const c_char = ptr::null();

    omp_get_wtick() -> f64 = device().seconds_per_tick();
    omp_get_wtime() -> f64 = Native::clock() as f64 * omp_get_wtick();
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_schedule(kind: u32, chunk: i32) {
    let chunking = match kind & !MONOTONIC {
        STATIC => Chunking::Static,
        DYNAMIC => Chunking::Dynamic,
        GUIDED => Chunking::Guided,
        AUTO => Chunking::Auto,
        other => {
            crate::base::abort::abort!(Native, "unknown schedule %llu in omp_set_schedule", other)
        }
    };
    let chunk = (chunk > 0 && chunking != Chunking::Auto).then_some(chunk as u32);
    let context =
        context().with_schedule::<Native>(Schedule { chunking, chunk }, kind & MONOTONIC != 0);
    context.adopt::<Native>();
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn omp_get_schedule(kind: &mut u32, chunk: &mut u32) {
    let (schedule, is_monotonic) = context().schedule();
    let (code, default_chunk) = match schedule.chunking {
        Chunking::Static => (STATIC, 0),
        Chunking::Dynamic => (DYNAMIC, 1),
        Chunking::Guided => (GUIDED, 1),
        Chunking::Auto => (AUTO, 0),
    };
    *kind = code | (MONOTONIC * u32::from(is_monotonic));
    *chunk = schedule.chunk.unwrap_or(default_chunk);
}
