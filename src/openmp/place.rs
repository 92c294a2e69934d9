//! Where a thread stands: in what kind of kernel, how deep in parallel regions, and in which team.
//!
//! Each thread keeps its own 16-bit copy. Entering a region is then one store and needs no barrier,
//! and the optimizer can forward that store to the region's code.

use core::sync::atomic::AtomicBool;

use bitflags::bitflags;

use super::state::{block_size, device_state, read_own, shared_state, thread, write_own};
use crate::gpu::Gpu;

shared_state! {
    /// A place is the low half of its slot. [`Place::resume`] says why there is another.
    static PLACES: PerThread<u32>;
}

device_state! {
    /// Whether the thread that runs destructors has been given a place.
    static HAS_FINAL_PLACE: AtomicBool = AtomicBool::new(false);
}

/// The threads of a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Extent {
    /// Only the caller.
    Alone = 0,
    /// The whole block.
    Block = 1 << 2,
    /// The block's first threads. How many is the team's to know.
    Leading = 1 << 3,
}

bitflags! {
    /// The single bits of a [`Place`]. Marks that cannot apply at the same time share one.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Marks: u16 {
        /// Every thread runs the kernel's serial code, not one main thread.
        const REDUNDANT = 1;
        /// The thread is in `distribute parallel for`, and in no region inside that.
        const COMPOSITE = 1 << 1;
        /// The team's number is a variable, not the block's position.
        const RENUMBERED = 1 << 4;
        /// With `COMPOSITE`: the team's range stands for every chunk that it owns.
        const STRIPED = 1 << 5;
        /// In any other outermost region: the thread has begun to count the team's loops.
        const COUNTS_LOOPS = 1 << 5;
        /// In other redundant serial code: it only leads up to one parallel construct.
        const PROLOGUE = 1 << 5;
        /// On a main thread: the block's other threads are not waiting for work.
        const NO_WORKERS = 1 << 5;
        /// The thread's context is set.
        const HAS_CONTEXT = 1 << 6;
        /// The thread's data-sharing stack is set up.
        const HAS_STACK = 1 << 7;
        /// With `COMPOSITE`: the inner schedule says which thread has the last iteration.
        const TRACKS_LAST = 1 << 8;
        /// In that region's stored place, once the schedule has said so: this thread has it.
        const HAS_LAST = 1 << 8;
    }
}

const EXTENT_BITS: u16 = Extent::Block as u16 | Extent::Leading as u16;
const LEVEL_SHIFT: u32 = 9;
const LEVEL_BITS: u16 = u16::MAX << LEVEL_SHIFT;

/// Where a thread stands.
///
/// Only the outermost region can have more than one thread, so its extent is all that is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(pub u16);

impl Place {
    /// The deepest nesting of parallel regions.
    pub const MAX_LEVEL: u32 = 127;

    /// Outside every parallel region.
    #[inline(always)]
    pub const fn initial(marks: Marks) -> Self {
        Self(marks.bits())
    }

    /// The caller's place.
    #[inline(always)]
    pub fn current<G: Gpu>() -> Self {
        // The kernel that runs destructors is never started. Its size is the cheap thing to test.
        if block_size::<G>() == 1 && G::is_finalizing() {
            core::hint::cold_path();
            let has_place = HAS_FINAL_PLACE.as_ptr();
            // SAFETY: that kernel has one thread. An atomic access would hinder the optimizer in others.
            unsafe {
                if !has_place.read() {
                    has_place.write(true);
                    Self::initial(Marks::NO_WORKERS).take::<G>();
                }
            }
        }
        Self::latest::<G>()
    }

    /// As [`Place::current`], for a caller that has asked for its place before.
    #[inline(always)]
    pub fn latest<G: Gpu>() -> Self {
        // SAFETY: only the caller writes its slot.
        Self(unsafe { read_own(Self::slot::<G>(thread::<G>())) })
    }

    #[inline(always)]
    fn slot<G: Gpu>(thread: u32) -> *mut u16 {
        const { assert!(cfg!(target_endian = "little")) };
        PLACES.of::<G>(thread).cast()
    }

    /// Lets other threads see the caller's place after the next barrier.
    #[inline(always)]
    pub(super) fn publish<G: Gpu>() {
        let slot = Self::slot::<G>(thread::<G>());
        // SAFETY: the slot is the caller's, and nobody reads it before that barrier.
        unsafe { slot.write_volatile(Self::latest::<G>().0) }
    }

    /// The published place of another `thread` of the block, which is waiting at a barrier.
    pub(super) fn of_waiting<G: Gpu>(thread: u32) -> Self {
        // SAFETY: the slot's only writer is waiting.
        Self(unsafe { Self::slot::<G>(thread).read_volatile() })
    }

    /// Makes this the caller's place.
    #[inline(always)]
    pub fn take<G: Gpu>(self) {
        // SAFETY: another thread reads the slot only while the caller waits at a barrier.
        unsafe { write_own(Self::slot::<G>(thread::<G>()), self.0) }
    }

    /// As [`Place::take`], at the end of a region or kernel.
    ///
    /// Link-time optimization has one try at dead stores, in which it looks only a short way back,
    /// and keeps one at a loop's end if one at the loop's start overwrites all of it. Hence a store
    /// that ends the region's own, and then a wider one.
    #[inline(always)]
    pub fn resume<G: Gpu>(self) {
        // The offset is zero. It keeps the first store alive until this is inlined into a program.
        let slot = Self::slot::<G>(thread::<G>()).wrapping_add((!G::is_known(true)).into());
        // SAFETY: either half of the slot is the caller's.
        unsafe { write_own(slot, G::unread()) };
        PLACES.set::<G>(self.0.into());
    }

    /// How many parallel regions enclose the thread.
    #[inline(always)]
    pub fn level(self) -> u32 {
        u32::from(self.0 >> LEVEL_SHIFT)
    }

    /// Whether the kernel has a main thread, which alone runs its serial code.
    #[inline(always)]
    pub fn has_main_thread(self) -> bool {
        !self.has(Marks::REDUNDANT)
    }

    /// Whether the thread is in serial code that only leads up to one parallel construct.
    #[inline(always)]
    pub fn is_in_prologue(self) -> bool {
        let marks = Marks::REDUNDANT | Marks::PROLOGUE;
        self.0 & (LEVEL_BITS | (marks | Marks::COMPOSITE).bits()) == marks.bits()
    }

    /// Whether the thread is in serial code that all threads run, with side effects left to one.
    #[inline(always)]
    pub fn is_in_guarded_code(self) -> bool {
        let marks = Marks::REDUNDANT | Marks::PROLOGUE | Marks::COMPOSITE;
        self.0 & (LEVEL_BITS | marks.bits()) == Marks::REDUNDANT.bits()
    }

    /// The threads of the outermost region. Outside it, a thread is alone.
    #[inline(always)]
    pub fn outer_extent(self) -> Extent {
        // SAFETY: only `enter` sets these bits, and it is given an extent at one level at most.
        unsafe { core::mem::transmute::<u16, Extent>(self.0 & EXTENT_BITS) }
    }

    /// Whether all of `marks` are set.
    #[inline(always)]
    pub fn has(self, marks: Marks) -> bool {
        self.0 & marks.bits() == marks.bits()
    }

    /// This place, with `marks` set or cleared.
    #[inline(always)]
    pub fn with(self, marks: Marks, is_set: bool) -> Self {
        Self(self.0 & !marks.bits() | (marks.bits() * u16::from(is_set)))
    }

    /// This place, with the values that `marks` have in `other`.
    #[inline(always)]
    pub fn with_those_of(self, other: Self, marks: Marks) -> Self {
        Self(self.0 & !marks.bits() | other.0 & marks.bits())
    }

    /// Tells the optimizer that the caller is still at this place, but for marks that come and go.
    ///
    /// # Safety
    /// It is.
    #[inline(always)]
    pub unsafe fn assume<G: Gpu>(self) {
        let of_composite = Marks::COMPOSITE | Marks::STRIPED | Marks::TRACKS_LAST;
        let passing = of_composite | Marks::HAS_CONTEXT | Marks::HAS_STACK;
        let lasting = |place: Self| place.with(passing, false);
        // SAFETY: the caller's promise.
        unsafe { core::hint::assert_unchecked(lasting(Self::latest::<G>()) == lasting(self)) }
    }

    /// The place inside a region that is opened here. Only an outermost one has an `extent`.
    #[inline(always)]
    pub const fn enter(self, extent: Extent) -> Self {
        Self(self.0.wrapping_add(1 << LEVEL_SHIFT) | extent as u16)
    }
}
