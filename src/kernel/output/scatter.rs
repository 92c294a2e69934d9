//! An array that any thread writes anywhere.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::collective::words::map_words;
use crate::kernel::parameter::Parameter;
use crate::{Plain, thread};

/// An output array whose threads choose where they write, as a sort or a compaction does.
///
/// It stores with relaxed atomics of up to 8 bytes and has no way to read, so nothing races. If two
/// threads write one element, each word comes from either. A launch therefore takes only a buffer of
/// a type for which all bits are valid: `bytemuck`'s `Pod`. The launch is one-dimensional, and the
/// host passes an address and a length, which is below 2³².
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Scatter, kernel, work};
///
/// kernel! {
///     fn invert(permutation: &[u32], inverse: Scatter<usize>) {
///         work::grid_stride(0..permutation.len()).for_each(|i| inverse.write(permutation[i] as usize, i));
///     }
/// }
///
/// let mut inverse = [0; 3];
/// let output = Output::new(&mut inverse);
/// Launch::new(1, 2).run(|| invert(&[2, 0, 1], output.scatter()));
/// assert_eq!(inverse, [1, 2, 0]);
/// ```
///
/// Half of one `char` and half of another might be none:
///
/// ```compile_fail,E0277
/// # fn example(output: devicertl::host::Output<[char; 2]>) {
/// output.scatter();
/// # }
/// ```
#[derive(Debug)]
pub struct Scatter<'a, T> {
    start: *mut T,
    /// A test of an index with 32 bits then takes no conversion.
    length: u32,
    elements: PhantomData<&'a mut [T]>,
}

impl<T: Plain> Scatter<'_, T> {
    /// The length of the array.
    #[inline]
    pub fn len(&self) -> usize {
        self.length as usize
    }

    /// Whether the array has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Sets an element.
    ///
    /// # Panics
    /// If there is no such element.
    #[inline]
    #[track_caller]
    pub fn write(&self, index: usize, value: T) {
        assert!(
            u32::try_from(index).is_ok_and(|index| index < self.length),
            "the index is beyond the `Scatter`"
        );
        let element = self.start.wrapping_add(index);
        macro_rules! by_words {
            ($atomic:ty, $word:ty) => {
                map_words::<{ size_of::<$word>() }, T>(MaybeUninit::new(value), |index, word| {
                    // SAFETY: the word is aligned and in the element, and all access it in this way.
                    let target = unsafe { <$atomic>::from_ptr(element.cast::<$word>().add(index)) };
                    target.store(word as $word, Relaxed);
                    word
                })
            };
        }
        match align_of::<T>() {
            1 => by_words!(AtomicU8, u8),
            2 => by_words!(AtomicU16, u16),
            4 => by_words!(AtomicU32, u32),
            _ => by_words!(AtomicU64, u64),
        };
    }
}

impl<T: Plain> Parameter for Scatter<'_, T> {
    type First = *mut T;
    type Second = usize;
    type Third = ();
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: *mut T, length: usize, (): ()) -> Self {
        // SAFETY: the caller's promise.
        unsafe { thread::assume_1d() };
        Self {
            start,
            length: length as u32,
            elements: PhantomData,
        }
    }
}
