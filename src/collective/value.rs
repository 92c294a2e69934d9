//! A plain value and its operator, as the operand of the [folds](super::fold).

use core::mem::MaybeUninit;

use super::fold::{Operand, Shift, gather_word};
use super::grid::Recorded;
use super::groups::Block;
use super::words::{Plain, map_shuffled, map_words};
use crate::gpu::Gpu;

/// A value that is being folded with `op`.
pub(crate) struct Value<T, F, R = ()> {
    pub value: T,
    pub op: F,
    /// Where [`Recorded`] keeps values, for a fold over the grid.
    pub records: R,
}

impl<G: Gpu, T: Plain, F: Fn(T, T) -> T, R> Operand<Block<G>> for Value<T, F, R> {
    #[inline(always)]
    unsafe fn combine_shifted(&mut self, shift: Shift, is_wanted: bool) {
        // SAFETY: the shift's lanes are here together.
        let right = map_shuffled::<G, T>(self.value, |word| unsafe { shift.word::<G>(word) });
        // `is_wanted` alone lets lanes whose result is dropped combine with themselves. A user's
        // operator might overflow or panic on that.
        if is_wanted && G::lane_id() + shift.distance < shift.lanes {
            // SAFETY: every word came from the source lane's value.
            self.value = (self.op)(self.value, unsafe { right.assume_init() });
        }
    }

    #[inline(always)]
    unsafe fn gather(&mut self, block: Block<G>, warps: u32) {
        // SAFETY: the whole block is here, and the scratch is its own.
        let gather = |_, word| unsafe { gather_word::<G>(block, warps, block.scratch, word) };
        // SAFETY: every word came from the same thread's value, which may be the caller's.
        self.value =
            unsafe { map_words::<8, T>(MaybeUninit::new(self.value), gather).assume_init() };
    }
}

/// How many words a record of `T` takes.
pub(crate) const fn record_words<T>() -> usize {
    size_of::<T>().div_ceil(size_of::<u64>())
}

/// Records are whole words, so that a `T` of any alignment can live in a buffer of words.
impl<G: Gpu, T: Plain, F: Fn(T, T) -> T> Recorded<Block<G>> for Value<T, F, *mut u64> {
    #[inline(always)]
    unsafe fn store(&mut self, record: u32) {
        // SAFETY: the record exists and is the caller's.
        unsafe { self.write(record, self.value) }
    }

    #[inline(always)]
    unsafe fn combine_into(&mut self, record: u32) {
        // SAFETY: the record was set and is the caller's.
        unsafe { self.write(record, (self.op)(self.read(record), self.value)) }
    }

    #[inline(always)]
    unsafe fn load(&mut self, record: u32) {
        // SAFETY: the record was set, and nobody writes it.
        self.value = unsafe { self.read(record) };
    }

    #[inline(always)]
    unsafe fn combine_from(&mut self, record: u32) {
        // SAFETY: the record was set, and nobody writes it.
        self.value = (self.op)(self.value, unsafe { self.read(record) });
    }
}

impl<T: Plain, F> Value<T, F, *mut u64> {
    #[inline(always)]
    fn word(&self, record: u32, index: usize) -> *mut u64 {
        self.records
            .wrapping_add(record as usize * record_words::<T>() + index)
    }

    /// # Safety
    /// As for [`Recorded::load`].
    #[inline(always)]
    unsafe fn read(&self, record: u32) -> T {
        // SAFETY: the words exist, and together they are the value that `write` stored.
        unsafe {
            map_words::<8, T>(MaybeUninit::uninit(), |index, _| {
                self.word(record, index).read()
            })
            .assume_init()
        }
    }

    /// # Safety
    /// As for [`Recorded::store`].
    #[inline(always)]
    unsafe fn write(&self, record: u32, value: T) {
        map_words::<8, T>(MaybeUninit::new(value), |index, word| {
            // SAFETY: the word exists, and no other thread is using it.
            unsafe { self.word(record, index).write(word) };
            word
        });
    }
}
