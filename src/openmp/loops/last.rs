//! Tells `distribute parallel for` which thread ran its last iteration.
//!
//! Where all threads run serial code, each has its own copy of a `lastprivate` variable, and copies
//! it out if its flag from `distribute` is set. Only the inner schedule knows which thread has the
//! value. It leaves that in the thread's place, and the end of the region sets the flag. Such
//! variables are on the data-sharing stack, so a loop with nothing there pays nothing for this.

use core::ptr;

use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::{shared_state, write_elsewhere};

shared_state! {
    /// The address of the thread's flag. It is null in a team that does not have the last iteration.
    static LAST_FLAG: PerThread<u64>;
}

/// Leaves `flag` to the inner schedule if it may be needed. `distribute` calls this, once.
///
/// # Safety
/// `flag` stays where it is until the construct ends.
#[inline(always)]
pub unsafe fn track<G: Gpu>(flag: &mut i32) {
    let place = Place::latest::<G>();
    let is_needed = place.has(Marks::COMPOSITE | Marks::HAS_STACK);
    place.with(Marks::TRACKS_LAST, is_needed).take::<G>();
    if is_needed {
        // A thread that the region leaves out keeps this zero.
        LAST_FLAG.set::<G>(match core::mem::take(flag) {
            0 => 0,
            _ => ptr::from_mut(flag).expose_provenance() as u64,
        });
    }
}

/// Notes, after the caller's last request to the inner loop at `place`, whether it has the last iteration.
#[inline(always)]
pub fn note<G: Gpu>(place: Place, is_last: bool) {
    if place.has(Marks::TRACKS_LAST) {
        core::hint::cold_path();
        Place::latest::<G>()
            .with(Marks::HAS_LAST, is_last)
            .take::<G>();
    }
}

/// Sets the flag from the last note.
///
/// # Safety
/// The caller is at the end of a region whose place has [`Marks::TRACKS_LAST`].
#[inline(always)]
pub(in crate::openmp) unsafe fn pass_on<G: Gpu>() {
    let flag = ptr::with_exposed_provenance_mut::<i32>(LAST_FLAG.get::<G>() as usize);
    if !flag.is_null() {
        // SAFETY: this is the flag that the caller gave to `track`.
        unsafe { write_elsewhere(flag, Place::latest::<G>().has(Marks::HAS_LAST).into()) };
    }
}
