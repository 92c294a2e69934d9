//! Instructions that only some GPUs have, for Rust kernels.
//!
//! A method that gives `None` has done nothing, and its caller then takes a portable way.

use super::{Access, Gpu};

/// The bytes that one asynchronous copy moves.
pub(crate) const COPY_BYTES: usize = 16;

/// What a warp can fold 32-bit integers with in one instruction.
#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Add,
    Min,
    Max,
    MinSigned,
    MaxSigned,
}

/// What the factors of a product on tensor cores are.
#[cfg(feature = "half")]
#[derive(Clone, Copy)]
pub enum Format {
    F16,
    Bf16,
}

pub(crate) trait Extras: Gpu {
    /// As [`Gpu::atomic_32`] for the device, in a form that the optimizer understands.
    ///
    /// # Safety
    /// As for [`Gpu::atomic_32`], except that `address` may be private.
    #[inline(always)]
    unsafe fn device_atomic_32(_address: *mut u32, _access: Access<u32>) -> Option<u32> {
        None
    }

    /// # Safety
    /// As for [`Extras::device_atomic_32`].
    #[inline(always)]
    unsafe fn device_atomic_64(_address: *mut u64, _access: Access<u64>) -> Option<u64> {
        None
    }

    /// Those of `lanes` that pass the same `key` as the caller.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    #[inline(always)]
    unsafe fn match_any(_lanes: Self::Lanes, _key: u32) -> Option<Self::Lanes> {
        None
    }

    /// The fold of the values of `lanes`.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    #[inline(always)]
    unsafe fn reduce(_lanes: Self::Lanes, _value: u32, _how: Reduction) -> Option<u32> {
        None
    }

    /// The caller's part of `a × b + c`, in the fragments of `mma.m16n8k16`.
    ///
    /// # Safety
    /// All 32 lanes of a warp reach this very call.
    #[cfg(feature = "half")]
    #[inline(always)]
    unsafe fn multiply(_: Format, _a: [u32; 4], _b: [u32; 2], _c: [f32; 4]) -> Option<[f32; 4]> {
        None
    }

    /// The caller's two elements of each of four matrices of 8 × 8. Lane `8m + r` passes row `r` of
    /// matrix `m`.
    ///
    /// # Safety
    /// As for [`Extras::multiply`]. Each row is 16 aligned bytes of shared memory that nothing writes.
    #[cfg(feature = "half")]
    #[inline(always)]
    unsafe fn load_matrices(_row: *const u8, _transposes: bool) -> Option<[u32; 4]> {
        None
    }

    /// Whether [`Extras::start_copy`] can read at `address`.
    #[inline(always)]
    fn is_global(_address: *const u8) -> bool {
        true
    }

    /// Starts to copy [`COPY_BYTES`] to shared memory, or zeros unless the source `exists`.
    ///
    /// # Safety
    /// Both addresses are aligned to that size. Nothing writes the source, or uses the destination,
    /// until the caller has committed the copy and waited for it.
    #[inline(always)]
    unsafe fn start_copy(to: *mut u8, from: *const u8, exists: bool) {
        // SAFETY: the caller's promise.
        unsafe { copy_at_once(to, from, exists) }
    }

    /// Makes a group of the copies that the caller has started since the last.
    #[inline(always)]
    fn commit_copies() {}

    /// Waits for the caller's groups, except the newest `STAGES - 2`.
    #[inline(always)]
    fn await_copies<const STAGES: usize>() {}
}

/// # Safety
/// As for [`Extras::start_copy`].
#[inline(always)]
pub(super) unsafe fn copy_at_once(to: *mut u8, from: *const u8, exists: bool) {
    // SAFETY: by the contract above, both are aligned words of 16 bytes.
    unsafe { *to.cast::<u128>() = if exists { *from.cast() } else { 0 } }
}

#[cfg(not(target_arch = "nvptx64"))]
impl Extras for super::Native {}
