//! Tells `distribute parallel for` which thread ran its last iteration.
//!
//! Where all threads run serial code, each has its own copy of a `lastprivate` variable, and copies
//! it out if its flag from `distribute` is set. Which thread has the value is known only to the
//! inner schedule, so that sets the flag. Such variables are on the data-sharing stack, and a loop
//! with nothing there pays nothing for this.

use core::ptr;

// A composite holds no ticket, so that variable is free for the low half of the flag's address.
use super::dispatch::HELD_TICKET as FLAG_ADDRESS;
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::write_elsewhere;

/// In a team that does not have the last iteration. No flag has an odd address.
const NO_FLAG: u32 = 1;

/// Leaves `flag` to the inner schedule if it may be needed. `distribute` calls this, once.
///
/// # Safety
/// `flag` is in the caller's stack until the construct ends.
#[inline(always)]
pub unsafe fn track<G: Gpu>(flag: &mut i32) {
    let place = Place::latest::<G>();
    let is_needed = place.has(Marks::COMPOSITE | Marks::HAS_STACK);
    place.with(Marks::TRACKS_LAST, is_needed).take::<G>();
    if is_needed {
        // A thread that the region leaves out keeps this zero.
        let address = match core::mem::take(flag) {
            0 => NO_FLAG,
            _ => ptr::from_mut(flag).expose_provenance() as u32,
        };
        FLAG_ADDRESS.set::<G>(address);
    }
}

/// Passes on the flag of the inner loop, after the caller's last request to that.
///
/// # Safety
/// `inner_flag` is in the caller's stack, and `place` is the caller's.
#[inline(always)]
pub unsafe fn pass_on<G: Gpu>(place: Place, inner_flag: &i32) {
    if place.has(Marks::TRACKS_LAST) {
        let (address, nearby) = (FLAG_ADDRESS.get::<G>(), ptr::from_ref(inner_flag).addr());
        if address != NO_FLAG {
            let distance = address.wrapping_sub(nearby as u32) as i32;
            let address = nearby.wrapping_add_signed(distance as isize);
            // SAFETY: this is the flag that the caller gave to `track`.
            unsafe { write_elsewhere(ptr::with_exposed_provenance_mut(address), *inner_flag) };
        }
    }
}
