//! The entry points that take or print text: `error`, the affinity format and `omp_display_env`.

use core::ffi::{c_char, c_void};
use core::slice;

use super::{Gtid, Ident, routines};
use crate::base::abort::abort;
use crate::gpu::{Gpu, Native};
use crate::openmp::affinity;
use crate::openmp::context::Context;
use crate::openmp::loops::Chunking;

/// The longest line that the runtime composes itself.
const LINE_BYTES: usize = 512;

/// The bytes before the NUL. Null gives none.
///
/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn bytes_of<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: a C string can be read up to its NUL. `CStr` would call `strlen`, and so pull in the archive.
    unsafe {
        let length = (0..)
            .take_while(|&index| text.add(index).read_volatile() != 0)
            .count();
        slice::from_raw_parts(text.cast(), length)
    }
}

/// Writes as much of a text as fits into `buffer`, with a NUL, and gives its whole length.
fn fill(buffer: &mut [u8], write: impl FnOnce(&mut dyn FnMut(u8))) -> usize {
    let mut length = 0;
    write(&mut |byte| {
        if let Some(slot) = buffer.get_mut(length) {
            *slot = byte;
        }
        length += 1;
    });
    if let Some(last) = buffer.len().checked_sub(1) {
        buffer[length.min(last)] = 0;
    }
    length
}

/// # Safety
/// `buffer` has `bytes` of room, unless it is null.
unsafe fn room<'a>(buffer: *mut u8, bytes: usize) -> &'a mut [u8] {
    match buffer.is_null() {
        true => &mut [],
        // SAFETY: the buffer is not null, so it has that room.
        false => unsafe { slice::from_raw_parts_mut(buffer, bytes) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_error(ident: Option<&Ident>, severity: i32, message: *const c_char) {
    const WARNING: i32 = 1;
    let message = if message.is_null() {
        c"the error directive was reached".as_ptr()
    } else {
        message
    };
    // SAFETY: a source position is a C string.
    let source = ident.map_or(&[][..], |ident| unsafe { bytes_of(ident.source) });
    let field = |index| {
        source
            .split(|&byte| byte == b';')
            .nth(index)
            .unwrap_or_default()
    };
    let mut position = [0; LINE_BYTES];
    fill(&mut position, |put| {
        field(1)
            .iter()
            .chain(b":")
            .chain(field(3))
            .for_each(|&byte| put(byte))
    });
    let format = match severity {
        WARNING => c"devicertl: %s: warning: %s\n",
        _ => c"devicertl: %s: error: %s\n",
    };
    // SAFETY: both are C strings.
    unsafe { Native::print(format, &[position.as_ptr() as u64, message as u64]) };
    if severity != WARNING {
        Native::trap();
    }
}

fn no_interop() -> ! {
    abort!(
        Native,
        "the interop construct works only on the host, not in a target region"
    )
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_interop_init(
    _: *const Ident,
    _: Gtid,
    _: *mut c_void,
    _: i32,
    _: i32,
    _: i32,
    _: *mut c_void,
    _: i32,
) {
    no_interop()
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_interop_use(
    _: *const Ident,
    _: Gtid,
    _: *mut c_void,
    _: i32,
    _: i32,
    _: *mut c_void,
    _: i32,
) {
    no_interop()
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_interop_destroy(
    _: *const Ident,
    _: Gtid,
    _: *mut c_void,
    _: i32,
    _: i32,
    _: *mut c_void,
    _: i32,
) {
    no_interop()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_set_affinity_format(format: *const c_char) {
    // SAFETY: the program passes a C string.
    affinity::set_format::<Native>(unsafe { bytes_of(format) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_get_affinity_format(buffer: *mut u8, bytes: usize) -> usize {
    // SAFETY: the program passes the buffer's size.
    fill(unsafe { room(buffer, bytes) }, |put| {
        affinity::with_format::<Native>(|format| format.iter().for_each(|&byte| put(byte)));
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_capture_affinity(
    buffer: *mut u8,
    bytes: usize,
    format: *const c_char,
) -> usize {
    // SAFETY: the program passes the buffer's size, and null or a C string.
    let (buffer, format) = unsafe { (room(buffer, bytes), bytes_of(format)) };
    fill(buffer, |put| {
        let mut expand =
            |format: &[u8]| affinity::expand(format, affinity::field::<Native>, &mut *put);
        match format {
            [] => affinity::with_format::<Native>(expand),
            _ => expand(format),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_display_affinity(format: *const c_char) {
    let mut line = [0; LINE_BYTES];
    // SAFETY: the buffer has that size, and is a C string afterwards.
    unsafe {
        if ompc_capture_affinity(line.as_mut_ptr(), LINE_BYTES, format) >= LINE_BYTES {
            abort!(
                Native,
                "omp_display_affinity would print more than %llu bytes",
                LINE_BYTES - 1
            );
        }
        Native::print(c"%s\n", &[line.as_ptr() as u64]);
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_display_env(_is_verbose: i32) {
    let context = Context::current::<Native>();
    let (mut kind, mut chunk) = (0, 0);
    routines::omp_get_schedule(&mut kind, &mut chunk);
    let kind = match context.schedule().0.chunking {
        Chunking::Static => c"STATIC",
        Chunking::Dynamic => c"DYNAMIC",
        Chunking::Guided => c"GUIDED",
        Chunking::Auto => c"AUTO",
    };
    let is_dynamic = if context.is_dynamic() {
        c"TRUE"
    } else {
        c"FALSE"
    };
    let format = c"OPENMP DISPLAY ENVIRONMENT BEGIN
  _OPENMP='202111'
  [device] OMP_CANCELLATION='FALSE'
  [device] OMP_DEFAULT_DEVICE='%lld'
  [device] OMP_DYNAMIC='%s'
  [device] OMP_MAX_ACTIVE_LEVELS='%llu'
  [device] OMP_MAX_TASK_PRIORITY='0'
  [device] OMP_NUM_THREADS='%llu'
  [device] OMP_PROC_BIND='FALSE'
  [device] OMP_SCHEDULE='%s,%llu'
  [device] OMP_THREAD_LIMIT='%llu'
OPENMP DISPLAY ENVIRONMENT END
";
    let arguments = [
        i64::from(routines::omp_get_default_device()) as u64,
        is_dynamic.as_ptr() as u64,
        context.allows_active().into(),
        routines::omp_get_max_threads().into(),
        kind.as_ptr() as u64,
        chunk.into(),
        routines::omp_get_thread_limit().into(),
    ];
    // SAFETY: each argument matches its conversion.
    unsafe { Native::print(format, &arguments) };
}
