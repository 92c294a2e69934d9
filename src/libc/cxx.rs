//! C++ support: aligned `new`, destructors of local statics, and a stop in place of libstdc++'s
//! exceptions, which device code cannot throw.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::{self, null_mut};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::stop::{__assert_fail, stop, text};
use crate::base::mutex::Mutex;
use crate::gpu::{Gpu, Native};

/// `std::nothrow`, which is only ever passed by reference.
#[unsafe(export_name = "_ZSt7nothrow")]
static NOTHROW: u8 = 0;

/// A block aligned to `alignment` with the heap's own address just before it, or null.
fn allocate_aligned(size: usize, alignment: usize) -> *mut u8 {
    let alignment = alignment.max(size_of::<*mut u8>());
    let start = size
        .checked_add(alignment)
        .map_or(null_mut(), Native::allocate);
    if start.is_null() {
        return start;
    }
    // The heap aligns to a word, so this skips from one word to `alignment` bytes.
    let block = start.wrapping_add(alignment - (start.addr() & (alignment - 1)));
    // SAFETY: that word was skipped, and is part of the allocation.
    unsafe { block.cast::<*mut u8>().sub(1).write(start) };
    block
}

fn new_aligned(size: usize, alignment: usize) -> *mut u8 {
    let block = allocate_aligned(size, alignment);
    if block.is_null() {
        let format = crate::base::abort::abort!(@heap "std::bad_alloc: the heap has no room for %llu bytes", "; raise");
        // SAFETY: the format has a conversion for the argument.
        unsafe { stop(format, &[size as u64]) }
    }
    block
}

// The array, sized and `nothrow` deletes call the plain forms, so that replacing those is enough.

#[unsafe(export_name = "_ZnwmSt11align_val_t")]
extern "C" fn new(size: usize, alignment: usize) -> *mut u8 {
    new_aligned(size, alignment)
}

#[unsafe(export_name = "_ZnamSt11align_val_t")]
extern "C" fn new_array(size: usize, alignment: usize) -> *mut u8 {
    new(size, alignment)
}

#[unsafe(export_name = "_ZnwmSt11align_val_tRKSt9nothrow_t")]
extern "C" fn try_new(size: usize, alignment: usize, _: *const u8) -> *mut u8 {
    allocate_aligned(size, alignment)
}

#[unsafe(export_name = "_ZnamSt11align_val_tRKSt9nothrow_t")]
extern "C" fn try_new_array(size: usize, alignment: usize, nothrow: *const u8) -> *mut u8 {
    try_new(size, alignment, nothrow)
}

/// # Safety
/// `block` is null or came from an aligned `new`.
#[unsafe(export_name = "_ZdlPvSt11align_val_t")]
unsafe extern "C" fn delete(block: *mut u8, _alignment: usize) {
    if !block.is_null() {
        // SAFETY: `allocate_aligned` left the heap's address there.
        unsafe { Native::free(block.cast::<*mut u8>().sub(1).read()) }
    }
}

macro_rules! other_deletes {
    ($($symbol:literal($block:ident, $($parameter:ident: $type:ty),*) with $alignment:ident;)*) => {$(
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn other_delete($block: *mut u8, $($parameter: $type),*) {
                // SAFETY: the block is null or came from an aligned `new`, as for every `delete`.
                unsafe { delete($block, $alignment) }
            }
        };
    )*};
}

other_deletes! {
    "_ZdaPvSt11align_val_t"(block, alignment: usize) with alignment;
    "_ZdlPvmSt11align_val_t"(block, _size: usize, alignment: usize) with alignment;
    "_ZdaPvmSt11align_val_t"(block, _size: usize, alignment: usize) with alignment;
    "_ZdlPvSt11align_val_tRKSt9nothrow_t"(block, alignment: usize, _nothrow: *const u8) with alignment;
    "_ZdaPvSt11align_val_tRKSt9nothrow_t"(block, alignment: usize, _nothrow: *const u8) with alignment;
}

/// Only its address is used.
#[unsafe(no_mangle)]
static __dso_handle: u8 = 0;

type Destructor = unsafe extern "C" fn(*mut c_void);

/// A destructor that is due, on the heap.
struct Registration {
    destructor: Destructor,
    object: *mut c_void,
    earlier: *mut Registration,
}

#[unsafe(no_mangle)]
static __devicertl_latest_registration: AtomicPtr<Registration> = AtomicPtr::new(null_mut());
#[unsafe(no_mangle)]
static __devicertl_registration_lock: Mutex = Mutex::new();

#[unsafe(no_mangle)]
extern "C" fn __cxa_atexit(
    destructor: Destructor,
    object: *mut c_void,
    _image: *const c_void,
) -> c_int {
    // This reference is what makes the linker take that function.
    // SAFETY: it reads a local.
    unsafe { ptr::read_volatile(&(__devicertl_run_destructors as unsafe extern "C" fn())) };

    let registration =
        new_aligned(size_of::<Registration>(), align_of::<Registration>()).cast::<Registration>();
    __devicertl_registration_lock.run::<Native, _>(|| {
        let earlier = __devicertl_latest_registration.swap(registration, Relaxed);
        // SAFETY: it is fresh memory of that size.
        unsafe {
            registration.write(Registration {
                destructor,
                object,
                earlier,
            })
        };
    });
    0
}

#[unsafe(no_mangle)]
extern "C" fn atexit(function: unsafe extern "C" fn()) -> c_int {
    unsafe extern "C" fn call(function: *mut c_void) {
        // SAFETY: `atexit` registered such a function as the object.
        unsafe { core::mem::transmute::<*mut c_void, unsafe extern "C" fn()>(function)() }
    }
    __cxa_atexit(call, function as *mut c_void, ptr::null())
}

/// Runs the registered destructors, the latest first, when the image is unloaded.
///
/// # Safety
/// No other thread is running.
#[unsafe(no_mangle)]
unsafe extern "C" fn __devicertl_run_destructors() {
    // SAFETY: the list holds only what `__cxa_atexit` wrote. A destructor may add to it.
    while let Some(latest) = unsafe { __devicertl_latest_registration.load(Relaxed).as_ref() } {
        __devicertl_latest_registration.store(latest.earlier, Relaxed);
        // SAFETY: the compiler registered this function for this object.
        unsafe { (latest.destructor)(latest.object) };
    }
}

/// # Safety
/// `detail` is a C string.
unsafe fn throw(exception: &CStr, detail: *const c_char) -> ! {
    let format = c"devicertl: device code cannot throw std::%s(%s)\n";
    // SAFETY: the format has a conversion for each argument.
    unsafe { stop(format, &[text(exception.as_ptr()), text(detail)]) }
}

macro_rules! throwers {
    ($($symbol:literal($($detail:ident)?) throws $exception:literal;)*) => {$(
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn thrower($($detail: *const c_char)?) -> ! {
                // SAFETY: libstdc++ passes a C string.
                unsafe { throw($exception, [$($detail,)? c"".as_ptr()][0]) }
            }
        };
    )*};
}

throwers! {
    "_ZSt17__throw_bad_allocv"() throws c"bad_alloc";
    "_ZSt28__throw_bad_array_new_lengthv"() throws c"bad_array_new_length";
    "_ZSt16__throw_bad_castv"() throws c"bad_cast";
    "__cxa_bad_cast"() throws c"bad_cast";
    "__cxa_bad_typeid"() throws c"bad_typeid";
    "__cxa_throw_bad_array_new_length"() throws c"bad_array_new_length";
    "_ZSt25__throw_bad_function_callv"() throws c"bad_function_call";
    "_ZSt19__throw_logic_errorPKc"(detail) throws c"logic_error";
    "_ZSt20__throw_domain_errorPKc"(detail) throws c"domain_error";
    "_ZSt24__throw_invalid_argumentPKc"(detail) throws c"invalid_argument";
    "_ZSt20__throw_length_errorPKc"(detail) throws c"length_error";
    "_ZSt20__throw_out_of_rangePKc"(detail) throws c"out_of_range";
    "_ZSt21__throw_runtime_errorPKc"(detail) throws c"runtime_error";
    "_ZSt19__throw_range_errorPKc"(detail) throws c"range_error";
    "_ZSt22__throw_overflow_errorPKc"(detail) throws c"overflow_error";
    "_ZSt23__throw_underflow_errorPKc"(detail) throws c"underflow_error";
}

/// libstdc++'s formats for this take `%s` and `%zu`. CUDA's `printf` has no `z`, so it becomes `l`.
///
/// # Safety
/// The arguments fit the format.
#[unsafe(export_name = "_ZSt24__throw_out_of_range_fmtPKcz")]
unsafe extern "C" fn throw_out_of_range(format: *const c_char, arguments: ...) -> ! {
    const PREFIX: &[u8] = b"devicertl: device code cannot throw std::out_of_range(";
    const LONGEST: usize = 192;
    // SAFETY: the format is a C string.
    let detail = unsafe { super::text::prefix(format.cast(), LONGEST) };
    let translated = (0..detail.len()).map(|at| match detail[..=at] {
        [.., b'%', b'z'] => b'l',
        _ => detail[at],
    });
    let mut message = [0u8; PREFIX.len() + LONGEST + 3];
    let bytes = PREFIX.iter().copied().chain(translated).chain(*b")\n");
    message
        .iter_mut()
        .zip(bytes)
        .for_each(|(slot, byte)| *slot = byte);
    // SAFETY: the message ends in a zero, and takes at most the format's arguments.
    unsafe { super::stdio::print_list(message.as_ptr().cast(), arguments) };
    Native::trap()
}

/// libstdc++'s own assertions, which newer versions turn on without optimisation.
///
/// # Safety
/// The pointers are C strings.
#[unsafe(export_name = "_ZSt21__glibcxx_assert_failPKciS0_S0_")]
unsafe extern "C" fn library_assertion_failed(
    file: *const c_char,
    line: u32,
    function: *const c_char,
    condition: *const c_char,
) -> ! {
    // SAFETY: libstdc++ passes three C strings.
    unsafe { __assert_fail(condition, file, line, function) }
}

#[unsafe(export_name = "_ZSt9terminatev")]
extern "C" fn terminate() -> ! {
    // SAFETY: the format has no conversion.
    unsafe { stop(c"devicertl: std::terminate called\n", &[]) }
}

/// Fills a pure virtual function's slot in a virtual table for AMD. For NVIDIA the slot is null.
#[unsafe(no_mangle)]
extern "C" fn __cxa_pure_virtual() -> ! {
    // SAFETY: the format has no conversion.
    unsafe {
        stop(
            c"devicertl: a pure or deleted virtual function was called\n",
            &[],
        )
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cxa_deleted_virtual() -> ! {
    __cxa_pure_virtual()
}
