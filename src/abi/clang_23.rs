//! What clang 23 and its libomptarget have in place of clang 22's, or beside it.

use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;

use super::Ident;
use super::reduction::{List, Records, Shuffle, Transfer, reduce_league};
use crate::gpu::{Axis, Gpu, Native};
use crate::openmp::{facts, reduction};

/// Whether the program is this compiler's.
#[inline(always)]
pub fn is_in_use() -> bool {
    facts::release() >= 23
}

/// Made for each launch that has a reduction over its teams, or asks for memory for each team.
#[repr(C)]
pub struct LaunchEnvironment {
    /// It has a record for each team.
    pub reduction_buffer: *mut c_void,
    /// Where the teams' memory is if shared memory could not hold it, and the fallback is the heap.
    fallback_memory: *mut u8,
    pub finished_teams: AtomicU32,
    group_bytes: u32,
    fallback: u8,
}

// The values of `fallback`. With the one between them, the teams have no memory.
const IN_SHARED_MEMORY: u8 = 0;
const IN_DEFAULT_MEMORY: u8 = 2;

// The memory spaces of `omp.h`.
const NULL_SPACE: usize = 0;
const DEFAULT_SPACE: usize = 99;
const GROUP_SPACE: usize = 5;

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_gpu_xteam_reduce_nowait(
    _: *const Ident,
    list: List,
    shuffle: Shuffle,
    _warp_copy: *const c_void,
    store: Transfer,
    load: Transfer,
    combine_from: Transfer,
) -> i32 {
    // No two teams share a record, so nothing is combined into one.
    let transfers = [store, store, load, combine_from];
    // SAFETY: all threads that run the teams region call this at its end.
    unsafe {
        reduce_league(
            list,
            shuffle,
            Records::one_for_each_team(transfers),
            u32::MAX,
        )
    }
}

/// That of the running kernel, if it has a `dyn_groupprivate` clause with a size.
#[inline(always)]
fn group_memory() -> Option<&'static LaunchEnvironment> {
    let launch = reduction::environment::<Native>().cast::<LaunchEnvironment>();
    if launch.addr() == usize::MAX {
        return None;
    }
    // SAFETY: the host passes all ones, or null, if it has made no environment.
    let launch = unsafe { launch.as_ref() };
    launch.filter(|launch| launch.group_bytes != 0)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_nofb_ptr(offset: usize, _access: i32) -> *mut u8 {
    let native = group_memory().filter(|launch| launch.fallback == IN_SHARED_MEMORY);
    native.map_or(null_mut(), |_| {
        Native::dynamic_shared().wrapping_add(offset)
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_ptr(offset: usize, access: i32) -> *mut u8 {
    match group_memory().filter(|launch| launch.fallback == IN_DEFAULT_MEMORY) {
        Some(launch) => {
            let start = launch.group_bytes as usize * Native::block_id(Axis::X) as usize;
            launch.fallback_memory.wrapping_add(start + offset)
        }
        None => omp_get_dyn_gprivate_nofb_ptr(offset, access),
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_size(access: i32) -> usize {
    let has_memory = |_: &_| omp_get_dyn_gprivate_memspace(access) != NULL_SPACE;
    (group_memory().filter(has_memory)).map_or(0, |launch| launch.group_bytes as usize)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_memspace(_access: i32) -> usize {
    match group_memory().map(|launch| launch.fallback) {
        Some(IN_SHARED_MEMORY) => GROUP_SPACE,
        Some(IN_DEFAULT_MEMORY) => DEFAULT_SPACE,
        _ => NULL_SPACE,
    }
}
