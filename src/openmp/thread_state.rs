//! A thread's state: in what kind of kernel it is, how deep in parallel regions and in which team,
//! and what it has set up so far.
//!
//! Each thread keeps its own copy in shared memory, so entering a region is one store and needs no
//! barrier. Where the link step knows the state, the kernel has no such copy.

use core::sync::atomic::AtomicBool;

use super::facts;
use super::field::Field;
use super::variables::{block_size, device_state, shared_state, thread};
use crate::gpu::{Gpu, end_lifetime};

shared_state! {
    static STATES: PerThread<u32>;
}

device_state! {
    /// Whether the thread that runs destructors has been given a state.
    static HAS_FINAL_STATE: AtomicBool = AtomicBool::new(false);
}
pub use crate::protocol::Extent;

/// Who runs a kernel's code outside its parallel regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One main thread, which hands regions to workers if the block has any.
    Generic,
    /// Every thread. OpenMPOpt has left each side effect to thread 0.
    GenericSpmd,
    /// Every thread. The code only leads up to one parallel construct.
    Spmd,
    /// Thread 0, and the link step has the others follow it to each region.
    Spmdized,
}

/// A thread's state, in one word.
///
/// Only the outermost region can have more than one thread, so its extent is all that is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadState(pub u32);

const MODE: Field = Field::first(2);
const EXTENT: Field = MODE.then(2);
const LEVEL: Field = EXTENT.then(7);

/// Declares a field of one bit for each flag, with a function that reads it and one that sets it.
macro_rules! flags {
    ($previous:ident) => {};
    ($previous:ident $(#[$doc:meta])* $field:ident: $get:ident, $set:ident; $($rest:tt)*) => {
        const $field: Field = $previous.then(1);
        impl ThreadState {
            $(#[$doc])*
            #[inline(always)]
            pub const fn $get(self) -> bool {
                self.get($field) != 0
            }

            #[doc = concat!("This state, with another [`Self::", stringify!($get), "`].")]
            #[inline(always)]
            pub const fn $set(self, is_set: bool) -> Self {
                self.with($field, is_set as u32)
            }
        }
        flags!($field $($rest)*);
    };
}

flags! { LEVEL
    /// Whether the team's number is a variable, and not the block's position.
    RENUMBERED: is_renumbered, with_renumbered;
    /// Whether the thread is in `distribute parallel for`, and in no region inside that.
    COMBINED: is_combined, with_combined;
    /// Whether the thread has begun to count the loops of its team.
    COUNTS_LOOPS: counts_loops, with_counts_loops;
    /// Whether the thread has control variables of its own.
    HAS_CONTEXT: has_context, with_context;
    /// Whether the thread's data-sharing stack is set up.
    HAS_STACK: has_stack, with_stack;
}

/// What the construct that the thread is in has to remember. A region starts with none of it.
pub(super) const CONSTRUCT: Field = HAS_STACK.then(14);

impl ThreadState {
    /// The deepest nesting of parallel regions.
    pub const MAX_LEVEL: u32 = LEVEL.max() as u32;
    /// The bits of the word that are in use.
    pub const MASK: u32 = (CONSTRUCT.mask() | (CONSTRUCT.mask() - 1)) as u32;
    /// What a thread can set up at any call, so that the link step cannot know it.
    const SET_UP: u32 = (COUNTS_LOOPS.mask() | HAS_CONTEXT.mask() | HAS_STACK.mask()) as u32;

    #[inline(always)]
    pub(super) const fn get(self, field: Field) -> u32 {
        field.of(self.0 as u64) as u32
    }

    #[inline(always)]
    pub(super) const fn with(self, field: Field, value: u32) -> Self {
        Self(field.set(self.0 as u64, value as u64) as u32)
    }

    /// Outside every parallel region.
    #[inline(always)]
    pub const fn initial(mode: Mode) -> Self {
        Self(0).with(MODE, mode as u32)
    }

    /// The caller's state, if the link step knows its position.
    #[inline(always)]
    pub fn known<G: Gpu>() -> Option<Self> {
        let position = facts::position();
        let set_up = Self::stored::<G>().0 & (Self::SET_UP * u32::from(facts::keeps_state()));
        (position != 0).then_some(Self(position | set_up))
    }

    /// The caller's state.
    #[inline(always)]
    pub fn current<G: Gpu>() -> Self {
        if let Some(known) = Self::known::<G>() {
            return known;
        }
        // The kernel that runs destructors is never started. Its size is the cheap thing to test.
        if block_size::<G>() == 1 && G::is_finalizing() {
            core::hint::cold_path();
            let has_state = HAS_FINAL_STATE.as_ptr();
            // SAFETY: that kernel has one thread. An atomic access would hinder the optimizer in others.
            unsafe {
                if !has_state.read() {
                    has_state.write(true);
                    Self::initial(Mode::Generic).store::<G>();
                }
            }
        }
        Self::stored::<G>()
    }

    /// As [`ThreadState::current`], for a caller that has asked for its state before.
    #[inline(always)]
    pub fn latest<G: Gpu>() -> Self {
        Self::known::<G>().unwrap_or_else(Self::stored::<G>)
    }

    /// The caller's copy in memory, in a kernel that keeps one.
    #[inline(always)]
    pub(super) fn stored<G: Gpu>() -> Self {
        Self(STATES.get::<G>())
    }

    /// Sets the caller's copy in memory, as it enters or leaves a kernel or a region.
    #[inline(always)]
    pub(super) fn store<G: Gpu>(self) {
        STATES.set::<G>(self.0);
    }

    /// Makes this the caller's state.
    #[inline(always)]
    pub fn set<G: Gpu>(self) {
        facts::changes_state();
        self.store::<G>();
    }

    /// Ends the life of the caller's state, so that stores which nothing reads can be deleted. The
    /// optimizer takes a barrier, a message and the kernel's end for reads.
    #[inline(always)]
    pub(super) fn discard<G: Gpu>() {
        if facts::position() == 0 {
            // SAFETY: the slot is the caller's, which sets it before it next reads it.
            unsafe { end_lifetime(STATES.of::<G>(thread::<G>())) }
        }
    }

    /// Lets other threads see the caller's state after the next barrier.
    #[inline(always)]
    pub(super) fn publish<G: Gpu>() {
        // SAFETY: the slot is the caller's, and nobody reads it before that barrier.
        unsafe {
            STATES
                .of::<G>(thread::<G>())
                .write_volatile(Self::stored::<G>().0)
        }
    }

    /// The published state of another `thread` of the block, which is waiting at a barrier.
    pub(super) fn of_waiting<G: Gpu>(thread: u32) -> Self {
        // SAFETY: the slot's only writer is waiting.
        Self(unsafe { STATES.of::<G>(thread).read_volatile() })
    }

    /// How many parallel regions enclose the thread.
    #[inline(always)]
    pub const fn level(self) -> u32 {
        self.get(LEVEL)
    }

    /// Whether the kernel runs its serial code in that way.
    #[inline(always)]
    pub const fn has_mode(self, mode: Mode) -> bool {
        self.get(MODE) == mode as u32
    }

    /// Whether the thread is in the serial code of such a kernel, and has not begun a combined loop.
    #[inline(always)]
    pub const fn is_serial_in(self, mode: Mode) -> bool {
        (self.level() == 0) & self.has_mode(mode) & !self.is_combined()
    }

    /// The threads of the outermost region. Outside it, a thread is alone.
    #[inline(always)]
    pub const fn outer_extent(self) -> Extent {
        Extent::from_number(self.get(EXTENT))
    }

    /// This state, with what the thread has set up in `other`.
    #[inline(always)]
    pub const fn with_set_up_of(self, other: Self) -> Self {
        Self(self.0 & !Self::SET_UP | other.0 & Self::SET_UP)
    }

    /// This state inside `level` regions, of which the outermost has that `extent`.
    #[inline(always)]
    pub const fn with_regions(self, level: u32, extent: Extent) -> Self {
        self.with(LEVEL, level).with(EXTENT, extent as u32)
    }

    /// The state inside a region that is opened here. Only an outermost one has an `extent`.
    #[inline(always)]
    pub const fn enter(self, extent: Extent) -> Self {
        let step = Self(0).with_regions(1, extent);
        let inner = Self(self.0.wrapping_add(step.0)).with_counts_loops(false);
        inner.with_combined(false).with(CONSTRUCT, 0)
    }
}

impl Extent {
    /// The case with that number.
    #[inline(always)]
    pub const fn from_number(number: u32) -> Self {
        match number {
            0 => Self::Alone,
            1 => Self::Block,
            _ => Self::Partial,
        }
    }
}
