//! The state that a team shares for a loop.
//!
//! After `nowait`, threads can be in different loops at once, so there is a ring of slots. Every
//! thread counts the loops that it enters. The first to reach one fills its slot, with no barrier.

use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::gpu::{Gpu, Scope};
use crate::openmp::thread_state::ThreadState;
use crate::openmp::variables::shared_state;

/// A thread that gets this many loops ahead of another waits for it.
const SLOTS: usize = 8;

shared_state! {
    static LOOP_SLOTS: PerTeam<[Slot; SLOTS]>;
    /// Twice the number of slots that were filled in this region, and one more while one is being filled.
    static LOOPS_OPENED: PerTeam<AtomicU32>;
    /// The low bits of the number of loops that the thread has entered in this region.
    static LOOPS_ENTERED: PerThread<u8>;
}

type Payload = [u64; 10];

/// Room for what a team knows of one loop.
#[repr(C, align(16))]
struct Slot {
    payload: MaybeUninit<Payload>,
    /// The members that have not left the loop yet.
    users: AtomicU32,
}

/// One of the team's loops, by the low bits of its number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry(pub u8);

/// Starts a region's count. One thread calls this before the barrier that starts the region.
#[inline(always)]
pub(in crate::openmp) fn reset<G: Gpu>() {
    LOOPS_OPENED.get::<G>().store(0, Relaxed);
}

impl Entry {
    /// Enters the team's next loop. The first of the `members` to get here puts `fill()` in its slot.
    ///
    /// # Safety
    /// All members enter the same loops in the same order, and leave each.
    #[inline(always)]
    pub unsafe fn enter<G: Gpu, T>(members: u32, fill: impl Fn() -> T) -> Self {
        let state = ThreadState::latest::<G>();
        let entry = match state.counts_loops() {
            true => Self(LOOPS_ENTERED.get::<G>()),
            false => Self(0),
        };
        LOOPS_ENTERED.set::<G>(entry.0.wrapping_add(1));
        state.with_counts_loops(true).set::<G>();

        let opened = LOOPS_OPENED.get::<G>();
        // The filler stays in this loop while it works, so that lanes in lockstep do not starve it.
        loop {
            let seen = opened.load(Relaxed);
            if (seen / 2) as u8 != entry.0 {
                break;
            }
            let is_vacant = || seen / 2 < SLOTS as u32 || entry.users::<G>().load(Relaxed) == 0;
            let claim = || opened.compare_exchange(seen, seen + 1, Relaxed, Relaxed);
            if seen.is_multiple_of(2) && is_vacant() && claim().is_ok() {
                // Acquires the slot from its last users.
                G::fence(Scope::Team);
                entry.users::<G>().store(members, Relaxed);
                // SAFETY: the claim makes this thread the slot's only user.
                unsafe { entry.payload::<G, T>().write(fill()) };
                // Releases the slot to the team.
                G::fence(Scope::Team);
                opened.store(seen.wrapping_add(2), Relaxed);
            } else {
                G::pause();
            }
        }
        // Acquires the filled slot.
        G::fence(Scope::Team);
        entry
    }

    /// The loop that the caller entered last.
    #[inline(always)]
    pub fn latest<G: Gpu>() -> Self {
        Self(LOOPS_ENTERED.get::<G>().wrapping_sub(1))
    }

    #[inline(always)]
    fn slot<G: Gpu>(self) -> *mut Slot {
        let slots = LOOP_SLOTS.address::<G>().cast::<Slot>();
        slots.wrapping_add(usize::from(self.0) % SLOTS)
    }

    #[inline(always)]
    fn users<G: Gpu>(self) -> &'static AtomicU32 {
        // SAFETY: the slot lives as long as the team, and any bits are a valid atomic.
        unsafe { &(*self.slot::<G>()).users }
    }

    /// The address of what the slot holds.
    #[inline(always)]
    pub fn payload<G: Gpu, T>(self) -> *mut T {
        const { assert!(size_of::<T>() <= size_of::<Payload>()) };
        self.slot::<G>().cast()
    }

    /// Ends the caller's use of the slot. True for the last member, after all others have left.
    #[inline(always)]
    pub fn leave<G: Gpu>(self) -> bool {
        // Releases the slot to the thread that fills it next.
        G::fence(Scope::Team);
        self.users::<G>().fetch_sub(1, Relaxed) == 1
    }
}
