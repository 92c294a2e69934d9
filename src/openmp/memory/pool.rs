//! The team's pool of shared memory, for the allocators that promise low latency.

use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Aligned;
use super::bitmap::{self, GRANULES};
use crate::gpu::{Gpu, Scope};
use crate::openmp::thread_state::{Mode, ThreadState};
use crate::openmp::variables::shared_state;

const GRANULE_BYTES: usize = 128;
const POOL_BYTES: usize = GRANULES as usize * GRANULE_BYTES;

shared_state! {
    static POOL: PerTeam<Aligned<POOL_BYTES>>;
    /// A bit for each granule that is in use.
    static POOL_TAKEN: PerTeam<AtomicU64>;
}

/// Empties the pool. This comes before the team's first barrier.
#[inline(always)]
pub fn reset<G: Gpu>() {
    POOL_TAKEN.get::<G>().store(0, Relaxed);
}

/// Whether [`reset`] is known to have run before a thread got to `state`.
fn is_set_up<G: Gpu>(state: ThreadState) -> bool {
    // `distribute parallel for` has no barrier to put a reset before, and a nested region may be in one.
    let may_be_combined =
        state.is_combined() || (state.level() > 1 && !state.has_mode(Mode::Generic));
    !(may_be_combined || state.is_serial_in(Mode::Spmd) || G::is_finalizing())
}

fn granules(bytes: usize) -> u32 {
    bytes.div_ceil(GRANULE_BYTES) as u32
}

/// Shared memory for `bytes`, if the pool has room and the caller in `state` can use it.
pub fn take<G: Gpu>(state: ThreadState, bytes: usize) -> Option<NonNull<u8>> {
    if !is_set_up::<G>(state) || !(1..=POOL_BYTES).contains(&bytes) {
        return None;
    }
    let first = bitmap::claim::<G>(POOL_TAKEN.get::<G>(), granules(bytes))?;
    // Acquires the granules from their last user.
    G::fence(Scope::Team);
    let pool = POOL.address::<G>().cast::<u8>();
    NonNull::new(pool.wrapping_add(first as usize * GRANULE_BYTES))
}

/// Takes back a `block` of `bytes`, unless it is not the pool's.
pub fn give_back<G: Gpu>(block: *mut u8, bytes: usize) -> bool {
    let Some(offset) = Aligned::offset_of(POOL.address::<G>(), block) else {
        return false;
    };
    // Releases the granules to their next user.
    G::fence(Scope::Team);
    let (first, count) = (granules(offset), granules(bytes));
    bitmap::release(POOL_TAKEN.get::<G>(), first, count);
    true
}
