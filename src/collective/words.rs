//! Moves a value of any plain type through hardware that moves words.

use core::mem::MaybeUninit;
use core::ptr;

use crate::gpu::{Gpu, freeze};

/// Data that means the same in every thread: any `Copy` type that borrows nothing.
///
/// Padding is allowed. A reference to a local is not, because no other thread can reach a stack:
///
/// ```compile_fail,E0597
/// # fn example(warp: devicertl::Warp) {
/// let local = 1;
/// warp.broadcast(&local, 0);
/// # }
/// ```
pub trait Plain: Copy + Send + 'static {}

impl<T: Copy + Send + 'static> Plain for T {}

/// Builds a value from what `each` makes of every `BYTES` bytes of another, given with their index.
///
/// The bytes are the low ones of the word. The result is valid if they all came from one valid value.
#[inline(always)]
pub(crate) fn map_words<const BYTES: usize, T>(
    value: MaybeUninit<T>,
    mut each: impl FnMut(usize, u64) -> u64,
) -> MaybeUninit<T> {
    const { assert!(BYTES <= size_of::<u64>() && cfg!(target_endian = "little")) };
    let mut result = MaybeUninit::<T>::uninit();
    for index in 0..size_of::<T>().div_ceil(BYTES) {
        let offset = index * BYTES;
        let count = BYTES.min(size_of::<T>() - offset);
        let mut word = MaybeUninit::new(0u64);
        // SAFETY: `count` bytes from `offset` are within a `T`, and `count` bytes within a word.
        unsafe {
            let source = value.as_ptr().cast::<u8>().add(offset);
            ptr::copy_nonoverlapping(source, word.as_mut_ptr().cast(), count);
            let word = each(index, freeze(word));
            let target = result.as_mut_ptr().cast::<u8>().add(offset);
            ptr::copy_nonoverlapping((&raw const word).cast(), target, count);
        }
    }
    result
}

/// As [`map_words`], in the 32 bits at a time that a shuffle moves.
#[inline(always)]
pub(crate) fn map_shuffled<G: Gpu, T>(
    value: T,
    mut each: impl FnMut(u32) -> u32,
) -> MaybeUninit<T> {
    let value = MaybeUninit::new(value);
    // The alignment tells whether the value is likely to be in registers of 64 bits.
    match align_of::<T>() {
        8.. => map_words::<8, T>(value, |_, word| G::map_halves(word, &mut each)),
        _ => map_words::<4, T>(value, |_, word| each(word as u32).into()),
    }
}
