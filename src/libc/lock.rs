//! A lock for short stretches of the library's own code.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::collective::turns::in_turn;
use crate::gpu::{Gpu, Native, Scope};

/// A spin lock in global memory, among all threads of the device.
#[repr(transparent)]
pub(super) struct Lock(AtomicU32);

impl Lock {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Runs `action` while no other thread holds the lock.
    #[inline]
    pub fn hold<R>(&self, action: impl FnOnce() -> R) -> R {
        in_turn::<Native, R>(|| {
            while self.0.swap(1, Relaxed) != 0 {
                while self.0.load(Relaxed) != 0 {
                    Native::pause();
                }
            }
            // Acquires what the previous holder wrote.
            Native::fence(Scope::Device);
            let result = action();
            // Releases what this one wrote.
            Native::fence(Scope::Device);
            self.0.store(0, Relaxed);
            result
        })
    }
}
