//! Ends a kernel that cannot go on, with a message that names the cause.

use core::ffi::CStr;

use crate::gpu::Gpu;

/// Whether the program asked for the debug mode's checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    /// Misuse goes unnoticed, and costs nothing.
    Off,
    /// Misuse aborts the kernel.
    On,
}

/// Prints `devicertl: `, the message and a newline, then traps. The message may have up to two
/// `%llu`, `%lld`, `%p` or `%s`.
///
/// One with arguments makes a call, for which a function must save registers whenever it runs.
/// Common paths therefore use one without.
macro_rules! abort {
    (@format $($message:literal)+) => {
        const { $crate::base::abort::c_string(concat!("devicertl: ", $($message,)+ "\n\0")) }
    };
    // The message, and then the setting that enlarges the heap. AMD's is all of the device's memory.
    (@heap $message:literal, $before_setting:literal) => {
        match cfg!(target_arch = "amdgpu") {
            true => $crate::base::abort::abort!(@format $message),
            false => $crate::base::abort::abort!(@format $message $before_setting " LIBOMPTARGET_HEAP_SIZE"),
        }
    };
    ($gpu:ty, @heap $message:literal, $before_setting:literal, $bytes:expr) => {
        $crate::base::abort::print_and_trap::<$gpu>(
            $crate::base::abort::abort!(@heap $message, $before_setting),
            $bytes as u64,
            0,
        )
    };
    ($gpu:ty, $($message:literal)+) => {
        $crate::base::abort::print_here_and_trap::<$gpu>($crate::base::abort::abort!(@format $($message)+), &[])
    };
    ($gpu:ty, $($message:literal)+, $first:expr) => {
        $crate::base::abort::abort!($gpu, $($message)+, $first, 0u64)
    };
    ($gpu:ty, $($message:literal)+, $first:expr, $second:expr) => {
        $crate::base::abort::print_and_trap::<$gpu>(
            $crate::base::abort::abort!(@format $($message)+),
            $first as u64,
            $second as u64,
        )
    };
}
pub(crate) use abort;

pub(crate) const fn c_string(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a message has one NUL, at its end"),
    }
}

#[inline(always)]
pub(crate) fn print_here_and_trap<G: Gpu>(format: &CStr, arguments: &[u64]) -> ! {
    core::hint::cold_path();
    // SAFETY: the messages of this module and of `abort!` have a 64-bit argument for each conversion.
    unsafe { G::print(format, arguments) };
    G::trap()
}

/// The arguments come by value, so that the caller needs no stack for them.
#[cold]
#[inline(never)]
pub(crate) fn print_and_trap<G: Gpu>(format: &CStr, first: u64, second: u64) -> ! {
    print_here_and_trap::<G>(format, &[first, second])
}
