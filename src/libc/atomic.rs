//! Atomic operations on objects that no instruction covers: 16 bytes, odd sizes, or too little
//! alignment. They take one of a table of locks, so they are atomic only among each other and on one
//! device.
//!
//! # Safety
//! Each pointer is valid for `size` bytes, and only `object` is used by other threads.

use core::ffi::c_int;

use crate::base::mutex::Mutex;
use crate::gpu::{Access, Gpu, Native, Scope};

const SEQUENTIALLY_CONSISTENT: c_int = 5;

/// A prime, so that objects at any regular stride spread over all locks.
const LOCK_COUNT: usize = 509;

#[unsafe(no_mangle)]
static __devicertl_atomic_locks: [Mutex; LOCK_COUNT] = [const { Mutex::new() }; LOCK_COUNT];

/// The compiler uses instructions for an object that it knows to be an aligned word. Where it does
/// not know, we must do the same, since a lock would not keep those instructions out.
fn is_word(size: usize, object: *const u8) -> bool {
    matches!(size, 4 | 8) && object.addr() & (size - 1) == 0
}

/// Replaces `object` with `new`, unless that is `None` or the object differs from `expected`.
/// Copies its previous value to `old`, and tells whether it did replace.
///
/// # Safety
/// As for the module. `expected` and `old` may be the same, and so may `new` and `old`.
#[inline(always)]
unsafe fn update(
    size: usize,
    object: *mut u8,
    expected: Option<*const u8>,
    new: Option<*const u8>,
    old: Option<*mut u8>,
    order: c_int,
) -> bool {
    // Releases what the thread wrote before. A lock does that itself, but not in a total order.
    if order == SEQUENTIALLY_CONSISTENT {
        Native::fence_sequential(Scope::Device);
    } else if is_word(size, object) {
        Native::fence(Scope::Device);
    }
    if !is_word(size, object) {
        let lock = &__devicertl_atomic_locks[(object.addr() / 8) as u32 as usize % LOCK_COUNT];
        // SAFETY: every index is below `size`, and the lock keeps other threads off the object.
        return lock.run::<Native, _>(|| unsafe {
            let is_equal =
                |expected: *const u8| (0..size).all(|at| *object.add(at) == *expected.add(at));
            let new = new.filter(|_| expected.is_none_or(is_equal));
            for at in 0..size {
                let previous = *object.add(at);
                new.inspect(|new| *object.add(at) = *new.add(at));
                old.inspect(|old| *old.add(at) = previous);
            }
            new.is_some()
        });
    }

    macro_rules! word {
        ($word:ty, $atomic:ident) => {{
            let read = |source: *const u8| source.cast::<$word>().read_unaligned();
            let (expected, new) = (expected.map(read), new.map(read));
            let access = match (expected, new) {
                (_, None) => Access::Load,
                (None, Some(new)) => Access::Swap(new),
                (Some(expected), Some(new)) => Access::CompareExchange(expected, new),
            };
            let previous = Native::$atomic(object.cast(), access, Scope::Device);
            old.inspect(|old| old.cast::<$word>().write_unaligned(previous));
            expected.is_none_or(|expected| expected == previous)
        }};
    }
    // SAFETY: the object is an aligned word, and the other pointers are to as many bytes.
    let has_replaced = unsafe {
        if size == 4 {
            word!(u32, atomic_32)
        } else {
            word!(u64, atomic_64)
        }
    };
    // Acquires what the word's previous writer did.
    Native::fence(Scope::Device);
    has_replaced
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_load(size: usize, object: *mut u8, out: *mut u8, order: c_int) {
    // SAFETY: the compiler passes pointers to `size` bytes, and other threads use only the object.
    unsafe { update(size, object, None, None, Some(out), order) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_store(size: usize, object: *mut u8, new: *const u8, order: c_int) {
    // SAFETY: the compiler passes pointers to `size` bytes, and other threads use only the object.
    unsafe { update(size, object, None, Some(new), None, order) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_exchange(
    size: usize,
    object: *mut u8,
    new: *const u8,
    out: *mut u8,
    order: c_int,
) {
    // SAFETY: the compiler passes pointers to `size` bytes, and other threads use only the object.
    unsafe { update(size, object, None, Some(new), Some(out), order) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_compare_exchange(
    size: usize,
    object: *mut u8,
    expected: *mut u8,
    new: *const u8,
    success_order: c_int,
    failure_order: c_int,
) -> bool {
    let order = success_order.max(failure_order);
    // SAFETY: the compiler passes pointers to `size` bytes, and other threads use only the object.
    unsafe {
        update(
            size,
            object,
            Some(expected),
            Some(new),
            Some(expected),
            order,
        )
    }
}

#[unsafe(no_mangle)]
extern "C" fn __atomic_is_lock_free(size: usize, object: *const u8) -> bool {
    is_word(size, object)
}

/// Exports a read-modify-write of a 128-bit integer for each of LLVM's operations, which gives the
/// old value. The link step calls them in place of the instructions.
macro_rules! wide_updates {
    ($($operation:literal = |$old:pat_param, $operand:pat_param| $new:expr;)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("__devicertl_atomic_", $operation, "_16"))]
            unsafe extern "C" fn wide_update(object: *mut u8, operand: u128) -> u128 {
                let combine = |$old: u128, $operand: u128| $new;
                let mut old = 0;
                loop {
                    // SAFETY: the object has 16 bytes.
                    match unsafe { __devicertl_atomic_cmpxchg_16(object, old, combine(old, operand)) } {
                        seen if seen == old => return old,
                        seen => old = seen,
                    }
                }
            }
        };
    )*};
}

wide_updates! {
    "xchg" = |_, operand| operand;
    "add" = |old, operand| old.wrapping_add(operand);
    "sub" = |old, operand| old.wrapping_sub(operand);
    "and" = |old, operand| old & operand;
    "nand" = |old, operand| !(old & operand);
    "or" = |old, operand| old | operand;
    "xor" = |old, operand| old ^ operand;
    "umin" = |old, operand| old.min(operand);
    "umax" = |old, operand| old.max(operand);
    "min" = |old, operand| old.cast_signed().min(operand.cast_signed()).cast_unsigned();
    "max" = |old, operand| old.cast_signed().max(operand.cast_signed()).cast_unsigned();
}

/// Replaces the 128-bit integer if it is as `expected`, and gives its old value.
#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_atomic_cmpxchg_16(
    object: *mut u8,
    mut expected: u128,
    new: u128,
) -> u128 {
    let (seen, new, order) = (
        (&raw mut expected).cast(),
        (&raw const new).cast(),
        SEQUENTIALLY_CONSISTENT,
    );
    // SAFETY: the object and both locals have 16 bytes.
    unsafe { __atomic_compare_exchange(size_of::<u128>(), object, seen, new, order, order) };
    expected
}
