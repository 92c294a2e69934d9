//! The entry points that only the link step's repairs call, in `tools/link/src/repair`.

use core::ffi::c_char;
use core::slice;

use super::Gtid;
use crate::base::abort::abort;
use crate::base::mutex::Mutex;
use crate::collective::fold::Group;
use crate::gpu::{Gpu, Native};
use crate::openmp::team::Team;
use crate::openmp::thread_state::ThreadState;
use crate::openmp::{conditional, threadprivate};

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_primary_copy(original: *const u8, bytes: usize) -> *mut u8 {
    // SAFETY: the step passes what clang passes for the thread's own copy.
    unsafe {
        threadprivate::of_primary::<Native>(ThreadState::current::<Native>(), original, bytes)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_last_assignment(
    gtid: Gtid,
    stamp: u64,
    value: *mut u8,
    bytes: usize,
) -> u64 {
    let team = Team::<Native>::innermost(gtid.state());
    // SAFETY: the step puts the call beside the loop's own barrier, and passes a scalar local.
    unsafe { conditional::share_latest(team, stamp, slice::from_raw_parts_mut(value, bytes)) }
}

/// Whether the caller is the lowest of `lanes`.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_is_first_lane(lanes: u64) -> bool {
    lanes.trailing_zeros() == Native::lane_id()
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_wake() {
    Native::wake();
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_check_new(block: *const u8, bytes: usize) {
    if block.is_null() {
        abort!(
            Native,
            @heap "the device heap has no room for `new` (%llu bytes)", "; raise",
            bytes
        );
    }
}

/// Aborts unless an object's `vtable` lies in the `bytes` from `tables` on, or just past their end.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_check_vtable(vtable: *const u8, tables: *const u8, bytes: usize) {
    if vtable.addr().wrapping_sub(tables.addr()) > bytes {
        abort!(
            Native,
            "a kernel uses the virtual table of an object that the host constructed, which points to "
            "host code; construct the object in a target region"
        );
    }
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_abort(message: *const c_char) -> ! {
    abort!(Native, "%s", message)
}

/// Held by the team that is combining objects into the originals of a `teams` reduction.
#[unsafe(no_mangle)]
static __devicertl_LEAGUE_TURN: Mutex = Mutex::new();

#[unsafe(no_mangle)]
extern "C" fn __devicertl_begin_league_turn() {
    __devicertl_LEAGUE_TURN.lock::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_end_league_turn() {
    __devicertl_LEAGUE_TURN.unlock::<Native>();
}

/// Whether the caller is the thread of its team that has this `turn`.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_has_turn(turn: u32) -> bool {
    Team::<Native>::innermost(ThreadState::current::<Native>()).rank() == turn
}

/// Waits for the end of this `turn`. True if the team has a thread for the next.
#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_end_turn(turn: u32) -> bool {
    let team = Team::<Native>::innermost(ThreadState::current::<Native>());
    // SAFETY: the step puts the call in a loop at the end of a construct, which all members run.
    // CONVERGENCE: the innermost team, once for each turn. Passes the originals to the next thread.
    unsafe { team.barrier() };
    turn + 1 < team.size()
}
