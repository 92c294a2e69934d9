//! Statics of which each block has its own copy.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

/// A `T` in shared memory, reached through [`Gpu::shared`](super::Gpu::shared). It starts as garbage.
#[repr(transparent)]
pub struct SharedStatic<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: it hands out only raw pointers, whose users answer for their accesses.
unsafe impl<T> Sync for SharedStatic<T> {}

impl<T> SharedStatic<T> {
    /// # Safety
    /// The value initialises a static in the link section `.devicertl.shared`.
    #[doc(hidden)]
    pub const unsafe fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// The static's address, which is the block's copy once the bitcode step has moved it.
    #[inline]
    pub fn address(&self) -> *mut T {
        self.0.get().cast()
    }
}
