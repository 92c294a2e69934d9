//! Parallel regions.

use core::ffi::c_void;
use core::ptr::NonNull;
use core::slice;

use super::invoke::{check_count, invoke};
use super::{Gtid, Ident};
use crate::gpu::Native;
use crate::openmp::kernel::Work;
use crate::openmp::parallel::{self, Region};
use crate::openmp::thread_state::ThreadState;
use crate::openmp::{plain, tasks};

/// The threads that a region's `if` and `num_threads` clauses ask for.
#[inline(always)]
pub(super) fn wanted_threads(condition: i32, threads: i32) -> Option<u32> {
    match condition {
        0 => Some(1),
        _ => (threads > 0).then_some(threads as u32),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_parallel_60(
    _: *const Ident,
    gtid: Gtid,
    condition: i32,
    threads: i32,
    _proc_bind: i32,
    function: *const c_void,
    wrapper: Option<Work>,
    arguments: *mut u64,
    count: usize,
    _strict: i32,
) {
    check_count(count);
    let arguments = match count {
        0 => NonNull::dangling().as_ptr(),
        _ => arguments,
    };
    let region = Region {
        threads: wanted_threads(condition, threads),
        work: wrapper,
        // SAFETY: the array is the caller's own, and is filled again before each call.
        arguments: unsafe { slice::from_raw_parts_mut(arguments, count) },
    };
    // SAFETY: `function` takes exactly those arguments, and threads arrive as `fork` requires.
    unsafe {
        plain::fork::<Native>(
            gtid.issued_state(),
            region,
            // At -O0 nothing but forced inlining cuts `invoke` down to the one call.
            #[inline(always)]
            |state, arguments| {
                invoke(function, Gtid::new(state), arguments);
                tasks::await_region();
            },
        );
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_shared_variables(arguments: &mut *mut u64) {
    *arguments = parallel::shared_arguments::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_parallel_level(_: *const Ident, _: Gtid) -> u16 {
    ThreadState::current::<Native>().level() as u16
}
