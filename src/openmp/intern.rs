//! Short names for 64-bit values, valid on the whole device for the rest of the program.
//!
//! An entry never changes, so a name can be copied and dropped with no bookkeeping. That is what
//! lets tasks and regions inherit and restore their control variables by copying one word.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::variables::device_state;
use crate::base::abort::abort;
use crate::gpu::Gpu;

/// The bits of a name.
pub const NAME_BITS: u32 = 14;
const ENTRIES: usize = 1 << NAME_BITS;

device_state! {
    /// An open-addressed hash set. Zero marks a free entry, and entry 0 stays so.
    static INTERNED: [AtomicU64; ENTRIES] = [const { AtomicU64::new(0) }; ENTRIES];
}

/// Spreads `key` over the numbers of `bits` bits.
pub fn hash(key: u64, bits: u32) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (key.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - bits)) as usize
}

/// The name of `value`. That of zero is zero.
pub fn name<G: Gpu>(value: u64) -> u32 {
    if value == 0 {
        return 0;
    }
    let start = hash(value, NAME_BITS);
    let probes = (start..start + ENTRIES).map(|index| index % ENTRIES);
    for index in probes.filter(|&index| index != 0) {
        match INTERNED[index].compare_exchange(0, value, Relaxed, Relaxed) {
            Err(other) if other != value => {}
            _ => return index as u32,
        }
    }
    abort!(
        G,
        "omp_set_schedule, omp_set_default_allocator and omp_set_default_device were given "
        "more than %llu different settings",
        ENTRIES - 1
    )
}

/// The value whose name is in the low bits of `name`.
pub fn value(name: u64) -> u64 {
    INTERNED[name as usize % ENTRIES].load(Relaxed)
}
