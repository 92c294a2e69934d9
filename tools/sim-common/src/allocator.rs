//! An allocator that keeps a simulator's memory out of the leak reports of the user's program.
//!
//! Like a driver, a simulator keeps its state to the end. LeakSanitizer would take that for leaks,
//! since libomptarget unloads the library first.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::LazyLock;

type Ignore = unsafe extern "C" fn(*const u8);

/// `__lsan_ignore_object`, in a program that has the sanitizer.
static IGNORE: LazyLock<Option<Ignore>> = LazyLock::new(|| {
    // SAFETY: the name ends in NUL. `dlsym` takes its memory from C's allocator and not from this one.
    let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__lsan_ignore_object".as_ptr()) };
    // SAFETY: this is the function's type in the sanitizer's interface, and null becomes `None`.
    unsafe { std::mem::transmute::<*mut c_void, Option<Ignore>>(found) }
});

/// The system's allocator, for `#[global_allocator]`.
pub struct Unreported;

fn unreported(block: *mut u8) -> *mut u8 {
    if let Some(ignore) = IGNORE.filter(|_| !block.is_null()) {
        // SAFETY: the block comes from `malloc`, which the sanitizer provides.
        unsafe { ignore(block) };
    }
    block
}

// SAFETY: each method gives the result of the system allocator's.
unsafe impl GlobalAlloc for Unreported {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout whose size is not zero.
        unreported(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout whose size is not zero.
        unreported(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller gives a valid size, and a block that `System` made with `layout`.
        unreported(unsafe { System.realloc(block, layout, bytes) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller gives a block that `System` made with `layout`.
        unsafe { System.dealloc(block, layout) }
    }
}
