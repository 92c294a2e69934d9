//! What the rest of the crate knows of the hardware: the [`Gpu`] trait, and a back end for each kind.
//!
//! Only this layer names a vendor, an instruction or a warp size.

pub(crate) mod agreement;
#[cfg(target_arch = "amdgpu")]
mod amdgcn;
mod atomic;
mod dim;
pub(crate) mod estimate;
pub(crate) mod extras;
mod freeze;
#[cfg(not(devicertl_lowered))]
pub mod host;
mod lanes;
#[cfg(feature = "openmp")]
mod lifetime;
#[cfg(target_arch = "nvptx64")]
mod nvptx;
mod shared;

use core::ffi::CStr;

#[cfg(target_arch = "amdgpu")]
pub use amdgcn::Amdgcn as Native;
pub use atomic::Access;
pub(crate) use atomic::{private_32, private_64};
pub use dim::Dim3;
pub(crate) use freeze::freeze;
#[cfg(not(devicertl_lowered))]
pub use host::Host as Native;
pub use lanes::{LaneMask, Lanes32, Lanes64};
#[cfg(feature = "openmp")]
pub(crate) use lifetime::end_lifetime;
#[cfg(target_arch = "nvptx64")]
pub use nvptx::Nvptx as Native;
pub use shared::SharedStatic;

/// The most threads that a block has on any back end.
pub const MAX_BLOCK_THREADS: usize = 1024;
/// The most warps that a block has on any back end. A warp has at least as many lanes.
pub const MAX_BLOCK_WARPS: usize = 32;
/// The largest stack that a thread can have.
pub const MAX_STACK_BYTES: usize = 512 * 1024;

/// A dimension of a block or a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The dimension along which the threads of a warp are neighbours.
    X,
    /// The second dimension.
    Y,
    /// The third dimension.
    Z,
}

/// The threads for which a fence or an atomic operation takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The caller's block.
    Team,
    /// Every block of every kernel on the device.
    Device,
    /// The host and other devices too.
    System,
}

/// One kind of GPU, as the calling thread sees it.
///
/// A block's threads are dealt to warps in order, x first, so only its last warp can be partial.
pub trait Gpu: Copy + 'static {
    /// A set of lanes of one warp.
    type Lanes: LaneMask;

    /// Whether a lane can make progress while another lane of its warp spins.
    const HAS_INDEPENDENT_LANES: bool;
    /// Whether a later launch has a higher [`Gpu::launch_id`].
    const COUNTS_LAUNCHES: bool = true;

    /// The lanes of a full warp: a power of two that is a constant by the time code is generated.
    fn warp_size() -> u32;
    /// The caller's position in its warp.
    fn lane_id() -> u32;
    /// The caller's position in its block.
    fn thread_id(axis: Axis) -> u32;
    /// The size of every block.
    fn block_dim(axis: Axis) -> u32;
    /// The position of the caller's block in the grid.
    fn block_id(axis: Axis) -> u32;
    /// The size of the grid, in blocks.
    fn grid_dim(axis: Axis) -> u32;
    /// A number that differs between kernels that run at the same time.
    fn launch_id() -> u64;
    /// Whether this is the kernel that runs a program's destructors, where nothing can be made to
    /// run before those.
    #[inline(always)]
    fn is_finalizing() -> bool {
        false
    }

    /// The lanes that happen to execute this call together with the caller.
    fn active_lanes() -> Self::Lanes;
    /// The lanes numbered lower than the caller.
    fn lanes_below() -> Self::Lanes;

    /// Waits for `lanes` and orders memory among them.
    ///
    /// # Safety
    /// `lanes` holds the caller, and each of them makes this call with the same `lanes` or has exited.
    unsafe fn sync_warp(lanes: Self::Lanes);
    /// The `value` of lane `source`, which means nothing unless `lanes` holds it. Orders no memory.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    unsafe fn shuffle(lanes: Self::Lanes, value: u32, source: u32) -> u32;
    /// The `value` of the lane `distance` places higher, or the caller's own past the warp's end.
    /// The result means nothing unless `lanes` holds that lane. Orders no memory.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    unsafe fn shuffle_down(lanes: Self::Lanes, value: u32, distance: u32) -> u32;
    /// As [`Gpu::shuffle_down`], from the lane `distance` places lower.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    #[inline(always)]
    unsafe fn shuffle_up(lanes: Self::Lanes, value: u32, distance: u32) -> u32 {
        let lane = Self::lane_id();
        // SAFETY: the requirement is the same.
        unsafe { Self::shuffle(lanes, value, lane.checked_sub(distance).unwrap_or(lane)) }
    }
    /// As [`Gpu::shuffle`], from the lane whose number differs from the caller's in `bits`.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    #[inline(always)]
    unsafe fn shuffle_xor(lanes: Self::Lanes, value: u32, bits: u32) -> u32 {
        // SAFETY: the requirement is the same.
        unsafe { Self::shuffle(lanes, value, Self::lane_id() ^ bits) }
    }
    /// `value`, but the optimizer may not be able to tell.
    #[inline(always)]
    fn opaque(value: usize) -> usize {
        value
    }
    /// `value`. What depends on it is not computed ahead of this call, out of a loop or a branch.
    #[inline(always)]
    fn computed_here(value: u32) -> u32 {
        value
    }
    /// Keeps the loop whose body starts with this call from being unrolled, which costs registers.
    #[inline(always)]
    fn keep_rolled() {}
    /// Makes a word from what `each` makes of the low and the high half of another.
    #[inline(always)]
    fn map_halves(word: u64, mut each: impl FnMut(u32) -> u32) -> u64 {
        u64::from(each(word as u32)) | u64::from(each((word >> 32) as u32)) << 32
    }
    /// Those of `lanes` whose `vote` is true. Orders no memory.
    ///
    /// # Safety
    /// As for [`Gpu::sync_warp`].
    unsafe fn ballot(lanes: Self::Lanes, vote: bool) -> Self::Lanes;

    /// Waits for the block's threads that have not exited, and orders memory among them.
    ///
    /// # Safety
    /// Each of them calls this, from any place in the code.
    unsafe fn sync_block();
    /// As [`Gpu::sync_block`], but cheaper, and the optimizer deletes it where it orders nothing.
    ///
    /// # Safety
    /// Every thread of the block reaches this very call.
    unsafe fn sync_block_aligned();
    /// As [`Gpu::sync_block_aligned`], and tells every thread whether any passed `true`.
    ///
    /// # Safety
    /// As for [`Gpu::sync_block_aligned`].
    unsafe fn sync_block_any(vote: bool) -> bool;
    /// A barrier for the block's first `warps` warps, while the others may wait in a block barrier.
    /// Hardware that has no such barrier returns `false` at once.
    ///
    /// # Safety
    /// Each lane of those warps that has not exited calls this, with the same `warps`.
    unsafe fn try_sync_warps(warps: u32) -> bool;

    /// A relaxed atomic operation among the threads of `scope`.
    ///
    /// # Safety
    /// `address` is aligned and not private, and only atomic operations whose scope holds the caller
    /// use it at the same time.
    #[inline]
    unsafe fn atomic_32(address: *mut u32, access: Access<u32>, _scope: Scope) -> u32 {
        // SAFETY: the caller promises more than this needs.
        unsafe { atomic::system_wide_32(address, access) }
    }
    /// As [`Gpu::atomic_32`].
    ///
    /// # Safety
    /// As for [`Gpu::atomic_32`].
    #[inline]
    unsafe fn atomic_64(address: *mut u64, access: Access<u64>, _scope: Scope) -> u64 {
        // SAFETY: the caller promises more than this needs.
        unsafe { atomic::system_wide_64(address, access) }
    }
    /// An acquire and release fence.
    fn fence(scope: Scope);
    /// A sequentially consistent fence.
    fn fence_sequential(scope: Scope);
    /// Lets other threads run. It belongs in every loop that waits for one.
    fn pause();
    /// Belongs after the store that ends such a wait, if the waiter may be in the caller's warp.
    #[inline]
    fn wake() {}

    /// The calling block's copy of `variable`.
    fn shared<T>(variable: &'static SharedStatic<T>) -> *mut T;
    /// The shared memory whose size the launch chose, aligned to 16 bytes.
    fn dynamic_shared() -> *mut u8;
    /// The size of [`Gpu::dynamic_shared`].
    fn dynamic_shared_bytes() -> usize;
    /// Whether `address` is in a thread's stack, where no other thread can reach it.
    fn is_private(address: *const u8) -> bool;
    /// The most bytes that an object at `address` in the caller's stack can have.
    #[inline(always)]
    fn stack_bytes_above(_address: *const u8) -> usize {
        MAX_STACK_BYTES
    }
    /// Global memory aligned to 16 bytes, which outlives the kernel, or null if the heap is full.
    fn allocate(bytes: usize) -> *mut u8;
    /// Returns a block to the heap. Any thread may do so.
    ///
    /// # Safety
    /// `block` came from [`Gpu::allocate`] and is not used again.
    unsafe fn free(block: *mut u8);

    /// The ticks of a steady clock.
    fn clock() -> u64;
    /// Prints on the host's standard output.
    ///
    /// # Safety
    /// `format` is a C format with one 64-bit conversion (`%llu`, `%lld`, `%p`, `%s`) for each argument,
    /// of which there are at most eight.
    unsafe fn print(format: &CStr, arguments: &[u64]);
    /// Ends the kernel with an error.
    fn trap() -> !;
}
