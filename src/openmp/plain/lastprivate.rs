//! `lastprivate` on `distribute parallel for` in an SPMD kernel.
//!
//! Each thread has its own copy of the team's variable, and copies it out if its flag from
//! `distribute` is set. Only the thread that ran the last iteration may do so.
//!
//! - clang puts the copies on the data-sharing stack. If something is there, the inner schedule sets
//!   the flag. A loop without the clause pays nothing for that.
//! - With `-fopenmp-cuda-mode` nothing shows the clause. `distribute` then picks the thread that the
//!   default schedule gives the last iteration, and the schedules that are free to choose follow it.

use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(super) use super::combined::NEXT_BIT as SETS_FLAG;
use crate::gpu::{Gpu, MAX_STACK_BYTES};
use crate::openmp::loops::{Count, default_owner};
use crate::openmp::thread_state::ThreadState;
use crate::openmp::variables::{block_size, shared_state, thread};

shared_state! {
    /// Where the flag lies in a thread's stack. All threads have the same frames, so they agree on it.
    static LAST_FLAG: PerTeam<AtomicU32>;
}

/// The low bits of an address, which tell the places of one stack apart.
const PLACE_BITS: u32 = MAX_STACK_BYTES.ilog2() + 1;

/// Whether the caller, in the team whose last chunk ends at `last_offset`, may be the one to copy out.
#[inline(always)]
pub(super) fn may_copy_out<G: Gpu, C: Count>(last_offset: C) -> bool {
    ThreadState::latest::<G>().has_stack()
        | (default_owner(last_offset, block_size::<G>()) == thread::<G>())
}

/// Leaves the `flag` of a combined loop's `distribute` to the inner schedule, if it is set and may be needed.
/// True if it does.
///
/// # Safety
/// `flag` is in the caller's stack until the construct ends.
#[inline(always)]
pub(super) unsafe fn defer<G: Gpu>(flag: &mut i32) -> bool {
    let is_deferred = ThreadState::latest::<G>().has_stack() & (*flag != 0);
    if is_deferred {
        // A thread that the region leaves out keeps this zero.
        *flag = 0;
        let place = ptr::from_mut(flag).expose_provenance() % (1 << PLACE_BITS);
        LAST_FLAG.get::<G>().store(place as u32, Relaxed);
    }
    is_deferred
}

/// Sets a deferred flag, once the inner loop in `state` knows whether the caller has its last iteration.
#[inline(always)]
pub fn settle<G: Gpu>(state: ThreadState, is_last: &i32) {
    if state.get(SETS_FLAG) != 0 {
        core::hint::cold_path();
        let local = core::mem::MaybeUninit::<i32>::uninit();
        let nearby = local.as_ptr().addr();
        let (place, spare_bits) = (LAST_FLAG.published::<G>(), u32::BITS - PLACE_BITS);
        let distance = (place.wrapping_sub(nearby as u32) << spare_bits) as i32 >> spare_bits;
        let flag = ptr::with_exposed_provenance_mut(nearby.wrapping_add_signed(distance as isize));
        // SAFETY: only `defer` marks a state so, and this is the address of the flag that it was given.
        unsafe { ptr::write(flag, *is_last) };
    }
}
