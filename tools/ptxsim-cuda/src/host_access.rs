//! Reports host code that reads or writes device memory, where a GPU gives a bare segmentation fault.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use ptxsim::GLOBAL_ADDRESSES;
use ptxsim_common::ending::stop;

static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

/// Handles segmentation faults before whoever does now.
pub fn watch() {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let (mut own, mut earlier): (libc::sigaction, _) = (std::mem::zeroed(), std::mem::zeroed());
        own.sa_sigaction = handle as *const () as usize;
        own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &own, &mut earlier);
        EARLIER.get_or_init(|| earlier);
    }
}

extern "C" fn handle(signal: c_int, information: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the information about this signal has an address.
    let address = unsafe { information.si_addr() }.addr() as u64;
    // A positive code means a fault, and not a signal that a process has sent.
    let is_fault = information.si_code > 0;
    if is_fault && GLOBAL_ADDRESSES.contains(&address) {
        stop(format_args!(
            "ptxsim: host code accessed device memory, at {address:#x}\n  \
             Only kernels and the driver can use an address from `use_device_ptr`, `use_device_addr` or \
             `omp_target_alloc`.\n  \
             If it went to MPI, that library is not GPU-aware: copy the data with `target update`, and \
             pass the host's array."
        ));
    }
    // SAFETY: it is the action that the process had before. A fault recurs when this handler returns.
    unsafe {
        let earlier = EARLIER.get().copied().unwrap_or(std::mem::zeroed());
        libc::sigaction(signal, &earlier, std::ptr::null_mut());
        (!is_fault).then(|| libc::raise(signal));
    }
}
