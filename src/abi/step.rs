//! The typed entry points, which only the link step calls. `tools/link/src/ir/names.rs` names them.
//! Those for loops are with clang's, in [`super::loops`].

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use super::environment::LaunchEnvironment;
use super::kernel::RUNS_USER_CODE;
use super::parallel::wanted_threads;
use crate::gpu::{Axis, Gpu, Native};
use crate::openmp::context::Context;
use crate::openmp::memory::alloca::AllocaList;
use crate::openmp::memory::slab;
use crate::openmp::packed::{Combine, Packed};
use crate::openmp::reduction;
use crate::openmp::spmdized::{self, Outer};
use crate::openmp::thread_state::{Extent, ThreadState};
use crate::openmp::{kernel, parallel, tasks, team};

/// Objects that hold the runtime can be linked together if they all define this. Give it a new
/// number when the meaning of a variable changes.
#[unsafe(no_mangle)]
static __devicertl_RELEASE_3: u8 = 0;

#[unsafe(no_mangle)]
extern "C" fn __devicertl_position(
    level: u32,
    extent: u32,
    is_combined: u32,
    is_renumbered: u32,
) -> u32 {
    spmdized::position(
        level,
        Extent::from_number(extent),
        is_combined != 0,
        is_renumbered != 0,
    )
    .0
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_begin_kernel(position: u32) -> i32 {
    match spmdized::begin_kernel::<Native>(ThreadState(position)) {
        true => RUNS_USER_CODE,
        false => 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_end_kernel() {
    tasks::await_region();
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_prepare_kernel() {
    kernel::reset_team::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_prepare_region(size: u32) {
    parallel::prepare::<Native>(Some(size));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_number_team(launch: LaunchEnvironment, records: u32) {
    // SAFETY: the host makes a launch environment for a kernel with such a reduction.
    team::renumber::<Native>(reduction::enrol::<Native>(unsafe {
        launch.with_records(records)
    }));
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_keep_launch(launch: LaunchEnvironment) {
    reduction::keep_environment::<Native>(launch.0);
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_team_size(condition: i32, threads: i32) -> u32 {
    spmdized::team_size::<Native>(wanted_threads(condition, threads))
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_is_among_first(threads: u32) -> bool {
    Native::thread_id(Axis::X) < threads
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_enter_region(extent: u32, is_combined: u32) -> u64 {
    let outer = spmdized::enter_region::<Native>(Extent::from_number(extent), is_combined != 0);
    u64::from(outer.context.0) << u32::BITS | u64::from(outer.state.0)
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_leave_region(outer: u64) {
    let (state, context) = (
        ThreadState(outer as u32),
        Context((outer >> u32::BITS) as u32),
    );
    spmdized::leave_region::<Native>(Outer { state, context });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_sync_serial() {
    // SAFETY: the step puts the call in code that all threads follow.
    // CONVERGENCE: the whole block. Orders the accesses that the step has found to conflict.
    unsafe { Native::sync_block_aligned() }
}

/// As `__devicertl_sync_serial`, for accesses that can conflict only in a league of one team.
#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_sync_sole_team() {
    if Native::grid_dim(Axis::X) == 1 {
        // SAFETY: the step puts the call in code that all threads follow, and they agree on the grid.
        // CONVERGENCE: the whole block. Ends the reads of the clauses before the loop writes.
        unsafe { Native::sync_block_aligned() }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_allocate_alloca(list: &mut AllocaList, bytes: usize) -> *mut u8 {
    list.push::<Native>(bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_free_allocas(list: &mut AllocaList, earlier: AllocaList) {
    // SAFETY: the step passes the list as it was when the stack pointer was saved, or an empty one.
    unsafe { list.pop_to::<Native>(earlier) }
}

#[unsafe(no_mangle)]
extern "C" fn __devicertl_allocate_local(bytes: usize) -> NonNull<u8> {
    slab::allocate::<Native>(bytes, c"a variable that a team shares")
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_free_local(local: *mut u8, bytes: usize) {
    // SAFETY: the step frees it once, with its size, after a barrier that ends the team's use of it.
    unsafe { slab::free::<Native>(local, bytes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_reduce_team(
    own: *mut u8,
    spare: *mut u8,
    wide_words: u32,
    narrow_words: u32,
    combine: Combine,
) -> i32 {
    let (records, gpu) = (ptr::null_mut(), PhantomData);
    let mut packed = Packed {
        own,
        spare,
        wide_words,
        narrow_words,
        combine,
        records,
        gpu,
    };
    // SAFETY: every thread of the team runs the construct's code.
    unsafe { reduction::over_team::<Native>(&mut packed) }.into()
}

/// The launch environment, in a kernel that `__kmpc_target_init` has started.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_launch() -> LaunchEnvironment {
    LaunchEnvironment::current()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_reduce_league(
    own: *mut u8,
    spare: *mut u8,
    wide_words: u32,
    narrow_words: u32,
    combine: Combine,
    _record_bytes: u32,
    count: u32,
    launch: LaunchEnvironment,
) -> i32 {
    // SAFETY: the host makes a launch environment for a kernel with such a reduction, and all
    // threads that follow the teams region call this at its end.
    unsafe {
        let (records, gpu) = (launch.reduction_buffer().cast(), PhantomData);
        let mut packed = Packed {
            own,
            spare,
            wide_words,
            narrow_words,
            combine,
            records,
            gpu,
        };
        reduction::over_league::<Native>(&mut packed, launch.finished_teams(), count).into()
    }
}
