//! The lock of `critical`, and of the runtime's and the libraries' own data. It works across teams.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::collective::turns::in_turn;
use crate::gpu::{Gpu, Scope};

/// A lock that does not know its owner. All zero bits are an unlocked one.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Mutex(AtomicU32);

impl Mutex {
    /// An unlocked mutex.
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    #[inline(always)]
    fn try_lock<G: Gpu>(&self) -> bool {
        // Reading first keeps waiters off the atomic unit.
        let is_taken = self.0.load(Relaxed) == 0 && self.0.swap(1, Relaxed) == 0;
        if is_taken {
            // Acquires the last holder's writes. Callers may also count on it to release their own.
            G::fence(Scope::Device);
        }
        is_taken
    }

    /// Waits for the lock. Where lanes run in lockstep, no two of a warp may contend.
    #[inline]
    pub fn lock<G: Gpu>(&self) {
        while !self.try_lock::<G>() {
            G::pause();
        }
    }

    /// Releases the lock, which the caller holds.
    #[inline]
    pub fn unlock<G: Gpu>(&self) {
        // Releases the holder's writes.
        G::fence(Scope::Device);
        self.0.store(0, Relaxed);
        G::wake();
    }

    /// Runs `action` under the lock. Lanes in lockstep may contend.
    #[inline]
    pub fn run<G: Gpu, R>(&self, action: impl FnOnce() -> R) -> R {
        let locked = || {
            self.lock::<G>();
            let result = action();
            self.unlock::<G>();
            result
        };
        match G::HAS_INDEPENDENT_LANES {
            true => locked(),
            false => in_turn::<G, R>(locked),
        }
    }
}
