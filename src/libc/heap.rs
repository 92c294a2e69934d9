//! The rest of the `malloc` family, on top of the driver's `malloc` and `free`.
//!
//! `realloc` needs a block's size, which the driver does not tell. So there is a second family whose
//! blocks have their size before them. The link step moves a program that calls `realloc` over to it.
//!
//! # Safety
//! Each function has the preconditions that the C standard gives it.

use core::ptr::null_mut;

use super::text::prefix;
use crate::gpu::{Gpu, Native};
use crate::protocol::ALIGNMENT;

type Malloc = extern "C" fn(usize) -> *mut u8;

extern "C" fn plain_malloc(bytes: usize) -> *mut u8 {
    Native::allocate(bytes)
}

#[inline(always)]
fn zeroed(malloc: Malloc, count: usize, size: usize) -> *mut u8 {
    let Some(bytes) = count.checked_mul(size) else {
        return null_mut();
    };
    let block = malloc(bytes);
    if !block.is_null() {
        // SAFETY: the block is new, and has that size.
        unsafe { block.write_bytes(0, bytes) };
    }
    block
}

/// # Safety
/// `text` is a C string, or has `limit` bytes.
#[inline(always)]
unsafe fn duplicate(malloc: Malloc, text: *const u8, limit: usize) -> *mut u8 {
    // SAFETY: the text ends at a NUL or has `limit` bytes, and `prefix` reads no further.
    let text = unsafe { prefix(text, limit) };
    let copy = malloc(text.len() + 1);
    if !copy.is_null() {
        // SAFETY: the block is new, and has room for the text and a terminator.
        unsafe { super::string::put(copy, text) };
    }
    copy
}

/// Exports the functions that only allocate, for one family.
macro_rules! family {
    ($prefix:literal, $malloc:ident) => {
        const _: () = {
            #[unsafe(export_name = concat!($prefix, "calloc"))]
            extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
                zeroed($malloc, count, size)
            }

            #[unsafe(export_name = concat!($prefix, "strdup"))]
            unsafe extern "C" fn strdup(text: *const u8) -> *mut u8 {
                // SAFETY: it is a C string.
                unsafe { duplicate($malloc, text, usize::MAX) }
            }

            #[unsafe(export_name = concat!($prefix, "strndup"))]
            unsafe extern "C" fn strndup(text: *const u8, limit: usize) -> *mut u8 {
                // SAFETY: it is a C string or has `limit` bytes.
                unsafe { duplicate($malloc, text, limit) }
            }
        };
    };
}

family!("", plain_malloc);
family!("__devicertl_sized_", __devicertl_sized_malloc);

#[unsafe(no_mangle)]
extern "C" fn __devicertl_sized_malloc(bytes: usize) -> *mut u8 {
    let start = bytes
        .checked_add(ALIGNMENT)
        .map_or(null_mut(), Native::allocate);
    if start.is_null() {
        return start;
    }
    // SAFETY: the allocation is new and aligned, and has room for the size before the block.
    unsafe {
        start.cast::<usize>().write(bytes);
        start.add(ALIGNMENT)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_sized_free(block: *mut u8) {
    if !block.is_null() {
        // SAFETY: a block of this family lies that far into its allocation.
        unsafe { Native::free(block.sub(ALIGNMENT)) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_sized_realloc(old: *mut u8, bytes: usize) -> *mut u8 {
    let new = __devicertl_sized_malloc(bytes);
    if !old.is_null() && !new.is_null() {
        // SAFETY: a block of this family has its size before it, and the copy is within both blocks.
        unsafe {
            let old_bytes = old.sub(ALIGNMENT).cast::<usize>().read();
            new.copy_from_nonoverlapping(old, bytes.min(old_bytes));
            __devicertl_sized_free(old);
        }
    }
    new
}
