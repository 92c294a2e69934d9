//! OpenMP's allocators, and their traits.

use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use super::{ALIGNMENT, align_up, pool};
use crate::base::abort::{Checks, abort};
use crate::gpu::Gpu;
use crate::openmp::buckets::Buckets;
use crate::openmp::thread_state::ThreadState;
use crate::openmp::variables::device_state;

device_state! {
    /// The blocks that are allocated. Only the debug mode keeps it.
    static LIVE_BLOCKS: Buckets<Header> = Buckets::new();
}

/// Where an allocator's memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The device heap.
    Global,
    /// The team's shared memory while it has room, and then the heap.
    Team,
}

/// What happens when an allocator cannot meet a request.
#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    /// The request goes to the heap, whatever the pool size.
    Heap,
    /// The result is null.
    Null,
    /// The kernel aborts.
    Abort,
    /// The request goes to another allocator.
    Other(Allocator),
}

/// The traits that make a difference on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Where the memory lies.
    pub space: Space,
    /// The least alignment of every block, a power of two.
    pub alignment: usize,
    /// The most bytes that may be allocated at once.
    pub pool_size: usize,
    /// What happens to a request that cannot be met.
    pub fallback: Fallback,
}

impl Traits {
    /// The defaults for an allocator in `space`.
    pub fn of(space: Space) -> Self {
        Self {
            space,
            alignment: ALIGNMENT,
            pool_size: usize::MAX,
            fallback: Fallback::Heap,
        }
    }
}

/// An allocator that the program made.
#[derive(Debug)]
pub struct Custom {
    traits: Traits,
    used: AtomicUsize,
}

/// An allocator.
#[derive(Clone, Copy, Debug)]
pub enum Allocator {
    /// One with default traits.
    Predefined(Space),
    /// One that the program made and has not destroyed.
    Custom(&'static Custom),
}

/// Lies just before each block.
#[repr(C, align(16))]
struct Header {
    /// The link of `LIVE_BLOCKS`, which needs it first.
    next: AtomicPtr<Header>,
    /// What the heap or the pool gave, and how many bytes.
    storage: *mut u8,
    storage_bytes: usize,
    bytes: usize,
    allocator: Allocator,
}

impl Custom {
    /// A new allocator, unless the heap is full.
    pub fn create<G: Gpu>(traits: Traits) -> Option<NonNull<Self>> {
        let custom = NonNull::new(G::allocate(size_of::<Self>()))?.cast::<Self>();
        let used = AtomicUsize::new(0);
        // SAFETY: the block is new, and is large and aligned enough.
        unsafe { custom.write(Self { traits, used }) };
        Some(custom)
    }

    /// # Safety
    /// `custom` came from [`Custom::create`], and neither it nor its blocks are used again.
    pub unsafe fn destroy<G: Gpu>(custom: NonNull<Self>) {
        // SAFETY: `create` took it from the heap.
        unsafe { G::free(custom.as_ptr().cast()) }
    }
}

impl Allocator {
    fn traits(self) -> Traits {
        match self {
            Self::Predefined(space) => Traits {
                fallback: Fallback::Null,
                ..Traits::of(space)
            },
            Self::Custom(custom) => custom.traits,
        }
    }

    fn reserve(self, bytes: usize) -> bool {
        let Self::Custom(Custom { traits, used }) = self else {
            return true;
        };
        let grow = |used: usize| {
            used.checked_add(bytes)
                .filter(|&sum| sum <= traits.pool_size)
        };
        used.fetch_update(Relaxed, Relaxed, grow).is_ok()
    }

    fn unreserve(self, bytes: usize) {
        if let Self::Custom(custom) = self {
            custom.used.fetch_sub(bytes, Relaxed);
        }
    }

    /// A block of `bytes`, or null if that is zero or neither this allocator nor its fallback can.
    /// The caller is in `state`.
    pub fn allocate<G: Gpu>(
        mut self,
        state: ThreadState,
        bytes: usize,
        mut alignment: usize,
        checks: Checks,
    ) -> *mut u8 {
        if !alignment.is_power_of_two() {
            abort!(
                G,
                "an allocation's alignment, %llu, is not a power of two",
                alignment
            );
        }
        if bytes == 0 {
            return ptr::null_mut();
        }
        loop {
            let traits = self.traits();
            alignment = alignment.max(traits.alignment).max(ALIGNMENT);
            if self.reserve(bytes) {
                match self.obtain::<G>(state, bytes, alignment, checks) {
                    Some(block) => return block,
                    None => self.unreserve(bytes),
                }
            }
            self = match traits.fallback {
                Fallback::Heap => Self::Predefined(Space::Global),
                Fallback::Other(other) => other,
                Fallback::Null => return ptr::null_mut(),
                Fallback::Abort => abort!(
                    G,
                    @heap "an allocator with omp_atv_abort_fb has no room for %llu bytes; raise its pool_size",
                    " or",
                    bytes
                ),
            };
        }
    }

    fn obtain<G: Gpu>(
        self,
        state: ThreadState,
        bytes: usize,
        alignment: usize,
        checks: Checks,
    ) -> Option<*mut u8> {
        let storage_bytes = bytes.checked_add(size_of::<Header>() + (alignment - ALIGNMENT))?;
        // `LIVE_BLOCKS` is for the whole device, and other teams cannot follow a link into this one.
        let is_pooled = self.traits().space == Space::Team && checks == Checks::Off;
        let pooled = is_pooled
            .then(|| pool::take::<G>(state, storage_bytes))
            .flatten();
        let storage = pooled
            .or_else(|| NonNull::new(G::allocate(storage_bytes)))?
            .as_ptr();
        let block = align_up(storage.wrapping_add(size_of::<Header>()), alignment);
        let header = Header {
            next: AtomicPtr::default(),
            storage,
            storage_bytes,
            bytes,
            allocator: self,
        };
        // SAFETY: the storage is new, and has room for the header between its start and the block.
        unsafe { header_of(block).write(header) };
        if checks == Checks::On {
            // SAFETY: the header is on the heap, and `free` unlinks it first.
            LIVE_BLOCKS.with::<G, _>(block as u64, |list| unsafe { list.push(header_of(block)) });
        }
        Some(block)
    }

    /// The allocator that gave `block`, and its size.
    ///
    /// # Safety
    /// `block` came from [`Allocator::allocate`] and has not been freed.
    pub unsafe fn of(block: NonNull<u8>) -> (Self, usize) {
        // SAFETY: a live block has its header before it, which nothing writes but the link.
        let header = unsafe { &*header_of(block.as_ptr()) };
        (header.allocator, header.bytes)
    }
}

fn header_of(block: *mut u8) -> *mut Header {
    block.cast::<Header>().wrapping_sub(1)
}

/// Gives `block` back to the allocator that it came from.
///
/// # Safety
/// With the checks off: it came from [`Allocator::allocate`] and is not used again.
pub unsafe fn free<G: Gpu>(block: NonNull<u8>, checks: Checks) {
    let (block, header) = (block.as_ptr(), header_of(block.as_ptr()));
    if checks == Checks::On && !LIVE_BLOCKS.with::<G, _>(block as u64, |list| list.remove(header)) {
        abort!(
            G,
            "omp_free was given %p, which is not a block that is allocated",
            block
        );
    }
    // SAFETY: a live block has its header before it. What is not the pool's came from the heap.
    unsafe {
        let header = header.read();
        header.allocator.unreserve(header.bytes);
        if !pool::give_back::<G>(header.storage, header.storage_bytes) {
            G::free(header.storage);
        }
    }
}
