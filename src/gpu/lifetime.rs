//! Says that a word of shared memory is not read again, which LLVM can express only for locals.

/// Makes the word garbage.
///
/// # Safety
/// The caller may write the word, and nothing reads it before it is written again.
#[inline(always)]
pub(crate) unsafe fn end_lifetime(word: *mut u32) {
    #[cfg(devicertl_lowered)]
    unsafe extern "C" {
        /// The bitcode step defines this as a store that leaves no instruction.
        fn devicertl_end_lifetime(word: *mut u32);
    }
    // SAFETY: the caller may write the word, and has no more use for its value.
    #[cfg(devicertl_lowered)]
    unsafe {
        devicertl_end_lifetime(word)
    };
    // SAFETY: the caller may write the word.
    #[cfg(not(devicertl_lowered))]
    unsafe {
        word.write(u32::MAX)
    };
}
