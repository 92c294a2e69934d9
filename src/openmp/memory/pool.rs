//! The team's pool of shared memory, for the allocators that promise low latency.

use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Aligned;
use crate::gpu::{Gpu, Scope};
use crate::openmp::place::{Marks, Place};
use crate::openmp::state::shared_state;

const GRANULE_BYTES: usize = 128;
const GRANULES: usize = u64::BITS as usize;
const POOL_BYTES: usize = GRANULES * GRANULE_BYTES;

shared_state! {
    static POOL: PerTeam<Aligned<POOL_BYTES>>;
    /// A bit for each granule that is in use.
    static POOL_TAKEN: PerTeam<AtomicU64>;
}

/// Empties the pool. One thread calls this before the team's first barrier.
#[inline(always)]
pub fn reset<G: Gpu>() {
    POOL_TAKEN.get::<G>().store(0, Relaxed);
}

/// The bits of as many granules as hold `bytes`, from 1 to the pool's size.
fn run(bytes: usize) -> u64 {
    u64::MAX >> (GRANULES - bytes.div_ceil(GRANULE_BYTES))
}

/// Shared memory for `bytes`, if the pool has room.
pub fn take<G: Gpu>(bytes: usize) -> Option<NonNull<u8>> {
    let place = Place::current::<G>();
    // A composite has no barrier at which the pool could be reset, and a nested region may be in one.
    let may_be_in_composite =
        place.has(Marks::COMPOSITE) || (place.level() > 1 && !place.has_main_thread());
    let is_unset = may_be_in_composite || place.is_in_prologue() || G::is_finalizing();
    if is_unset || !(1..=POOL_BYTES).contains(&bytes) {
        return None;
    }
    let (run, mut first) = (run(bytes), 0);
    let claim = |taken: u64| {
        first = (0..=run.leading_zeros()).find(|first| taken & run << first == 0)?;
        Some(taken | run << first)
    };
    POOL_TAKEN
        .get::<G>()
        .fetch_update(Relaxed, Relaxed, claim)
        .ok()?;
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
    let granules = run(bytes) << (offset / GRANULE_BYTES);
    POOL_TAKEN.get::<G>().fetch_and(!granules, Relaxed);
    true
}
