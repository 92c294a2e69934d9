//! The data-sharing stack: storage for a call's locals that the team's other threads can reach.
//!
//! Each thread has a slice of shared memory, and what does not fit there comes from the heap. Any
//! height is safe to start from, so the stack is right even in a kernel that never set it up.

use super::{ALIGNMENT, Aligned};
use crate::gpu::Gpu;
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::{block_size, is_block_flat, shared_state, thread};
use crate::openmp::stop::{Checks, allocate_or_stop, stop};
use crate::openmp::team::{is_numbered, main_thread};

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
    // In a bare kernel's block, several threads can have one number and so one slice.
    if is_block_flat::<G>()
        && let Some(storage) = push_on_slice::<G>(bytes)
    {
        return storage;
    }
    core::hint::cold_path();
    allocate_or_stop::<G>(bytes.max(1), c"a variable that threads may share").as_ptr()
}

/// Sets the stack up even if it has no room, which tells `distribute` that it is in use.
#[inline(always)]
fn push_on_slice<G: Gpu>(bytes: usize) -> Option<*mut u8> {
    let place = Place::current::<G>();
    let height = match place.has(Marks::HAS_STACK) {
        true => u32::from(STACK_HEIGHT.get::<G>()),
        false => 0,
    };
    let (base, top) = (
        thread::<G>() * slice_units::<G>(),
        height as usize + units(bytes),
    );
    let fits_in = |room: u32| top <= room.min(u8::MAX.into()) as usize;
    // The threads after a main thread have exited, so it has their slices too.
    let is_main = || place.has_main_thread() && thread::<G>() == main_thread::<G>();
    let fits = fits_in(slice_units::<G>())
        || (is_main() && fits_in(ARENA_UNITS - base) && is_numbered::<G>());
    STACK_HEIGHT.set::<G>(if fits { top as u8 } else { height as u8 });
    place.with(Marks::HAS_STACK, true).take::<G>();
    let arena = STACK_ARENA.address::<G>().cast::<u8>();
    fits.then(|| arena.wrapping_add((base + height) as usize * ALIGNMENT))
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
