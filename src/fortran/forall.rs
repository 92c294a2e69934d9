//! The lists in which `forall` and `where` save all their values or targets before they assign any.

use core::mem::MaybeUninit;
use core::ptr::null_mut;

use super::Source;
use super::assign::duplicate;
use super::descriptor::{Descriptor, Room};
use crate::base::heap::allocate_or_abort;
use crate::gpu::{Gpu, Native};

/// Descriptors on the heap.
struct List {
    items: *mut Descriptor,
    len: usize,
}

fn allocate<T>(bytes: usize) -> *mut T {
    allocate_or_abort::<Native>(bytes, c"what a Fortran `forall` saves")
        .as_ptr()
        .cast()
}

impl List {
    fn create() -> *mut Self {
        let list = allocate::<Self>(size_of::<Self>());
        // SAFETY: the block is new, and has that size.
        unsafe {
            list.write(Self {
                items: null_mut(),
                len: 0,
            })
        };
        list
    }

    fn push(&mut self, item: Descriptor) {
        // SAFETY: the list owns its block, which is full when its length is a power of two.
        unsafe {
            if self.len == 0 || self.len.is_power_of_two() {
                let larger =
                    allocate::<Descriptor>((2 * self.len).max(1) * size_of::<Descriptor>());
                (0..self.len).for_each(|it| larger.add(it).write(self.items.add(it).read()));
                Native::free(core::mem::replace(&mut self.items, larger).cast());
            }
            let copy = allocate::<u8>(item.own_bytes());
            item.copy_to(copy);
            self.items.add(self.len).write(Descriptor::at(copy));
        }
        self.len += 1;
    }

    /// `list` is from `create`, and is not used again.
    unsafe fn destroy(list: *mut Self, owns_values: bool) {
        // SAFETY: the caller's promise, and the list owns its descriptors.
        unsafe {
            let Self { items, len } = list.read();
            for index in 0..len {
                owns_values.then(|| items.add(index).read().deallocate());
                Native::free(items.add(index).cast::<*mut u8>().read());
            }
            Native::free(items.cast());
            Native::free(list.cast());
        }
    }
}

entry_points! {
    fn CreateValueStack(_: Source, _: i32) -> *mut List {
        List::create()
    }

    fn PushValue(list: &mut List, value: Descriptor) {
        let mut room = MaybeUninit::uninit();
        let copy = Room::descriptor(&mut room);
        duplicate(copy, value);
        list.push(copy)
    }

    fn ValueAt(list: &List, index: usize, result: *mut u8) {
        list.items.add(index).read().copy_to(result)
    }

    fn DestroyValueStack(list: *mut List) {
        List::destroy(list, true)
    }

    fn CreateDescriptorStack(_: Source, _: i32) -> *mut List {
        List::create()
    }

    fn PushDescriptor(list: &mut List, target: Descriptor) {
        list.push(target)
    }

    fn DescriptorAt(list: &List, index: usize, result: *mut u8) {
        ValueAt(list, index, result)
    }

    fn DestroyDescriptorStack(list: *mut List) {
        List::destroy(list, false)
    }
}
