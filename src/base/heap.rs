//! The device heap, for callers that cannot go on without the memory.

use core::ffi::CStr;
use core::ptr::NonNull;

use super::abort::{abort, print_here_and_trap};
use crate::gpu::Gpu;

/// A block of `bytes`. If the heap is full, the kernel aborts with "no room for" and the `purpose`.
#[inline(always)]
pub(crate) fn allocate_or_abort<G: Gpu>(bytes: usize, purpose: &'static CStr) -> NonNull<u8> {
    let Some(block) = NonNull::new(G::allocate(bytes)) else {
        let format = abort!(@heap "the device heap has no room for %s (%llu bytes)", "; raise");
        print_here_and_trap::<G>(format, &[purpose.as_ptr() as u64, bytes as u64])
    };
    block
}
