//! What the compiler and the host tell the device.

use core::ffi::c_void;
use core::sync::atomic::AtomicU32;

use super::clang_23;
use super::indirect::IndirectFunction;
use crate::base::abort::Checks;
use crate::gpu::Native;
use crate::openmp::reduction::{self, Launch};

/// The start of the constant that describes a kernel. The optimizer rewrites the first three fields.
#[repr(C)]
pub struct KernelEnvironment {
    pub uses_own_worker_loop: u8,
    _may_nest: u8,
    pub mode: u8,
    _min_threads: i32,
    pub max_threads: i32,
    _team_bounds: [i32; 2],
    pub reduction_bytes: u32,
    /// clang 23 has none.
    pub reduction_records: u32,
}

/// Made for each launch of a kernel that has a reduction over its teams.
#[repr(C)]
struct LaunchLayout {
    started_teams: AtomicU32,
    finished_teams: AtomicU32,
    reduction_buffer: *mut c_void,
}

/// The address of such a description, in the layout of the program's compiler. Its methods require
/// that the host has made one for the running kernel.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct LaunchEnvironment(pub *mut c_void);

impl LaunchEnvironment {
    /// The one that the kernel's start has kept.
    #[inline(always)]
    pub fn current() -> Self {
        Self(reduction::environment::<Native>())
    }

    /// The counts of started and finished teams, and the records.
    #[inline(always)]
    unsafe fn parts(self) -> (&'static AtomicU32, &'static AtomicU32, *mut c_void) {
        // SAFETY: the host has made it, and frees it after the kernel.
        unsafe {
            if clang_23::is_in_use() {
                // With a record for each team, nothing counts those that have started.
                let layout = &*self.0.cast::<clang_23::LaunchEnvironment>();
                return (
                    &layout.finished_teams,
                    &layout.finished_teams,
                    layout.reduction_buffer,
                );
            }
            let layout = &*self.0.cast::<LaunchLayout>();
            (
                &layout.started_teams,
                &layout.finished_teams,
                layout.reduction_buffer,
            )
        }
    }

    #[inline(always)]
    pub unsafe fn with_records(self, records: u32) -> Launch {
        // SAFETY: a kernel that has records has a launch environment.
        let (started_teams, environment) = (unsafe { self.parts().0 }, self.0);
        Launch {
            environment,
            started_teams,
            records,
        }
    }

    #[inline(always)]
    pub unsafe fn finished_teams(self) -> &'static AtomicU32 {
        // SAFETY: the host has made the environment, with this count at zero.
        unsafe { self.parts().1 }
    }

    #[inline(always)]
    pub unsafe fn reduction_buffer(self) -> *mut c_void {
        // SAFETY: the host has made the environment, with the buffer of this launch.
        unsafe { self.parts().2 }
    }
}

/// The host writes this after the constructors have run, if its size is exactly right.
#[repr(C)]
pub struct DeviceEnvironment {
    debug_bits: u32,
    pub devices: i32,
    pub device_number: i32,
    _dynamic_shared_bytes: u32,
    ticks_per_second: u64,
    pub indirect_functions: *const IndirectFunction,
    pub indirect_function_count: usize,
    _resident_warps: u64,
}
const _: () = assert!(size_of::<DeviceEnvironment>() == 48);

/// The bit of both debug settings that turns the checks on.
const ASSERTIONS: u32 = 1;
const CUDA_TICKS_PER_SECOND: u64 = 1_000_000_000;

#[unsafe(no_mangle)]
#[unsafe(link_section = ".devicertl.constant")]
// SAFETY: all fields are integers or raw pointers.
static mut __omp_rtl_device_environment: DeviceEnvironment = unsafe { core::mem::zeroed() };

unsafe extern "C" {
    /// Set by `-fopenmp-target-debug`.
    safe static __omp_rtl_debug_kind: u32;
}

#[inline(always)]
pub fn device() -> &'static DeviceEnvironment {
    let environment = &raw const __omp_rtl_device_environment;
    // SAFETY: only the host writes it, while no kernel runs.
    unsafe { &*environment }
}

impl DeviceEnvironment {
    fn is_written(&self) -> bool {
        self.ticks_per_second != 0
    }

    pub fn seconds_per_tick(&self) -> f64 {
        match self.is_written() {
            true => 1.0 / self.ticks_per_second as f64,
            false => 1.0 / CUDA_TICKS_PER_SECOND as f64,
        }
    }
}

/// A constant `Off` without the compiler's flag. Constructors are always checked with it, because
/// the blocks that they allocate must be known if the checks turn out to be on.
#[inline(always)]
pub fn checks() -> Checks {
    let is_wanted = || device().debug_bits & ASSERTIONS != 0 || !device().is_written();
    match __omp_rtl_debug_kind & ASSERTIONS != 0 && is_wanted() {
        true => Checks::On,
        false => Checks::Off,
    }
}
