//! Task reductions. A group's tasks all run on one thread, so each item needs one private copy.

use core::ptr::NonNull;
use core::slice;

use super::ledger;
use crate::gpu::Gpu;
use crate::openmp::stop::{allocate_or_stop, stop};

/// The most that a private copy is aligned to.
const MAX_ALIGNMENT: usize = 64;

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

struct Slot {
    item: Item,
    /// The heap block of the private copy, once a task has asked for it.
    storage: Option<NonNull<u8>>,
}

/// A group's items. The slots follow in the same heap block.
#[repr(C)]
pub struct Reductions {
    count: usize,
    slots: [Slot; 0],
}

fn copy_in(storage: NonNull<u8>) -> *mut u8 {
    storage
        .as_ptr()
        .map_addr(|start| start.next_multiple_of(MAX_ALIGNMENT))
}

impl Reductions {
    /// Adds `items` to the caller's innermost task group.
    pub fn register<G: Gpu>(items: impl ExactSizeIterator<Item = Item>) -> NonNull<Self> {
        let count = items.len();
        let bytes = size_of::<Self>() + count * size_of::<Slot>();
        let reductions = allocate_or_stop::<G>(bytes, c"a task reduction").cast::<Self>();
        // SAFETY: the block is new, and has room for that many slots.
        unsafe {
            reductions.write(Self { count, slots: [] });
            let slots = reductions.add(1).cast::<Slot>();
            for (index, item) in items.enumerate() {
                slots.add(index).write(Slot {
                    item,
                    storage: None,
                });
            }
        }
        ledger::open_reductions::<G>(reductions);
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
        // SAFETY: the caller's promise, and each copy was initialised when it was made.
        unsafe {
            for Slot { item, storage } in Self::slots(reductions) {
                if let Some(storage) = *storage {
                    (item.combine)(item.target, copy_in(storage));
                    item.destroy.inspect(|destroy| destroy(copy_in(storage)));
                    G::free(storage.as_ptr());
                }
            }
            G::free(reductions.as_ptr().cast());
        }
    }
}

/// The copy that a task is to update, given the variable or that copy.
///
/// It is made only now, because the task first tells the initialiser the size of an array section.
pub fn private_copy<G: Gpu>(variable: *mut u8) -> *mut u8 {
    let is_wanted = |slot: &&mut Slot| {
        let Item {
            target, original, ..
        } = slot.item;
        [Some(target), Some(original), slot.storage.map(copy_in)].contains(&Some(variable))
    };
    let find = |reductions| {
        // SAFETY: the ledger gives only the calling thread's open reductions.
        unsafe { Reductions::slots(reductions) }
            .iter_mut()
            .find(is_wanted)
    };
    let Some(Slot { item, storage }) = ledger::find_in_reductions::<G, _>(find) else {
        stop!(
            G,
            "in_reduction names %p, which no task group of its thread reduces",
            variable
        );
    };
    copy_in(*storage.get_or_insert_with(|| {
        let storage = allocate_or_stop::<G>(item.bytes + MAX_ALIGNMENT, c"a task reduction");
        // SAFETY: the storage is new, and has room for an aligned copy.
        unsafe {
            match item.initialize {
                Some(initialize) => initialize(copy_in(storage), item.original),
                None => copy_in(storage).write_bytes(0, item.bytes),
            }
        }
        storage
    }))
}
