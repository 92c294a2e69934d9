//! Reads words that may hold padding, which Rust has no operation for.

use core::mem::MaybeUninit;

/// The word, with some fixed value in each byte that was not initialised.
#[cfg(devicertl_lowered)]
#[inline]
pub(crate) fn freeze(word: MaybeUninit<u64>) -> u64 {
    unsafe extern "C" {
        /// The bitcode step defines this as LLVM's `freeze`.
        safe fn devicertl_freeze(word: MaybeUninit<u64>) -> u64;
    }
    devicertl_freeze(word)
}

/// The word, with some fixed value in each byte that was not initialised.
#[cfg(not(devicertl_lowered))]
#[inline]
pub(crate) fn freeze(mut word: MaybeUninit<u64>) -> u64 {
    // SAFETY: the compiler must assume that the assembly wrote every byte.
    unsafe {
        core::arch::asm!("/* {} */", in(reg) word.as_mut_ptr(), options(nostack, preserves_flags));
        word.assume_init()
    }
}
