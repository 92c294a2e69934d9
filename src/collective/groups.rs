//! The warp and the block as groups of threads, and moving plain values within them.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::fold::{GatherScratch, Group};
use super::words::{Plain, map_shuffled, map_words};
use crate::gpu::{Dim3, Gpu, LaneMask};

/// The `value` of lane `source`, which is valid if `lanes` holds that lane.
///
/// # Safety
/// As for [`Gpu::shuffle`].
#[inline]
pub(crate) unsafe fn shuffle<G: Gpu, T: Plain>(
    lanes: G::Lanes,
    value: T,
    source: u32,
) -> MaybeUninit<T> {
    // SAFETY: `lanes` are all here, and their values have the same words.
    map_shuffled::<G, T>(value, |word| unsafe { G::shuffle(lanes, word, source) })
}

/// The first lanes of a warp, seen from one of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lanes<G> {
    pub lane: u32,
    pub count: u32,
    gpu: PhantomData<G>,
}

impl<G: Gpu> Lanes<G> {
    /// The caller's warp among the first `threads` threads of a block, one of which has `rank`.
    #[inline]
    pub fn among(threads: u32, rank: u32) -> Self {
        let lane = rank % G::warp_size();
        Self {
            lane,
            count: G::warp_size().min(threads - (rank - lane)),
            gpu: PhantomData,
        }
    }

    #[inline]
    pub fn mask(self) -> G::Lanes {
        G::Lanes::first(self.count)
    }

    /// The `value` of lane `source`, if there is such a lane.
    ///
    /// # Safety
    /// All these lanes make this call together.
    #[inline]
    pub unsafe fn fetch<T: Plain>(self, value: T, source: u32) -> Option<T> {
        // SAFETY: the mask names the lanes that the caller vouches for.
        let fetched = unsafe { shuffle::<G, T>(self.mask(), value, source) };
        // SAFETY: every word came from that lane's value.
        (source < self.count).then(|| unsafe { fetched.assume_init() })
    }
}

/// All threads of a block, seen from one of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block<G> {
    rank: u32,
    size: u32,
    pub scratch: *mut GatherScratch,
    gpu: PhantomData<G>,
}

/// The caller's rank in its block, and the block's size.
#[inline]
pub(crate) fn place_in_block<G: Gpu>() -> (u32, u32) {
    let size = Dim3::from_axes(G::block_dim);
    (
        Dim3::from_axes(G::thread_id).rank_in(size) as u32,
        size.volume() as u32,
    )
}

impl<G: Gpu> Block<G> {
    /// # Safety
    /// `scratch` is the same shared memory for all threads, and only collectives of this block use it.
    #[inline]
    pub unsafe fn new(scratch: *mut GatherScratch) -> Self {
        let (rank, size) = place_in_block::<G>();
        Self {
            rank,
            size,
            scratch,
            gpu: PhantomData,
        }
    }

    #[inline]
    pub fn warp(self) -> Lanes<G> {
        Lanes::among(self.size, self.rank)
    }

    /// Lets each thread put a value in a numbered slot, and take the one in a slot.
    ///
    /// # Safety
    /// All threads make this call together. There is a slot for each warp. No two threads put a
    /// value in the same slot, and each slot that is taken from has been given one.
    #[inline]
    pub unsafe fn exchange<T: Plain>(self, put: Option<(u32, T)>, take: Option<u32>) -> Option<T> {
        let slots = self.scratch.cast::<u64>();
        let value = put.map_or(MaybeUninit::uninit(), |(_, value)| MaybeUninit::new(value));
        // SAFETY: each slot has one writer before the first barrier, and readers only after it.
        let taken = map_words::<8, T>(value, |_, word| unsafe {
            if let Some((slot, _)) = put {
                slots.add(slot as usize).write(word);
            }
            // CONVERGENCE: the whole block. Publishes the slots.
            self.sync();
            let taken = take.map_or(0, |slot| slots.add(slot as usize).read());
            // CONVERGENCE: the whole block. Keeps the next word out of a slot that is being read.
            self.sync();
            taken
        });
        // SAFETY: every word came from the value that was put in that slot.
        take.map(|_| unsafe { taken.assume_init() })
    }
}

impl<G: Gpu> Group for Block<G> {
    #[inline]
    fn rank(self) -> u32 {
        self.rank
    }

    #[inline]
    fn size(self) -> u32 {
        self.size
    }

    #[inline]
    unsafe fn sync(self) {
        // SAFETY: the members are the whole block, and all reach this very call.
        unsafe { G::sync_block_aligned() }
    }
}
