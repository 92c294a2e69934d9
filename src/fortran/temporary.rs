//! Storage for an array that lives during one statement. The heap would serve one thread at a time.

use crate::base::heap::allocate_or_abort;
use crate::gpu::{Gpu, Native};

/// `room` is a local of `room_bytes`, which the link step has added for this array.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_allocate_temporary(
    room: *mut u8,
    room_bytes: usize,
    bytes: usize,
) -> *mut u8 {
    match bytes <= room_bytes {
        true => room,
        false => allocate_or_abort::<Native>(bytes, c"a temporary Fortran array").as_ptr(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_free_temporary(array: *mut u8, room_bytes: usize, bytes: usize) {
    if bytes > room_bytes {
        // SAFETY: the step passes the result of the function above, once, with the same sizes.
        unsafe { Native::free(array) }
    }
}
