//! A kernel's start and end, and the pieces of the worker loop that the optimizer writes.

use core::ffi::c_void;
use core::hint::select_unpredictable;
use core::mem;
use core::ptr::{self, NonNull};

use super::environment::{KernelEnvironment, LaunchEnvironment};
use super::{Gtid, Ident, clang_23};
use crate::base::abort::abort;
use crate::gpu::{Axis, Gpu, Native};
use crate::openmp::kernel::{self, Role, Work};
use crate::openmp::reduction;
use crate::openmp::thread_state::{Mode, ThreadState};
use crate::openmp::{plain, tasks};
use crate::protocol::mode::{GENERIC, GENERIC_SPMD, SPMD, SPMD_NO_LOOP};

pub(super) const RUNS_USER_CODE: i32 = -1;
/// Above any number of workers.
const IS_NO_WORKER: i32 = i32::MAX;

/// What a region's [`Work`] is the address of, unless the optimizer wrote the worker loop.
type Wrapper = unsafe extern "C" fn(level: u16, Gtid);

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_target_init(
    kernel: &KernelEnvironment,
    launch: LaunchEnvironment,
) -> i32 {
    // SAFETY: no other kernel runs once the destructors do. Saying so removes every later test of it.
    unsafe { core::hint::assert_unchecked(!Native::is_finalizing()) };
    let mode = match kernel.mode {
        GENERIC => Mode::Generic,
        // OpenMPOpt sets this mode before it has guarded the serial code, and leaves it set if it
        // runs out of iterations. Only a kernel that it has rewritten loses the worker loop.
        GENERIC_SPMD if kernel.uses_own_worker_loop != 0 => Mode::Generic,
        // `simd` without `parallel` is SPMD on one thread.
        SPMD | SPMD_NO_LOOP if kernel.max_threads != 1 => Mode::Spmd,
        SPMD | SPMD_NO_LOOP | GENERIC_SPMD => Mode::GenericSpmd,
        mode => abort!(
            Native,
            "unknown execution mode %llu; this runtime serves clang 19 to 23",
            mode
        ),
    };
    let records = match clang_23::is_in_use() {
        true => u32::MAX,
        false => {
            kernel.reduction_records / super::reduction::spacing(kernel.reduction_bytes as usize)
        }
    };
    if clang_23::is_in_use() {
        // Any thread may ask for its team's group-private memory.
        reduction::keep_environment::<Native>(launch.0);
    }
    // SAFETY: the host makes a launch environment for a kernel with such a reduction.
    let launch = || unsafe { launch.with_records(records) };
    let worker = Gtid::new(kernel::worker_state());
    // SAFETY: this is every thread's first call.
    let role = unsafe { kernel::start::<Native>(mode, kernel.reduction_bytes != 0, launch) };
    let is_worker = role == Role::Worker;
    let has_own_loop = kernel.uses_own_worker_loop != 0;
    if is_worker && has_own_loop {
        // SAFETY: with this loop in use, all work is the address of a wrapper.
        unsafe {
            kernel::serve::<Native>(|work| {
                mem::transmute::<Work, Wrapper>(work)(0, worker);
                __kmpc_kernel_end_parallel();
            });
        }
    }
    let idle = select_unpredictable(is_worker && !has_own_loop, worker.0, IS_NO_WORKER);
    select_unpredictable(role == Role::User, RUNS_USER_CODE, idle)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_target_deinit() {
    tasks::await_region();
    // SAFETY: this is the kernel's last call.
    unsafe { kernel::end::<Native>() };
}

/// The kernels that run constructors and destructors never call `__kmpc_target_init`, so this joins
/// their lists of functions. A program that has no such kernel never runs it.
#[cfg(devicertl_lowered)]
mod around_constructors {
    use super::{Native, kernel};

    extern "C" fn start() {
        kernel::start_alone::<Native>();
    }

    /// The host sorts these by the priority in their names. No priority comes before that of an
    /// ordinary destructor, which is why there is `Gpu::is_finalizing`.
    #[cfg(target_arch = "nvptx64")]
    #[unsafe(no_mangle)]
    #[unsafe(link_section = ".devicertl.constant")]
    static __init_array_object_devicertl_0: extern "C" fn() = start;

    /// The linker sorts these by section name. Destructors run from the end, and have 65536 at most.
    #[cfg(target_arch = "amdgpu")]
    #[unsafe(no_mangle)]
    #[unsafe(link_section = ".init_array.0")]
    static __devicertl_before_constructors: extern "C" fn() = start;

    #[cfg(target_arch = "amdgpu")]
    #[unsafe(no_mangle)]
    #[unsafe(link_section = ".fini_array.65537")]
    static __devicertl_before_destructors: extern "C" fn() = start;
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_kernel_parallel(work: &mut *mut c_void) -> bool {
    let (next, is_member) = kernel::next_work::<Native>();
    *work = next.map_or(ptr::null_mut(), NonNull::as_ptr);
    is_member
}

/// Nothing to undo: a worker's state is set anew for each region.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_kernel_end_parallel() {
    tasks::await_region();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_barrier_simple_generic(_: *const Ident, _: i32) {
    // SAFETY: the optimizer's loop has the barriers of `kernel::serve`.
    // CONVERGENCE: all workers, and the main thread in its fork, join or end.
    unsafe { Native::sync_block() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_barrier_simple_spmd(_: *const Ident, _: i32) {
    // SAFETY: the optimizer puts it after the guarded region, outside the guard.
    unsafe { plain::end_guarded_region::<Native>() }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_global_thread_num(_: *const Ident) -> Gtid {
    Gtid::current()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_is_spmd_exec_mode() -> i8 {
    (!ThreadState::current::<Native>().has_mode(Mode::Generic)).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_get_hardware_thread_id_in_block() -> u32 {
    // SAFETY: only the optimizer calls this in serial code that all threads run, outside its guards.
    unsafe { plain::begin_guarded_region::<Native>() }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_hardware_num_threads_in_block() -> u32 {
    Native::block_dim(Axis::X)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_hardware_num_blocks() -> u32 {
    Native::grid_dim(Axis::X)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_warp_size() -> u32 {
    Native::warp_size()
}
