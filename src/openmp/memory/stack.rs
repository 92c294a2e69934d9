//! The data-sharing stack: storage for a call's locals that the team's other threads can reach.
//!
//! Each thread has a slice of shared memory, and what does not fit there comes from the heap. Any
//! height is safe to start from, so the stack is right even in a kernel that never set it up.

use super::{ALIGNMENT, Aligned};
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::{block_size, shared_state, thread};
use crate::openmp::stop::{Checks, allocate_or_stop, stop};
use crate::openmp::team::main_thread;

/// A block of 128 threads gets slices of 80 bytes. Five units apart, they fall in different banks.
const ARENA_BYTES: usize = 10 * 1024;
const ARENA_UNITS: u32 = (ARENA_BYTES / ALIGNMENT) as u32;

shared_state! {
    static STACK_ARENA: PerTeam<Aligned<ARENA_BYTES>>;
    /// The units of [`ALIGNMENT`] bytes that are in use in the thread's slice.
    static STACK_HEIGHT: PerThread<u8>;
}

/// The units between the starts of neighbouring threads' slices.
#[inline(always)]
fn slice_units<G: Gpu>() -> u32 {
    ARENA_UNITS >> (u32::BITS - (block_size::<G>() - 1).leading_zeros())
}

#[inline(always)]
fn units(bytes: usize) -> usize {
    bytes.div_ceil(ALIGNMENT).max(1)
}

/// Storage for `bytes`, aligned to [`ALIGNMENT`]. It stops the kernel if there is none.
#[inline(always)]
pub fn push<G: Gpu>(bytes: usize) -> *mut u8 {
    let place = Place::current::<G>();
    let height = match place.has(Marks::HAS_STACK) {
        true => u32::from(STACK_HEIGHT.get::<G>()),
        false => 0,
    };
    let base = thread::<G>() * slice_units::<G>();
    // The threads after a main thread have exited, so it has their slices too.
    let room = match place.has_main_thread() && thread::<G>() == main_thread::<G>() {
        true => ARENA_UNITS - base,
        false => slice_units::<G>(),
    };
    let top = height as usize + units(bytes);
    if top > room.min(u8::MAX.into()) as usize {
        core::hint::cold_path();
        return allocate_or_stop::<G>(bytes.max(1), c"a variable that threads may share").as_ptr();
    }
    STACK_HEIGHT.set::<G>(top as u8);
    place.with(Marks::HAS_STACK, true).take::<G>();
    let arena = STACK_ARENA.address::<G>().cast::<u8>();
    arena.wrapping_add((base + height) as usize * ALIGNMENT)
}

/// Releases what [`push`] gave.
///
/// # Safety
/// `storage` is the caller's newest, has that many `bytes`, and is not used again.
#[inline(always)]
pub unsafe fn pop<G: Gpu>(storage: *mut u8, bytes: usize, checks: Checks) {
    let Some(offset) = Aligned::offset_of(STACK_ARENA.address::<G>(), storage) else {
        // SAFETY: what is not in the arena came from the heap.
        return unsafe { G::free(storage) };
    };
    let height = STACK_HEIGHT.get::<G>().wrapping_sub(units(bytes) as u8);
    let expected = thread::<G>() * slice_units::<G>() + u32::from(height);
    if checks == Checks::On && offset != expected as usize * ALIGNMENT {
        stop!(
            G,
            "shared storage at %p of %llu bytes is freed out of order, or by another thread",
            storage,
            bytes
        );
    }
    STACK_HEIGHT.set::<G>(height);
}
