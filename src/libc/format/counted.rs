//! `printf` and its family for callers that use the result. The link step redirects those here,
//! since NVIDIA's `vprintf` returns the number of arguments, and neither vendor's host side knows every
//! conversion.
//!
//! # Safety
//! Each function has the preconditions that the C standard gives its namesake.

use core::ffi::c_int;
use core::ptr::null_mut;

use super::Conversion;
use super::exports::vsnprintf;
use crate::gpu::{Gpu, Native};
use crate::libc::stdio::{Stream, address_of, require_standard, vprintf};
use crate::libc::text;

/// Whether the driver knows every conversion of `format`.
fn suits_driver(mut format: &[u8]) -> bool {
    while let Some(&byte) = format.split_off_first() {
        if byte == b'%' {
            let start = format;
            Conversion::parse(&mut format, &mut |_| Some(0));
            let mut conversion = start.iter().take(start.len() - format.len());
            if conversion.any(|byte| matches!(byte, b'$' | b'\'' | b'n' | b'b' | b'B')) {
                return false;
            }
        }
    }
    true
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_counted_vprintf(format: *const u8, list: *const u64) -> c_int {
    // SAFETY: nothing is written to no room, and the arguments fit the format.
    let length = unsafe { vsnprintf(null_mut(), 0, format, list.cast()) };
    // SAFETY: the format is a C string.
    let status = if suits_driver(unsafe { text::bytes(format) }) {
        // SAFETY: the arguments fit the format.
        unsafe { vprintf(format.cast(), list) }
    } else {
        // SAFETY: the arguments fit the format, and `length` is that of their text.
        unsafe { print_from_heap(format, list, length) }.unwrap_or(-1)
    };
    if status < 0 { status } else { length }
}

/// Formats the text here, and has the driver print it as a string.
///
/// # Safety
/// The arguments in `list` fit `format`.
unsafe fn print_from_heap(format: *const u8, list: *const u64, length: c_int) -> Option<c_int> {
    let room = usize::try_from(length).ok()? + 1;
    let buffer = Some(Native::allocate(room)).filter(|buffer| !buffer.is_null())?;
    // SAFETY: the new buffer has that room, and is a C string when it is printed. The driver has
    // copied it when `vprintf` returns.
    unsafe {
        vsnprintf(buffer, room, format, list.cast());
        let status = vprintf(c"%s".as_ptr(), &(buffer.expose_provenance() as u64));
        Native::free(buffer);
        Some(status)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_counted_vfprintf(
    stream: Stream,
    format: *const u8,
    list: *const u64,
) -> c_int {
    require_standard(stream);
    // SAFETY: the arguments fit the format.
    unsafe { __devicertl_counted_vprintf(format, list) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_counted_fprintf(
    stream: Stream,
    format: *const u8,
    list: ...
) -> c_int {
    // SAFETY: the arguments fit the format.
    unsafe { __devicertl_counted_vfprintf(stream, format, address_of(list)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_counted_printf(format: *const u8, list: ...) -> c_int {
    // SAFETY: the arguments fit the format.
    unsafe { __devicertl_counted_vprintf(format, address_of(list)) }
}
