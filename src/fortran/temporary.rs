//! Storage for an array that lives during one statement or one call. The heap would serve one thread at a time.

use crate::base::abort::{abort, print_and_trap};
use crate::base::heap::allocate_or_abort;
use crate::gpu::{Axis, Gpu, Native};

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

/// The same for an automatic array. It gives null if the heap is full.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_allocate_automatic(
    room: *mut u8,
    room_bytes: usize,
    bytes: usize,
) -> *mut u8 {
    if bytes <= room_bytes {
        room
    } else {
        Native::allocate(bytes)
    }
}

/// Aborts if there are `failures` among a procedure's automatic arrays, which have that many `bytes`.
#[unsafe(no_mangle)]
extern "C" fn __devicertl_check_automatic(failures: usize, bytes: u64) {
    if failures > 0 {
        let threads = u64::from(Native::grid_dim(Axis::X)) * u64::from(Native::block_dim(Axis::X));
        let format = abort!(
            @heap "the device heap has no room for a procedure's automatic arrays. They take %llu bytes in each thread, and %llu in all the threads of this launch",
            "; add that to"
        );
        print_and_trap::<Native>(format, bytes, bytes * threads)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_free_temporary(array: *mut u8, room_bytes: usize, bytes: usize) {
    if bytes > room_bytes {
        // SAFETY: the step passes the result of a function above, once, with the same sizes.
        unsafe { Native::free(array) }
    }
}
