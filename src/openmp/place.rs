//! Where a thread stands: in what kind of kernel, how deep in parallel regions, and in which team.
//!
//! Each thread keeps its own 16-bit copy. Entering a region is then one store and needs no barrier,
//! and the optimizer can forward that store to the region's code.

use core::sync::atomic::{AtomicU16, Ordering::Relaxed};

use bitflags::bitflags;

use super::state::{device_state, shared_state, thread};
use crate::gpu::Gpu;

shared_state! {
    static PLACES: PerThread<u16>;
}

device_state! {
    /// The place of the thread that runs destructors: a main thread whose kernel was never started.
    static FINAL_PLACE: AtomicU16 = AtomicU16::new(0);
}

/// The threads of a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Only the caller.
    Alone,
    /// The whole block.
    Block,
    /// The block's first threads. How many is the team's to know.
    Leading,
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
    }
}

const EXTENT_SHIFT: u32 = 2;
const EXTENT_BITS: u16 = 0b11 << EXTENT_SHIFT;
const LEVEL_SHIFT: u32 = 8;

/// Where a thread stands.
///
/// Only the outermost region can have more than one thread, so its extent is all that is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(pub u16);

impl Place {
    /// The deepest nesting of parallel regions.
    pub const MAX_LEVEL: u32 = 255;

    /// Outside every parallel region.
    #[inline(always)]
    pub fn initial(marks: Marks) -> Self {
        Self(marks.bits())
    }

    /// The caller's place.
    #[inline(always)]
    pub fn current<G: Gpu>() -> Self {
        Self(match G::is_finalizing() {
            true => FINAL_PLACE.load(Relaxed),
            false => PLACES.get::<G>(),
        })
    }

    /// The place of another `thread` of the block, which is waiting at a barrier.
    pub(super) fn of_waiting<G: Gpu>(thread: u32) -> Self {
        // SAFETY: the slot's only writer is waiting.
        Self(unsafe { PLACES.of::<G>(thread).read_volatile() })
    }

    /// Makes this the caller's place.
    #[inline(always)]
    pub fn take<G: Gpu>(self) {
        match G::is_finalizing() {
            true => FINAL_PLACE.store(self.0, Relaxed),
            false => PLACES.set::<G>(self.0),
        }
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
        let is_marked = self.has(Marks::REDUNDANT | Marks::PROLOGUE);
        self.level() == 0 && is_marked && !self.has(Marks::COMPOSITE)
    }

    /// The threads of the outermost region. Outside it, a thread is alone.
    #[inline(always)]
    pub fn outer_extent(self) -> Extent {
        match (self.0 & EXTENT_BITS) >> EXTENT_SHIFT {
            0 => Extent::Alone,
            1 => Extent::Block,
            _ => Extent::Leading,
        }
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
        let passing = Marks::COMPOSITE | Marks::STRIPED | Marks::HAS_CONTEXT | Marks::HAS_STACK;
        let lasting = |place: Self| place.with(passing, false);
        // SAFETY: the caller's promise.
        unsafe { core::hint::assert_unchecked(lasting(Self::current::<G>()) == lasting(self)) }
    }

    /// The address of the caller's place.
    #[inline(always)]
    pub fn address<G: Gpu>() -> *mut u16 {
        PLACES.of::<G>(thread::<G>())
    }

    /// The place inside a region that is opened here. Only an outermost one has an `extent`.
    #[inline(always)]
    pub fn enter(self, extent: Extent) -> Self {
        Self(self.0.wrapping_add(1 << LEVEL_SHIFT) | (extent as u16) << EXTENT_SHIFT)
    }
}
