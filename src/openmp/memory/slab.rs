//! Global memory for blocks that every thread of a full GPU may hold at once.
//!
//! The driver's heap cannot serve those: it has 30 bytes for each thread that an H100 holds, and
//! its `malloc` is slow. The slab is a variable with a cell of 512 bytes for each such thread. A
//! bitmap for each cell says what is taken. A thread starts at the cell of its own number, so one
//! uncontended atomic usually gets it a block. Nothing needs setting up as a kernel starts, blocks
//! can be freed in any order and by any thread, and what finds no room goes to the heap.
//!
//! The variable is only in the archive, so a program whose code never gets here does not have it.

use core::ffi::CStr;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU64;

use super::bitmap::{self, GRANULES};
use super::{ALIGNMENT, Aligned};
use crate::base::heap::allocate_or_abort;
use crate::gpu::{Axis, Gpu, Scope};
use crate::openmp::variables::{block_size, thread};

/// 160 multiprocessors of 2048 threads. An H100 has 132 and a B200 has 148.
const CELLS: u32 = 160 * 2048;
const CELL_BYTES: u32 = 512;
const GRANULE_BYTES: u32 = CELL_BYTES / GRANULES;

/// A block takes an atomic for each of its cells, so larger ones are left to the heap.
const MAX_BLOCK_BYTES: usize = 1 << 20;
/// With an H100's threads each holding a whole cell, this many tries fail 4 times in a million.
const TRIES: u32 = 64;
/// A prime near `CELLS` over the golden ratio, which spreads the tries evenly.
const STRIDE: u32 = 202_519;

type Cells = Aligned<{ (CELLS * CELL_BYTES) as usize }>;

#[repr(C)]
struct Slab {
    cells: Cells,
    taken: [AtomicU64; CELLS as usize],
}

#[unsafe(export_name = "__devicertl_slab")]
// SAFETY: all fields are integers.
static mut SLAB: Slab = unsafe { core::mem::zeroed() };

#[inline(always)]
fn cells() -> *mut Cells {
    // SAFETY: this only takes an address.
    unsafe { &raw mut SLAB.cells }
}

/// # Safety
/// `cell` is below [`CELLS`].
#[inline(always)]
unsafe fn bitmap_of(cell: u32) -> &'static AtomicU64 {
    // SAFETY: there is a bitmap for each cell, and all its accesses are atomic.
    unsafe {
        &*(&raw const SLAB.taken)
            .cast::<AtomicU64>()
            .add(cell as usize)
    }
}

/// What a block takes up: the same number of granules in each of some neighbouring cells.
#[derive(Clone, Copy)]
struct Footprint {
    cells: u32,
    granules: u32,
}

impl Footprint {
    /// `bytes` is at most [`MAX_BLOCK_BYTES`].
    #[inline(always)]
    fn of(bytes: usize) -> Self {
        // With every length a multiple of the alignment, every first fit is aligned.
        let bytes = (bytes as u32).max(1).next_multiple_of(ALIGNMENT as u32);
        Self {
            cells: bytes.div_ceil(CELL_BYTES),
            granules: bytes.min(CELL_BYTES) / GRANULE_BYTES,
        }
    }

    /// Takes room from `first_cell` on, and gives its offset in the slab.
    ///
    /// # Safety
    /// The slab has that many cells from there.
    #[inline(always)]
    unsafe fn claim<G: Gpu>(self, first_cell: u32) -> Option<u32> {
        let (mut cells, mut offset) = (0, first_cell * CELL_BYTES);
        while cells < self.cells {
            G::keep_rolled();
            // SAFETY: the cell is one of those that the caller vouches for.
            match bitmap::claim::<G>(unsafe { bitmap_of(first_cell + cells) }, self.granules) {
                // A whole cell's first granule is 0.
                Some(first) => (cells, offset) = (cells + 1, offset + first * GRANULE_BYTES),
                None => {
                    // SAFETY: the loop has claimed that many.
                    unsafe { Self { cells, ..self }.release::<G>(offset) };
                    return None;
                }
            }
        }
        Some(offset)
    }

    /// # Safety
    /// The room at `offset` was claimed with this footprint.
    #[inline(always)]
    unsafe fn release<G: Gpu>(self, offset: u32) {
        let (first_cell, granule) = (offset / CELL_BYTES, offset % CELL_BYTES / GRANULE_BYTES);
        for cell in first_cell..first_cell + self.cells {
            G::keep_rolled();
            // SAFETY: a cell that was claimed exists.
            bitmap::release(unsafe { bitmap_of(cell) }, granule, self.granules);
        }
    }
}

/// The offset of a block of the slab itself, if there is room for one.
#[inline(never)]
fn take<G: Gpu>(bytes: usize) -> Option<u32> {
    if bytes > MAX_BLOCK_BYTES {
        return None;
    }
    let footprint = Footprint::of(bytes);
    let first_of_block = G::block_id(Axis::X).wrapping_mul(block_size::<G>());
    let mut cell = first_of_block.wrapping_add(thread::<G>()) % CELLS * footprint.cells;
    for attempt in 1..TRIES + 1 {
        G::keep_rolled();
        cell %= CELLS;
        if cell + footprint.cells <= CELLS
            // SAFETY: the slab has that many cells from there.
            && let Some(offset) = unsafe { footprint.claim::<G>(cell) }
        {
            // Acquires the room from its last user.
            G::fence(Scope::Device);
            return Some(offset);
        }
        // Growing steps keep threads that were turned away from queueing along one path.
        cell += attempt * STRIDE % CELLS * footprint.cells;
    }
    None
}

/// A block of `bytes` that every thread of the device can reach, aligned to [`ALIGNMENT`].
///
/// If there is none, the kernel aborts with "no room for" and the `purpose`.
///
/// Inlined, so that the optimizer sees that the block is none of the runtime's own variables.
#[inline(always)]
pub fn allocate<G: Gpu>(bytes: usize, purpose: &'static CStr) -> NonNull<u8> {
    match take::<G>(bytes) {
        // SAFETY: the offset is within the slab, whose address is not null.
        Some(offset) => unsafe {
            NonNull::new_unchecked(cells().cast::<u8>().add(offset as usize))
        },
        None => allocate_or_abort::<G>(bytes.max(1), purpose),
    }
}

/// Gives back a block. Any thread may do so.
///
/// # Safety
/// `block` came from [`allocate`] with the same `bytes`, and is not used again.
#[inline(never)]
pub unsafe fn free<G: Gpu>(block: *mut u8, bytes: usize) {
    let Some(offset) = Aligned::offset_of(cells(), block) else {
        // SAFETY: a block that is not in the slab came from the heap.
        return unsafe { G::free(block) };
    };
    // Releases the room to its next user.
    G::fence(Scope::Device);
    // SAFETY: the same size has the same footprint.
    unsafe { Footprint::of(bytes).release::<G>(offset as u32) }
}
