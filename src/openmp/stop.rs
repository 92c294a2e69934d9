//! Ends a kernel that cannot go on, with a message that names the cause.

use core::ffi::CStr;
use core::ptr::NonNull;

use crate::gpu::Gpu;

/// Whether the program asked for the debug mode's checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    /// Misuse goes unnoticed, and costs nothing.
    Off,
    /// Misuse stops the kernel.
    On,
}

/// Prints `devicertl: `, the message and a newline, then traps. The message may have up to two
/// `%llu`, `%lld`, `%p` or `%s`.
macro_rules! stop {
    ($gpu:ty, $($message:literal)+) => { $crate::openmp::stop::stop!($gpu, $($message)+, 0u64, 0u64) };
    ($gpu:ty, $($message:literal)+, $first:expr) => {
        $crate::openmp::stop::stop!($gpu, $($message)+, $first, 0u64)
    };
    ($gpu:ty, $($message:literal)+, $first:expr, $second:expr) => {{
        const FORMAT: &core::ffi::CStr =
            $crate::openmp::stop::c_string(concat!("devicertl: ", $($message,)+ "\n\0"));
        $crate::openmp::stop::print_and_trap::<$gpu>(FORMAT, $first as u64, $second as u64)
    }};
}
pub(crate) use stop;

pub(crate) const fn c_string(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a message has one NUL, at its end"),
    }
}

/// The arguments come by value, so that the caller needs no stack for them.
#[cold]
#[inline(never)]
pub(crate) fn print_and_trap<G: Gpu>(format: &CStr, first: u64, second: u64) -> ! {
    // SAFETY: `stop!` is the only caller, and its messages have at most two 64-bit conversions.
    unsafe { G::print(format, &[first, second]) };
    G::trap()
}

/// Heap memory that the runtime cannot do without. `purpose` completes "no room for".
pub(crate) fn allocate_or_stop<G: Gpu>(bytes: usize, purpose: &'static CStr) -> NonNull<u8> {
    NonNull::new(G::allocate(bytes)).unwrap_or_else(|| {
        stop!(
            G,
            "the device heap has no room for %s (%llu bytes); raise LIBOMPTARGET_HEAP_SIZE",
            purpose.as_ptr(),
            bytes
        )
    })
}
