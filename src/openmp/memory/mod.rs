//! Memory that the runtime hands out.

pub mod allocator;
pub(super) mod pool;
pub mod stack;

/// The alignment of everything that the stack, the pool and the heap give.
pub const ALIGNMENT: usize = 16;

/// Bytes with that alignment.
#[repr(C, align(16))]
struct Aligned<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Aligned<BYTES> {
    /// The offset of `address` in `area`, if it lies there.
    #[inline(always)]
    fn offset_of(area: *mut Self, address: *mut u8) -> Option<usize> {
        Some(address.addr().wrapping_sub(area.addr())).filter(|&offset| offset < BYTES)
    }
}
