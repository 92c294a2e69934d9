//! Output. A device has one channel to the host, so `stderr` ends up on standard output too.
//!
//! # Safety
//! Each function has the preconditions that the C standard gives it.

use core::ffi::{CStr, VaList, c_char, c_int};
use core::mem::transmute;
use core::ptr;

use super::stop::{stop, text};
use crate::gpu::{Gpu, Native};

unsafe extern "C" {
    /// On both GPUs a `va_list` is the address of the arguments.
    pub(super) fn vprintf(format: *const c_char, arguments: *const u64) -> c_int;
}

/// A `FILE *`. Nothing can be opened on a device, so it is only a number.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(super) struct Stream(*const u8);

// SAFETY: it is never followed.
unsafe impl Sync for Stream {}

#[unsafe(no_mangle)]
static stdout: Stream = Stream(ptr::without_provenance(1));
#[unsafe(no_mangle)]
static stderr: Stream = Stream(ptr::without_provenance(2));

pub(super) fn require_standard(stream: Stream) {
    if stream != stdout && stream != stderr {
        // SAFETY: the format has no conversion.
        unsafe {
            stop(
                c"devicertl: device code can write only to stdout and stderr\n",
                &[],
            )
        }
    }
}

/// Where the arguments of a variadic function lie.
pub(super) fn address_of(arguments: VaList<'_>) -> *const u64 {
    // SAFETY: on both GPUs the list is that one pointer.
    unsafe { transmute::<VaList<'_>, *const u64>(arguments) }
}

/// # Safety
/// `arguments` fit `format`.
pub(super) unsafe fn print_list(format: *const c_char, arguments: VaList<'_>) -> c_int {
    // SAFETY: `vprintf` reads no more arguments than the format has conversions.
    unsafe { vprintf(format, address_of(arguments)) }
}

/// # Safety
/// `format` has one `%s`, and `string` is a C string.
unsafe fn print_string(format: &CStr, string: *const c_char) -> c_int {
    // SAFETY: the one argument is the C string that the format asks for.
    unsafe { Native::print(format, &[text(string)]) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fprintf(stream: Stream, format: *const c_char, arguments: ...) -> c_int {
    require_standard(stream);
    // SAFETY: the arguments fit the format.
    unsafe { print_list(format, arguments) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vfprintf(
    stream: Stream,
    format: *const c_char,
    arguments: *const u64,
) -> c_int {
    require_standard(stream);
    // SAFETY: the arguments fit the format.
    unsafe { vprintf(format, arguments) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn puts(line: *const c_char) -> c_int {
    // SAFETY: it is a C string.
    unsafe { print_string(c"%s\n", line) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fputs(string: *const c_char, stream: Stream) -> c_int {
    require_standard(stream);
    // SAFETY: it is a C string.
    unsafe { print_string(c"%s", string) }
}

#[unsafe(no_mangle)]
extern "C" fn putchar(character: c_int) -> c_int {
    let byte = character as u8;
    // SAFETY: `%c` reads the low half of the word.
    unsafe { vprintf(c"%c".as_ptr(), &u64::from(byte)) };
    byte.into()
}

#[unsafe(no_mangle)]
extern "C" fn fputc(character: c_int, stream: Stream) -> c_int {
    require_standard(stream);
    putchar(character)
}

/// glibc's header turns `putchar` into this when optimising.
#[unsafe(no_mangle)]
extern "C" fn putc(character: c_int, stream: Stream) -> c_int {
    fputc(character, stream)
}

/// The host prints the text when the kernel ends, and nothing can hasten that.
#[unsafe(no_mangle)]
extern "C" fn fflush(_: Stream) -> c_int {
    0
}
