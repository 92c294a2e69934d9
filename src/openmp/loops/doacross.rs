//! Loop nests whose iterations wait for one another: `ordered(n)` with `doacross` or `depend`.

use core::slice;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::ring::Entry;
use crate::base::abort::abort;
use crate::base::heap::allocate_or_abort;
use crate::collective::fold::Group;
use crate::gpu::{Gpu, Scope};
use crate::openmp::team::Team;
use crate::openmp::thread_state::{Extent, ThreadState};
use crate::openmp::variables::shared_state;

shared_state! {
    /// The ring entry of the thread's nest. A dynamic schedule takes the one after it.
    static NEST_ENTRY: PerThread<u8>;
}

/// One heap block: the trip count of each loop, then a bit for each iteration that has posted.
#[derive(Clone, Copy)]
struct Nest {
    trips: *mut u64,
    depth: usize,
}

impl Nest {
    fn new<G: Gpu>(trips: impl ExactSizeIterator<Item = u64> + Clone) -> Self {
        let depth = trips.len();
        let iterations = trips.clone().fold(1, u64::saturating_mul);
        let words = depth + iterations.div_ceil(u64::BITS.into()) as usize;
        let block = allocate_or_abort::<G>(words * size_of::<u64>(), c"a doacross loop");
        let block = block.cast::<u64>().as_ptr();
        for (index, word) in (0..words).zip(trips.chain(core::iter::repeat(0))) {
            // SAFETY: the block is new, and has that many words.
            unsafe { block.add(index).write(word) };
        }
        Self {
            trips: block,
            depth,
        }
    }

    /// The caller's nest and its entry, unless it runs the loops alone and so in order.
    ///
    /// # Safety
    /// The caller is between [`begin`] and [`end`].
    unsafe fn current<G: Gpu>(state: ThreadState) -> Option<(Self, Entry)> {
        (Team::<G>::innermost(state).extent != Extent::Alone).then(|| {
            let entry = Entry(NEST_ENTRY.get::<G>());
            // SAFETY: the slot stays filled until the caller leaves it.
            (unsafe { entry.payload::<G, Self>().read() }, entry)
        })
    }

    /// The word and bit of an iteration, unless it lies outside the nest.
    ///
    /// # Safety
    /// The nest is live, and `indices` has one index for each loop.
    unsafe fn flag(self, indices: *const i64) -> Option<(&'static AtomicU32, u32)> {
        // SAFETY: the caller's promise, and the flags follow the trip counts.
        unsafe {
            let trips = slice::from_raw_parts(self.trips, self.depth);
            let mut number = 0;
            for (&trips, &index) in trips.iter().zip(slice::from_raw_parts(indices, self.depth)) {
                number = number * trips + Some(index as u64).filter(|&index| index < trips)?;
            }
            let flags = self.trips.add(self.depth).cast::<AtomicU32>();
            let word = &*flags.add((number / u64::from(u32::BITS)) as usize);
            Some((word, 1 << (number % u64::from(u32::BITS))))
        }
    }
}

/// Begins a nest whose loops have these `trips`, outermost first.
///
/// # Safety
/// All members of the team in `state` begin the same nest, and later [`end`] it.
pub unsafe fn begin<G: Gpu>(state: ThreadState, trips: impl ExactSizeIterator<Item = u64> + Clone) {
    let team = Team::<G>::innermost(state);
    if team.extent == Extent::Alone {
        return;
    }
    if !G::HAS_INDEPENDENT_LANES && team.size() > 1 {
        abort!(
            G,
            "a doacross loop needs num_threads(1) on a GPU whose lanes run in lockstep"
        );
    }
    // SAFETY: all members begin the same nests in the same order, and `end` leaves the entry.
    let entry = unsafe { Entry::enter::<G, _>(team.size(), || Nest::new::<G>(trips.clone())) };
    NEST_ENTRY.set::<G>(entry.0);
}

/// Waits until the iteration at `indices` has posted, if there is such an iteration.
///
/// # Safety
/// The caller is between [`begin`] and [`end`], and `indices` has one index for each loop.
pub unsafe fn wait<G: Gpu>(state: ThreadState, indices: *const i64) {
    // SAFETY: the nest is live until the caller ends it, and a sink has an index for each loop.
    let flag = unsafe { Nest::current::<G>(state).and_then(|(nest, _)| nest.flag(indices)) };
    if let Some((word, bit)) = flag {
        while word.load(Relaxed) & bit == 0 {
            G::pause();
        }
        // Acquires that iteration's writes.
        G::fence(Scope::Team);
    }
}

/// Lets the iterations that wait for the one at `indices` go on.
///
/// # Safety
/// As for [`wait`].
pub unsafe fn post<G: Gpu>(state: ThreadState, indices: *const i64) {
    // SAFETY: the nest is live until the caller ends it, and a source has an index for each loop.
    let flag = unsafe { Nest::current::<G>(state).and_then(|(nest, _)| nest.flag(indices)) };
    if let Some((word, bit)) = flag {
        // Releases this iteration's writes.
        G::fence(Scope::Team);
        word.fetch_or(bit, Relaxed);
        G::wake();
    }
}

/// Ends the caller's part in the nest.
///
/// # Safety
/// The caller has called [`begin`].
pub unsafe fn end<G: Gpu>(state: ThreadState) {
    // SAFETY: the caller has begun the nest, and leaves it only below.
    let current = unsafe { Nest::current::<G>(state) };
    if let Some((nest, _)) = current.filter(|(_, entry)| entry.leave::<G>()) {
        // Acquires the block from the members that left earlier.
        G::fence(Scope::Team);
        // SAFETY: every member has left.
        unsafe { G::free(nest.trips.cast()) };
    }
}
