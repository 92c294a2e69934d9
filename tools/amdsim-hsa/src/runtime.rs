//! The state of the process, which is never destroyed: destructors launch kernels while it exits.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use amdsim::Simulator;
use ptxsim_common::ending::stop;

use crate::recorder::Recorder;
use crate::settings::Settings;
use crate::status::Status;

pub struct Runtime {
    pub settings: Settings,
    pub simulator: Simulator,
    pub recorder: Mutex<Recorder>,
}

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Runtime::start().unwrap_or_else(|cause| stop(format_args!("amdsim: {cause}")))
});

/// A panic cannot leave this library, so none leaves a lock behind for anyone to see.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
    fn start() -> Result<Self, String> {
        let settings = Settings::read()?;
        let simulator = Simulator::new(settings.options);
        if settings.has_xnack {
            // SAFETY: a program that asks for this must not unmap what its kernels use, on any GPU.
            unsafe { simulator.memory().share_host() };
        }
        let recorder = Mutex::new(Recorder::new(&settings)?);
        stay_loaded();
        crate::worker::start().map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Self {
            settings,
            simulator,
            recorder,
        })
    }
}

/// libomptarget unloads this library at exit, while the worker still runs its code.
fn stay_loaded() {
    let mut origin = MaybeUninit::uninit();
    // SAFETY: `origin` has room for the answer.
    if unsafe { libc::dladdr(stay_loaded as *const c_void, origin.as_mut_ptr()) } != 0 {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: `dladdr` has filled in the name of this library, which is loaded already.
        unsafe { libc::dlopen(origin.assume_init().dli_fname, flags) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    LazyLock::force(&RUNTIME);
    Status::SUCCESS
}
