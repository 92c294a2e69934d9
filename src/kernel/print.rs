//! Printing and panics.

use core::fmt::{self, Write};
use core::mem::MaybeUninit;
use core::panic::PanicInfo;

use crate::gpu::{Gpu, Native};
use crate::thread;

/// Prints on the host's standard output, by the time the launch has been waited for.
///
/// Up to 255 bytes of one call stay together. Formatting is slow on a GPU and takes many registers.
///
/// ```
/// devicertl::print!("{:.2} ", 1.0 / 3.0);
/// ```
#[macro_export]
macro_rules! print {
    ($($argument:tt)*) => {
        $crate::__private::print(::core::format_args!($($argument)*))
    };
}

/// As [`print!`], with a line break.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(1, 2).run(|| devicertl::println!("thread {} is here", thread::index()));
/// ```
#[macro_export]
macro_rules! println {
    () => {
        $crate::print!("\n")
    };
    ($($argument:tt)*) => {
        $crate::print!("{}\n", ::core::format_args!($($argument)*))
    };
}

/// Defines the crate's panic handler, which prints the place and the thread and ends the kernel.
///
/// It prints the message only if that is a plain literal, and so costs a kernel next to nothing.
/// `panic_handler!(formatted)` prints every message, at the price of [`print!`] in each kernel that
/// can panic. On the host both leave panics to `std`.
///
/// ```
/// devicertl::panic_handler!();
/// ```
#[macro_export]
macro_rules! panic_handler {
    () => {
        $crate::__on_device! {
            #[panic_handler]
            #[inline(always)]
            fn panic(info: &::core::panic::PanicInfo<'_>) -> ! {
                $crate::__private::report_panic(info)
            }
        }
    };
    (formatted) => {
        $crate::__on_device! {
            #[panic_handler]
            fn panic(info: &::core::panic::PanicInfo<'_>) -> ! {
                $crate::__private::report_panic_formatted(info)
            }
        }
    };
}

const LINE_BYTES: usize = 256;

/// Gathers text into the C strings that the driver prints.
struct Line {
    bytes: [MaybeUninit<u8>; LINE_BYTES],
    length: u8,
}

impl Line {
    fn new() -> Self {
        Self {
            bytes: [MaybeUninit::uninit(); LINE_BYTES],
            length: 0,
        }
    }

    /// Adds a byte to a line that is not full. A zero would end the C string, so it becomes a space.
    fn push(&mut self, byte: u8) {
        self.bytes[usize::from(self.length)].write(if byte == 0 { b' ' } else { byte });
        self.length += 1;
    }

    /// Ends the string, and gives it as the argument of `%s`. The next byte starts a new one.
    fn take(&mut self) -> u64 {
        self.bytes[usize::from(self.length)].write(0);
        self.length = 0;
        self.bytes.as_ptr().expose_provenance() as u64
    }

    fn flush(&mut self) {
        // SAFETY: the format has a conversion for the argument.
        unsafe { Native::print(c"%s", &[self.take()]) }
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            if usize::from(self.length) + character.len_utf8() >= LINE_BYTES {
                self.flush();
            }
            character
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| self.push(byte));
        }
        Ok(())
    }
}

#[doc(hidden)]
pub fn print(arguments: fmt::Arguments<'_>) {
    let mut line = Line::new();
    // An error can only come from a value's own `fmt`, and what it wrote so far is still of use.
    _ = line.write_fmt(arguments);
    line.flush();
}

/// This is inlined into `core`'s panic functions, so that what they meant to format is dropped.
#[doc(hidden)]
#[inline(always)]
pub fn report_panic(info: &PanicInfo<'_>) -> ! {
    stop(info.location(), info.message().as_str().unwrap_or_default())
}

#[doc(hidden)]
pub fn report_panic_formatted(info: &PanicInfo<'_>) -> ! {
    let mut message = Line::new();
    _ = write!(message, "{}", info.message());
    stop_with(info.location(), &mut message)
}

type Location<'a> = Option<&'a core::panic::Location<'a>>;

#[cold]
#[inline(never)]
fn stop(location: Location<'_>, text: &str) -> ! {
    let mut message = Line::new();
    text.bytes()
        .take(LINE_BYTES - 1)
        .for_each(|byte| message.push(byte));
    stop_with(location, &mut message)
}

#[inline]
fn stop_with(location: Location<'_>, message: &mut Line) -> ! {
    let (file, line, column) = location.map_or((c"?", 0, 0), |at| {
        (at.file_as_c_str(), at.line(), at.column())
    });
    let file = file.as_ptr().expose_provenance() as u64;
    let separator = if message.length == 0 { c"" } else { c": " };
    let separator = separator.as_ptr().expose_provenance() as u64;
    let block = thread::block_idx().rank_in(thread::grid_dim()) as u64;
    let thread = thread::thread_idx().rank_in(thread::block_dim()) as u64;
    let format = c"devicertl: thread %llu of block %llu panicked at %s:%llu:%llu%s%s\n";
    // SAFETY: the format has a conversion for each argument.
    unsafe {
        Native::print(
            format,
            &[
                thread,
                block,
                file,
                line.into(),
                column.into(),
                separator,
                message.take(),
            ],
        )
    };
    Native::trap()
}
