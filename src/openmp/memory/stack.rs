//! The data-sharing stack: storage for a call's locals that the team's other threads can reach.
//!
//! Each thread has a slice of shared memory, and what does not fit there comes from the
//! [slab](super::slab). Any height is safe to start from, so the stack is right even in a bare
//! kernel, whose thread state is garbage.

use core::ptr::NonNull;

use super::{ALIGNMENT, Aligned, slab};
use crate::base::abort::{Checks, abort};
use crate::gpu::Gpu;
use crate::openmp::team::{is_numbered, main_thread};
use crate::openmp::thread_state::{Mode, ThreadState};
use crate::openmp::variables::{block_size, is_block_flat, shared_state, thread};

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

/// The units in use in the slice of the caller, which is in `state`.
#[inline(always)]
fn height<G: Gpu>(state: ThreadState) -> u32 {
    match state.has_stack() {
        true => STACK_HEIGHT.get::<G>().into(),
        false => 0,
    }
}

/// Sets that number, and notes in the caller's state that it is set.
#[inline(always)]
fn set_height<G: Gpu>(state: ThreadState, height: u32) {
    STACK_HEIGHT.set::<G>(height as u8);
    state.with_stack(true).set::<G>();
}

/// Storage for `bytes`, aligned to [`ALIGNMENT`], for a caller whose present state is `state`. It
/// aborts the kernel if there is none.
#[inline(always)]
pub fn push<G: Gpu>(state: ThreadState, bytes: usize) -> *mut u8 {
    push_or::<G>(state, bytes, || {
        slab::allocate::<G>(bytes, c"a variable that threads may share")
    })
}

/// As [`push`], with what does not fit from `allocate`.
#[inline(always)]
pub fn push_or<G: Gpu>(
    state: ThreadState,
    bytes: usize,
    allocate: impl Fn() -> NonNull<u8>,
) -> *mut u8 {
    let spill = || {
        core::hint::cold_path();
        allocate().as_ptr()
    };
    // In a bare kernel's block, several threads can have one number and so one slice.
    if !is_block_flat::<G>() {
        return spill();
    }
    let (base, height) = (thread::<G>() * slice_units::<G>(), height::<G>(state));
    let top = height as usize + units(bytes);
    let fits_in = |room: u32| top <= room.min(u8::MAX.into()) as usize;
    // The threads after a main thread have exited, so it has their slices too.
    let is_main = || state.has_mode(Mode::Generic) && thread::<G>() == main_thread::<G>();
    let fits = fits_in(slice_units::<G>())
        || (is_main() && fits_in(ARENA_UNITS - base) && is_numbered::<G>());
    let arena = STACK_ARENA.address::<G>().cast::<u8>();
    let storage = match fits {
        true => arena.wrapping_add((base + height) as usize * ALIGNMENT),
        false => spill(),
    };
    // Even after a spill, because `lastprivate` goes by the mark. And after the call, which the
    // optimizer must take to change the state.
    set_height::<G>(state, if fits { top as u32 } else { height });
    storage
}

/// Releases what [`push`] gave.
///
/// # Safety
/// `storage` is the caller's newest, has that many `bytes`, and is not used again.
#[inline(always)]
pub unsafe fn pop<G: Gpu>(storage: *mut u8, bytes: usize, checks: Checks) {
    // SAFETY: what is not in the arena came from the slab, with this size.
    let free = || unsafe { slab::free::<G>(storage, bytes) };
    // SAFETY: `push` had the storage from `push_or`.
    unsafe { pop_or::<G>(storage, bytes, checks, free) }
}

/// Releases the newest `storage` that [`push_or`] gave, with `free` if it did not fit.
///
/// # Safety
/// As for [`pop`].
#[inline(always)]
pub unsafe fn pop_or<G: Gpu>(storage: *mut u8, bytes: usize, checks: Checks, free: impl FnOnce()) {
    let Some(offset) = Aligned::offset_of(STACK_ARENA.address::<G>(), storage) else {
        return free();
    };
    let height = STACK_HEIGHT.get::<G>().wrapping_sub(units(bytes) as u8);
    let expected = thread::<G>() * slice_units::<G>() + u32::from(height);
    if checks == Checks::On && offset != expected as usize * ALIGNMENT {
        abort!(
            G,
            "shared storage at %p of %llu bytes is freed out of order, or by another thread",
            storage,
            bytes
        );
    }
    STACK_HEIGHT.set::<G>(height);
}
