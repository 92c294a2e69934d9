//! `snprintf` and its family.
//!
//! # Safety
//! Each function has the preconditions that the C standard gives it.

use core::ffi::c_int;

use super::{Arguments, Output};
use crate::base::abort::abort;
use crate::gpu::Native;
use crate::libc::stdio::address_of;
use crate::libc::text;

/// A `va_list`: the address of the next argument.
#[derive(Clone)]
struct List(*const u8);

impl List {
    /// AMD's arguments are packed at four bytes. NVIDIA's are aligned to their size.
    const MAX_ALIGNMENT: usize = if cfg!(target_arch = "amdgpu") { 4 } else { 8 };
}

// SAFETY: only `vsnprintf` makes one, from arguments that fit the format.
unsafe impl Arguments for List {
    fn int(&mut self) -> u32 {
        // SAFETY: the format has asked for it, so the caller has passed it.
        let value = unsafe { self.0.cast::<u32>().read() };
        self.0 = self.0.wrapping_add(size_of::<u32>());
        value
    }

    fn word(&mut self) -> u64 {
        self.0 = self
            .0
            .map_addr(|next| next.next_multiple_of(Self::MAX_ALIGNMENT));
        u64::from(self.int()) | u64::from(self.int()) << u32::BITS
    }
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn vsnprintf(
    buffer: *mut u8,
    room: usize,
    format: *const u8,
    list: *const u8,
) -> c_int {
    // SAFETY: the buffer has that much room, and the format is a C string.
    let (mut out, text) = unsafe { (Output::new(buffer, room), text::bytes(format)) };
    if super::write(&mut out, text, List(list)).is_none() {
        abort!(
            Native,
            "the format \"%s\" has a conversion that device code lacks, such as a wide character "
            "or a long double, or it does not number all of its arguments",
            format
        );
    }
    out.finish().try_into().unwrap_or(-1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn snprintf(buffer: *mut u8, room: usize, format: *const u8, list: ...) -> c_int {
    // SAFETY: the buffer has that much room, and the arguments fit the format.
    unsafe { vsnprintf(buffer, room, format, address_of(list).cast()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vsprintf(buffer: *mut u8, format: *const u8, list: *const u8) -> c_int {
    // SAFETY: the buffer has room for the whole text, and the arguments fit the format.
    unsafe { vsnprintf(buffer, usize::MAX, format, list) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sprintf(buffer: *mut u8, format: *const u8, list: ...) -> c_int {
    // SAFETY: the buffer has room for the whole text, and the arguments fit the format.
    unsafe { vsprintf(buffer, format, address_of(list).cast()) }
}
