//! Memory from `alloca` that other threads can reach, which a thread's stack cannot give.

use core::ptr::NonNull;

use super::{ALIGNMENT, slab};
use crate::gpu::Gpu;

/// The blocks that one call of a function holds, the newest first. Null is the empty list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct AllocaList(Option<NonNull<Header>>);

/// What lies in front of each block.
#[derive(Clone, Copy)]
struct Header {
    earlier: AllocaList,
    /// With the header.
    bytes: usize,
}

const _: () = assert!(size_of::<Header>() == ALIGNMENT);

impl AllocaList {
    /// Adds a block of `bytes`, aligned to [`ALIGNMENT`]. It aborts the kernel if there is no room.
    pub fn push<G: Gpu>(&mut self, bytes: usize) -> *mut u8 {
        let (earlier, bytes) = (*self, bytes.saturating_add(size_of::<Header>()));
        let header = slab::allocate::<G>(bytes, c"memory from `alloca` that threads share").cast();
        // SAFETY: the slab's block is aligned, and has room for the header.
        unsafe { header.write(Header { earlier, bytes }) };
        *self = Self(Some(header));
        header.as_ptr().wrapping_add(1).cast()
    }

    /// Frees the blocks that were added since the list was `earlier`.
    ///
    /// # Safety
    /// No thread uses those blocks again.
    pub unsafe fn pop_to<G: Gpu>(&mut self, earlier: Self) {
        while let Some(header) = self.0.filter(|_| *self != earlier) {
            // SAFETY: `push` wrote the header, with the size that it asked the slab for.
            unsafe {
                let Header { earlier, bytes } = header.read();
                slab::free::<G>(header.as_ptr().cast(), bytes);
                *self = earlier;
            }
        }
    }
}
