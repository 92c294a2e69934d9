//! A histogram of bytes: each block counts in shared memory, then adds its counts to the result.

use devicertl::atomic::{Atomic, Ordering::Relaxed, Scope};
use devicertl::{kernel, shared, thread, work};

/// One for each value of a byte.
pub const BINS: usize = 256;

shared! {
    static COUNTS: [u32; BINS];
}

kernel! {
    /// Adds to each bin how often its number occurs in `bytes`.
    pub fn histogram(bytes: &[u8], bins: &[Atomic<u32>; BINS]) {
        for bin in work::team_stride(0..BINS) {
            // SAFETY: each bin goes to one thread.
            unsafe { COUNTS[bin].write(0) };
        }
        thread::sync_threads();
        for i in work::grid_stride(0..bytes.len()) {
            // SAFETY: between the two barriers the counts are only used atomically.
            unsafe { COUNTS[usize::from(bytes[i])].as_atomic() }.fetch_add(1, Relaxed, Scope::Team);
        }
        thread::sync_threads();
        for bin in work::team_stride(0..BINS) {
            // SAFETY: nothing writes the counts after the second barrier.
            bins[bin].fetch_add(unsafe { COUNTS[bin].read() }, Relaxed, Scope::Device);
        }
    }
}
