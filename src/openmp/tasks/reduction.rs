//! Task reductions. A group's tasks all run on one thread, so each item needs one private copy.

use core::ptr::NonNull;
use core::slice;

use super::pending::{Owner, Record, Records};
use crate::base::abort::abort;
use crate::gpu::Gpu;
use crate::openmp::memory::{ALIGNMENT, align_up, inferred_alignment, slab};
use crate::openmp::thread_state::ThreadState;

/// A variable that a task group reduces.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// Receives the result.
    pub target: *mut u8,
    /// The variable as the program declared it.
    pub original: *mut u8,
    /// Its size.
    pub bytes: usize,
    /// Initialises a private copy, given that and the original.
    pub initialize: Option<unsafe extern "C" fn(*mut u8, *mut u8)>,
    /// Destroys a private copy.
    pub destroy: Option<unsafe extern "C" fn(*mut u8)>,
    /// Combines its second argument into its first.
    pub combine: unsafe extern "C" fn(*mut u8, *mut u8),
}

impl Item {
    /// The size of a block that has room for an aligned private copy.
    fn storage_bytes(&self) -> usize {
        self.bytes + inferred_alignment(self.bytes) - ALIGNMENT
    }

    /// The private copy in such a block.
    fn copy_in(&self, storage: NonNull<u8>) -> *mut u8 {
        align_up(storage.as_ptr(), inferred_alignment(self.bytes))
    }
}

struct Slot {
    item: Item,
    /// The slab's block for the private copy, once a task has asked for it.
    storage: Option<NonNull<u8>>,
}

/// A group's items. Their slots follow in the same block of the slab.
#[repr(C)]
pub struct Reductions {
    count: usize,
    slots: [Slot; 0],
}

impl Reductions {
    fn bytes(count: usize) -> usize {
        size_of::<Self>() + count * size_of::<Slot>()
    }

    /// Adds `items` to the innermost task group of the caller, which is in `state`.
    pub fn register<G: Gpu>(
        state: ThreadState,
        items: impl ExactSizeIterator<Item = Item>,
    ) -> NonNull<Self> {
        let count = items.len();
        let reductions =
            slab::allocate::<G>(Self::bytes(count), c"a task reduction").cast::<Self>();
        // SAFETY: the block is new, and has room for that many slots.
        unsafe {
            reductions.write(Self { count, slots: [] });
            let (slots, storage) = (reductions.add(1).cast::<Slot>(), None);
            for (index, item) in (0..count).zip(items) {
                slots.add(index).write(Slot { item, storage });
            }
        }
        Record::open::<G>(state, false, Some(reductions));
        reductions
    }

    /// # Safety
    /// They are the calling thread's, and not complete.
    unsafe fn slots<'a>(reductions: NonNull<Self>) -> &'a mut [Slot] {
        // SAFETY: `register` wrote that many.
        unsafe {
            slice::from_raw_parts_mut(reductions.add(1).cast().as_ptr(), reductions.as_ref().count)
        }
    }

    /// Combines the private copies into their targets, and frees everything.
    ///
    /// # Safety
    /// They are the calling thread's, and no task uses them again.
    pub(super) unsafe fn complete<G: Gpu>(reductions: NonNull<Self>) {
        // SAFETY: each copy was initialised when it was made, and the blocks have these sizes.
        unsafe {
            let slots = Self::slots(reductions);
            for Slot { item, storage } in &*slots {
                if let Some(storage) = *storage {
                    let copy = item.copy_in(storage);
                    (item.combine)(item.target, copy);
                    item.destroy.inspect(|destroy| destroy(copy));
                    slab::free::<G>(storage.as_ptr(), item.storage_bytes());
                }
            }
            slab::free::<G>(reductions.as_ptr().cast(), Self::bytes(slots.len()));
        }
    }
}

/// The copy that a task is to update, given the variable or that copy.
///
/// It is made only now, because the task first tells the initialiser the size of an array section.
pub fn private_copy<G: Gpu>(variable: *mut u8) -> *mut u8 {
    let is_wanted = |Slot { item, storage }: &&mut Slot| {
        let copy = storage.map(|storage| item.copy_in(storage));
        [Some(item.target), Some(item.original), copy].contains(&Some(variable))
    };
    let find_innermost = |records: Records<'_>| {
        let mut open = records.iter().filter_map(|record| record.reductions);
        open.find_map(|open| {
            // SAFETY: the records are the calling thread's, and are closed before they are completed.
            let slots = unsafe { Reductions::slots(open) };
            slots.iter_mut().find(is_wanted)
        })
    };
    let Some(Slot { item, storage }) = Owner::current::<G>().with_records::<G, _>(find_innermost)
    else {
        abort!(
            G,
            "in_reduction names %p, which no task group of its thread reduces",
            variable
        );
    };
    item.copy_in(*storage.get_or_insert_with(|| {
        let storage = slab::allocate::<G>(item.storage_bytes(), c"a task reduction");
        // SAFETY: the storage is new, and has room for an aligned copy.
        unsafe {
            match item.initialize {
                Some(initialize) => initialize(item.copy_in(storage), item.original),
                None => item.copy_in(storage).write_bytes(0, item.bytes),
            }
        }
        storage
    }))
}
