//! The runtime's variables. Each has a fixed symbol, so that all translation units share one copy.
//!
//! A kernel is given the shared memory of only those that its code names. A variable therefore
//! stays with the one feature that needs it, and the start of a kernel touches as few as it can.

use crate::gpu::{Axis, Gpu, MAX_BLOCK_THREADS, MAX_BLOCK_WARPS, SharedStatic};

/// A variable of which each team has a copy. It starts as garbage.
#[repr(transparent)]
pub struct PerTeam<T>(pub SharedStatic<T>);

impl<T> PerTeam<T> {
    /// The address of this team's copy.
    #[inline(always)]
    pub fn address<G: Gpu>(&'static self) -> *mut T {
        G::shared(&self.0)
    }

    /// This team's copy of an atomic.
    ///
    /// Words that one thread writes for others are atomics even where a barrier orders them,
    /// because OpenMPOpt loses plain stores across barriers.
    #[inline(always)]
    pub fn get<G: Gpu>(&'static self) -> &'static T
    where
        T: AnyBits,
    {
        // SAFETY: the copy lives as long as the team, and any bits are a valid, shareable `T`.
        unsafe { &*self.address::<G>() }
    }
}

impl PerTeam<core::sync::atomic::AtomicU32> {
    /// The value that was stored before a barrier.
    ///
    /// The optimizer takes an atomic load for a read of all memory, and would keep dead stores for it.
    #[inline(always)]
    pub fn published<G: Gpu>(&'static self) -> u32 {
        // SAFETY: the next store comes after another barrier.
        unsafe { self.get::<G>().as_ptr().read_volatile() }
    }
}

impl<T> PerTeam<core::sync::atomic::AtomicPtr<T>> {
    /// The address that one thread has stored before a barrier.
    ///
    /// OpenMPOpt would replace an atomic load by the caller's own value of what that thread stored.
    #[inline(always)]
    pub fn published<G: Gpu>(&'static self) -> *mut T {
        // SAFETY: the next store comes after another barrier.
        unsafe { self.get::<G>().as_ptr().read_volatile() }
    }
}

/// # Safety
/// Every bit pattern is a value of the type, and all its accesses are atomic.
pub unsafe trait AnyBits {}
// SAFETY: an atomic integer.
unsafe impl AnyBits for core::sync::atomic::AtomicU32 {}
// SAFETY: an atomic integer.
unsafe impl AnyBits for core::sync::atomic::AtomicU64 {}
// SAFETY: an atomic raw pointer.
unsafe impl<T> AnyBits for core::sync::atomic::AtomicPtr<T> {}

/// An integer of which each thread has a copy. It starts as garbage.
#[repr(transparent)]
pub struct PerThread<T>(pub SharedStatic<[T; MAX_BLOCK_THREADS]>);

impl<T: Copy + Into<u64>> PerThread<T> {
    /// The address of the copy of this team's `thread`.
    #[inline(always)]
    pub fn of<G: Gpu>(&'static self, thread: u32) -> *mut T {
        // SAFETY: the offset is a thread's number, and there is a slot for each.
        unsafe { G::shared(&self.0).cast::<T>().add(thread as usize) }
    }

    /// The caller's value.
    #[inline(always)]
    pub fn get<G: Gpu>(&'static self) -> T {
        // SAFETY: only the caller writes its slot.
        unsafe { self.of::<G>(thread::<G>()).read() }
    }

    /// Sets the caller's value.
    #[inline(always)]
    pub fn set<G: Gpu>(&'static self, value: T) {
        // SAFETY: another thread reads the slot only while the caller waits at a barrier.
        unsafe { self.of::<G>(thread::<G>()).write(value) }
    }
}

/// A variable of which each warp has a copy. It starts as garbage.
#[repr(transparent)]
pub struct PerWarp<T>(pub SharedStatic<[T; MAX_BLOCK_WARPS]>);

impl<T> PerWarp<T> {
    /// The address of the copy of this team's `warp`.
    #[inline(always)]
    pub fn of<G: Gpu>(&'static self, warp: u32) -> *mut T {
        // SAFETY: the offset is a warp's number, and there is a slot for each.
        unsafe { G::shared(&self.0).cast::<T>().add(warp as usize) }
    }
}

/// The caller's position in its block. OpenMP's blocks and grids have one dimension.
#[inline(always)]
pub fn thread<G: Gpu>() -> u32 {
    G::thread_id(Axis::X)
}

/// The threads of a block.
#[inline(always)]
pub fn block_size<G: Gpu>() -> u32 {
    G::block_dim(Axis::X)
}

/// Whether the block has one dimension, as it does in all but bare kernels.
#[inline(always)]
pub fn is_block_flat<G: Gpu>() -> bool {
    (G::block_dim(Axis::Y) == 1) & (G::block_dim(Axis::Z) == 1)
}

/// Declares [`PerTeam`], [`PerWarp`] and [`PerThread`] variables. The kind is part of the symbol, so
/// that the link step can cut an array down to its kernel's block.
macro_rules! shared_state {
    ($($(#[$doc:meta])* $visibility:vis static $name:ident: $kind:ident<$ty:ty>;)+) => {$(
        $(#[$doc])*
        #[unsafe(export_name = concat!("__devicertl_", stringify!($kind), "_", stringify!($name)))]
        #[unsafe(link_section = ".devicertl.shared")]
        $visibility static $name: $crate::openmp::variables::$kind<$ty> =
            // SAFETY: the static is in the section that `new` asks for.
            $crate::openmp::variables::$kind(unsafe { $crate::gpu::SharedStatic::new() });
    )+};
}

/// Declares variables in global memory, which all kernels of a program share.
macro_rules! device_state {
    ($($(#[$doc:meta])* static $name:ident: $ty:ty = $value:expr;)+) => {$(
        $(#[$doc])*
        #[unsafe(export_name = concat!("__devicertl_", stringify!($name)))]
        static $name: $ty = $value;
    )+};
}

pub(super) use {device_state, shared_state};
