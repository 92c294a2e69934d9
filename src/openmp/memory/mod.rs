//! Memory that the runtime hands out.
//!
//! | Module | Lies in | Serves |
//! | --- | --- | --- |
//! | [`stack`] | Shared memory, then the slab | Locals that other threads can reach |
//! | [`slab`] | Global memory, then the heap | Tasks, and the runtime's other short-lived blocks |
//! | [`alloca`] | The slab | Memory from `alloca` that other threads can reach |
//! | `pool` | Shared memory | The allocators that promise low latency |
//! | [`allocator`] | The pool or the heap | `omp_alloc` |

pub mod alloca;
pub mod allocator;
mod bitmap;
pub(super) mod pool;
pub mod slab;
pub mod stack;

pub use crate::protocol::{ALIGNMENT, MAX_INFERRED_ALIGNMENT};

/// An alignment that suits an object whose size or address is `multiple`, since a type's alignment
/// divides both.
#[inline(always)]
pub fn inferred_alignment(multiple: usize) -> usize {
    (1 << (multiple | MAX_INFERRED_ALIGNMENT).trailing_zeros()).max(ALIGNMENT)
}

/// The first address from `start` on that has the `alignment`, a power of two.
#[inline(always)]
pub(crate) fn align_up(start: *mut u8, alignment: usize) -> *mut u8 {
    start.map_addr(|start| (start + alignment - 1) & !(alignment - 1))
}

/// Bytes with the alignment [`ALIGNMENT`].
#[repr(C, align(16))]
struct Aligned<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Aligned<BYTES> {
    /// The offset of `address` in `area`, if it lies there.
    #[inline(always)]
    fn offset_of(area: *mut Self, address: *mut u8) -> Option<usize> {
        Some(address.addr().wrapping_sub(area.addr())).filter(|&offset| offset < BYTES)
    }
}
