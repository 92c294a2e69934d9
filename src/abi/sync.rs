//! Barriers, the constructs that pick or exclude threads, and locks.

use core::ffi::c_void;
use core::slice;

use super::environment::checks;
use super::{Gtid, Ident};
use crate::base::abort::{Checks, abort};
use crate::base::mutex::Mutex;
use crate::collective::fold::Group;
use crate::gpu::{Gpu, LaneMask, Native, Scope};
use crate::openmp::context::Context;
use crate::openmp::copyprivate;
use crate::openmp::lock::Lock;
use crate::openmp::tasks;
use crate::openmp::team::Team;

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_barrier(_: *const Ident, gtid: Gtid) {
    if checks() == Checks::On && Context::current::<Native>().task_depth() != 0 {
        abort!(
            Native,
            "an explicit task has reached a barrier or a worksharing construct"
        );
    }
    tasks::await_region();
    // SAFETY: OpenMP requires all threads of a team to reach its barriers.
    // CONVERGENCE: the innermost team. Orders memory within it.
    unsafe { Team::<Native>::innermost(gtid.state()).barrier() }
}

/// Programs build flags between teams from flushes and atomics, so it has the device's scope.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_flush(_: *const Ident) {
    Native::fence_sequential(Scope::Device);
}

#[inline(always)]
fn is_thread(gtid: Gtid, number: u32) -> i32 {
    (Team::<Native>::innermost(gtid.state()).rank() == number).into()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_single(_: *const Ident, gtid: Gtid) -> i32 {
    is_thread(gtid, 0)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_master(_: *const Ident, gtid: Gtid) -> i32 {
    is_thread(gtid, 0)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_masked(_: *const Ident, gtid: Gtid, filter: u32) -> i32 {
    is_thread(gtid, filter)
}

// Picking a thread by its number leaves nothing to end.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_single(_: *const Ident, _: Gtid) {}
#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_master(_: *const Ident, _: Gtid) {}
#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_masked(_: *const Ident, _: Gtid) {}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_critical(_: *const Ident, _: Gtid, name: &Mutex) {
    name.lock::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_critical_with_hint(_: *const Ident, _: Gtid, name: &Mutex, _hint: u32) {
    name.lock::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_critical(_: *const Ident, _: Gtid, name: &Mutex) {
    name.unlock::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_warp_active_thread_mask() -> u64 {
    Native::active_lanes().bits()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_syncwarp(lanes: u64) {
    // SAFETY: the mask was taken before the loop around `critical`, which all its lanes run.
    // CONVERGENCE: those lanes, once for each pass of that loop.
    unsafe { Native::sync_warp(LaneMask::from_bits(lanes)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_copyprivate(
    _: *const Ident,
    gtid: Gtid,
    list_bytes: usize,
    list: *const *mut u8,
    assign: unsafe extern "C" fn(*const *mut u8, *const *mut u8),
    is_source: i32,
) {
    // The construct ends in a barrier.
    tasks::await_region();
    let team = Team::<Native>::innermost(gtid.state());
    // SAFETY: the list has that size, and every thread of the team runs the construct's code.
    unsafe {
        let variables = slice::from_raw_parts(list, list_bytes / size_of::<*mut c_void>());
        let assign = |to, from| assign(to, from);
        copyprivate::broadcast(team, variables, is_source != 0, assign);
    }
}

/// flang's `copyprivate`, which has a call for each variable. The link step sees that the address goes
/// to other threads, and so keeps the variable off the stack.
#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_copy_variable(
    _: *const Ident,
    gtid: Gtid,
    _: usize,
    variable: *mut u8,
    assign: unsafe extern "C" fn(*mut u8, *mut u8),
    is_source: i32,
) {
    tasks::await_region();
    let team = Team::<Native>::innermost(gtid.state());
    let source = (is_source != 0).then_some(variable);
    // SAFETY: every thread of the team runs the construct's code, with a variable of the same type.
    unsafe { copyprivate::offer(team, source, |from| assign(variable, from)) }
}

// *cancel-var* is false on a device, which the specification allows, so nothing is ever cancelled.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_cancel(_: *const Ident, _: Gtid, _construct: i32) -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_cancellationpoint(_: *const Ident, _: Gtid, _construct: i32) -> i32 {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_cancel_barrier(ident: *const Ident, gtid: Gtid) -> i32 {
    // SAFETY: with nothing cancelled, all threads of the team reach it, as they do any barrier.
    unsafe { __kmpc_barrier(ident, gtid) };
    0
}

/// Lock routines, which all take the lock first. Hints make no difference.
macro_rules! lock_routines {
    ($($name:ident($lock:ident $(, $hint:ty)?) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($lock: &Lock $(, _: $hint)?) $(-> $result)? {
            $body
        }
    )*};
}

lock_routines! {
    omp_init_lock(lock) = lock.initialize::<Native>();
    omp_init_lock_with_hint(lock, u32) = lock.initialize::<Native>();
    omp_destroy_lock(lock) = lock.destroy::<Native>(checks());
    omp_set_lock(lock) = lock.set::<Native>(checks());
    omp_test_lock(lock) -> i32 = lock.test::<Native>(checks()).into();
    omp_unset_lock(lock) = lock.unset::<Native>(checks());
    omp_init_nest_lock(lock) = lock.initialize::<Native>();
    omp_init_nest_lock_with_hint(lock, u32) = lock.initialize::<Native>();
    omp_destroy_nest_lock(lock) = lock.destroy::<Native>(checks());
    omp_set_nest_lock(lock) = lock.set_nested::<Native>();
    omp_test_nest_lock(lock) -> u32 = lock.test_nested::<Native>();
    omp_unset_nest_lock(lock) = lock.unset_nested::<Native>(checks());
}
