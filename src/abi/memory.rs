//! Shareable locals, `threadprivate` variables and allocators.

use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::slice;

use super::environment::checks;
use super::{Gtid, Ident};
use crate::base::abort::abort;
use crate::gpu::Native;
use crate::openmp::context::Context;
use crate::openmp::memory::allocator::{self, Allocator, Custom, Fallback, Space, Traits};
use crate::openmp::memory::stack;
use crate::openmp::thread_state::ThreadState;
use crate::openmp::threadprivate;

#[unsafe(no_mangle)]
extern "C" fn __kmpc_alloc_shared(bytes: usize) -> *mut u8 {
    stack::push::<Native>(ThreadState::current::<Native>(), bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_free_shared(storage: *mut u8, bytes: usize) {
    // SAFETY: the compiler frees in reverse order, on the same thread.
    unsafe { stack::pop::<Native>(storage, bytes, checks()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_threadprivate_cached(
    _: *const Ident,
    _: Gtid,
    original: *const u8,
    bytes: usize,
    _cache: *mut c_void,
) -> *mut u8 {
    // SAFETY: the program reaches the variable only through this call.
    unsafe { threadprivate::of::<Native>(ThreadState::current::<Native>(), original, bytes) }
}

/// An `omp_allocator_handle_t`: a small constant, or the address of a [`Custom`].
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
struct Handle(u64);

impl Handle {
    const NULL: Self = Self(0);
    const DEFAULT: Self = Self(1);
    /// `omp.h` keeps the handles below this for constants.
    const FIRST_ADDRESS: u64 = 1024;

    fn custom(self) -> Option<NonNull<Custom>> {
        NonNull::new(self.0 as *mut Custom).filter(|_| self.0 >= Self::FIRST_ADDRESS)
    }

    /// # Safety
    /// If the program made the allocator, it has not destroyed it.
    unsafe fn allocator(self) -> Allocator {
        const LOW_LATENCY: u64 = 5;
        const CONTENTION_GROUP: u64 = 6;
        const TEAM: u64 = 7;
        const THREAD: u64 = 8;
        const LLVM_DEVICE: u64 = 102;
        let handle = if self == Self::NULL {
            omp_get_default_allocator()
        } else {
            self
        };
        if let Some(custom) = handle.custom() {
            // SAFETY: a handle that is an address came from `omp_init_allocator`, and is still live.
            return Allocator::Custom(unsafe { custom.as_ref() });
        }
        Allocator::Predefined(match handle.0 {
            LOW_LATENCY | CONTENTION_GROUP | TEAM => Space::Team,
            1..LOW_LATENCY | THREAD | LLVM_DEVICE => Space::Global,
            other => abort!(
                Native,
                "the allocator %llu has no memory that a kernel can allocate",
                other
            ),
        })
    }
}

#[repr(C)]
struct Trait {
    key: i32,
    value: u64,
}

/// The traits that `list` asks for, unless one of them has no meaning.
///
/// # Safety
/// A fallback allocator among them has not been destroyed.
unsafe fn parse_traits(space: u64, list: &[Trait]) -> Option<Traits> {
    const LOW_LATENCY_SPACE: u64 = 4;
    const CONTENTION_GROUP_SPACE: u64 = 5;
    const ALIGNMENT: i32 = 2;
    const ACCESS: i32 = 3;
    const POOL_SIZE: i32 = 4;
    const FALLBACK: i32 = 5;
    const FALLBACK_DATA: i32 = 6;
    const LAST_KEY: i32 = 14;
    const DEFAULT: u64 = u64::MAX;
    const THREAD_TO_GROUP_ACCESS: core::ops::RangeInclusive<u64> = 8..=10;
    const HEAP_FALLBACK: u64 = 11;
    const NULL_FALLBACK: u64 = 12;
    const ABORT_FALLBACK: u64 = 13;
    const ALLOCATOR_FALLBACK: u64 = 14;

    let value_of = |key| {
        list.iter()
            .rfind(|each| each.key == key)
            .map(|each| each.value)
    };
    let value_of = |key| value_of(key).filter(|&value| value != DEFAULT);
    // Other teams cannot reach shared memory, so an allocator that says they must does not use it.
    let is_for_team =
        value_of(ACCESS).is_none_or(|access| THREAD_TO_GROUP_ACCESS.contains(&access));
    let defaults = Traits::of(
        match matches!(space, LOW_LATENCY_SPACE | CONTENTION_GROUP_SPACE) && is_for_team {
            true => Space::Team,
            false => Space::Global,
        },
    );
    let traits = Traits {
        alignment: value_of(ALIGNMENT).map_or(defaults.alignment, |bytes| bytes as usize),
        pool_size: value_of(POOL_SIZE).map_or(defaults.pool_size, |bytes| bytes as usize),
        fallback: match value_of(FALLBACK).unwrap_or(HEAP_FALLBACK) {
            HEAP_FALLBACK => Fallback::Heap,
            NULL_FALLBACK => Fallback::Null,
            ABORT_FALLBACK => Fallback::Abort,
            ALLOCATOR_FALLBACK => {
                // SAFETY: the caller says that this allocator is live.
                Fallback::Other(unsafe { Handle(value_of(FALLBACK_DATA)?).allocator() })
            }
            _ => return None,
        },
        ..defaults
    };
    let are_known = list.iter().all(|each| (1..=LAST_KEY).contains(&each.key));
    (are_known && traits.alignment.is_power_of_two()).then_some(traits)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_init_allocator(space: u64, count: i32, list: *const Trait) -> Handle {
    // SAFETY: the program passes that many traits.
    let traits = unsafe {
        let list = if count > 0 {
            slice::from_raw_parts(list, count as usize)
        } else {
            &[]
        };
        parse_traits(space, list)
    };
    let custom = traits.and_then(Custom::create::<Native>);
    custom.map_or(Handle::NULL, |custom| Handle(custom.as_ptr() as u64))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_destroy_allocator(handle: Handle) {
    if let Some(custom) = handle.custom() {
        // SAFETY: the program is done with it.
        unsafe { Custom::destroy::<Native>(custom) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_default_allocator(handle: Handle) {
    let context = Context::current::<Native>();
    context.with_allocator::<Native>(handle.0).adopt::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_default_allocator() -> Handle {
    match Handle(Context::current::<Native>().allocator()) {
        Handle::NULL => Handle::DEFAULT,
        handle => handle,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_aligned_alloc(alignment: usize, bytes: usize, handle: Handle) -> *mut u8 {
    // SAFETY: the program passes a live allocator.
    let allocator = unsafe { handle.allocator() };
    allocator.allocate::<Native>(ThreadState::current::<Native>(), bytes, alignment, checks())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_alloc(bytes: usize, handle: Handle) -> *mut u8 {
    // SAFETY: the program passes a live allocator.
    unsafe { omp_aligned_alloc(1, bytes, handle) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_aligned_calloc(
    alignment: usize,
    count: usize,
    size: usize,
    handle: Handle,
) -> *mut u8 {
    let bytes = count.saturating_mul(size);
    // SAFETY: the program passes a live allocator, and a block that is not null has that size.
    unsafe {
        let block = omp_aligned_alloc(alignment, bytes, handle);
        if !block.is_null() {
            block.write_bytes(0, bytes);
        }
        block
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_calloc(count: usize, size: usize, handle: Handle) -> *mut u8 {
    // SAFETY: the program passes a live allocator.
    unsafe { omp_aligned_calloc(1, count, size, handle) }
}

/// A block knows its allocator.
#[unsafe(no_mangle)]
unsafe extern "C" fn omp_free(block: *mut u8, _: Handle) {
    if let Some(block) = NonNull::new(block) {
        // SAFETY: the program passes a block that it allocated.
        unsafe { allocator::free::<Native>(block, checks()) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_realloc(
    block: *mut u8,
    bytes: usize,
    handle: Handle,
    _: Handle,
) -> *mut u8 {
    // SAFETY: the program passes a live allocator, and null or a block that it allocated.
    unsafe {
        let Some(old) = NonNull::new(block) else {
            return omp_alloc(bytes, handle);
        };
        let (old_allocator, old_bytes) = Allocator::of(old);
        let allocator = if handle == Handle::NULL {
            old_allocator
        } else {
            handle.allocator()
        };
        let new =
            allocator.allocate::<Native>(ThreadState::current::<Native>(), bytes, 1, checks());
        if !new.is_null() {
            ptr::copy_nonoverlapping(block, new, bytes.min(old_bytes));
        }
        if !new.is_null() || bytes == 0 {
            omp_free(block, Handle::NULL);
        }
        new
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_aligned_alloc(
    _: Gtid,
    alignment: usize,
    bytes: usize,
    handle: *const c_void,
) -> *mut u8 {
    // SAFETY: the compiler passes on the program's allocator, or null.
    let block = unsafe { omp_aligned_alloc(alignment, bytes, Handle(handle as u64)) };
    // The compiler's code does not test the result.
    if block.is_null() && bytes != 0 {
        abort!(
            Native,
            @heap "the device heap has no room for %llu bytes", "; raise",
            bytes
        );
    }
    block
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_alloc(gtid: Gtid, bytes: usize, handle: *const c_void) -> *mut u8 {
    // SAFETY: the compiler passes on the program's allocator, or null.
    unsafe { __kmpc_aligned_alloc(gtid, 1, bytes, handle) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_free(_: Gtid, block: *mut u8, _: *const c_void) {
    // SAFETY: the compiler passes a block from `__kmpc_alloc`, once.
    unsafe { omp_free(block, Handle::NULL) }
}
