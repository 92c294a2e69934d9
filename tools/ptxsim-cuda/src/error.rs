//! `CUresult`, and the ways in which this library tells the user what went wrong.

use std::ffi::CStr;
use std::fmt::Display;
use std::num::NonZeroU32;

/// Has the ABI of `CUresult`: `Ok(())` is 0.
pub type Status = Result<(), Error>;

/// A `CUresult` other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Error(NonZeroU32);

impl Error {
    pub const INVALID_VALUE: Self = Self::new(1);
    pub const OUT_OF_MEMORY: Self = Self::new(2);
    pub const NOT_INITIALIZED: Self = Self::new(3);
    pub const INVALID_DEVICE: Self = Self::new(101);
    pub const INVALID_CONTEXT: Self = Self::new(201);
    pub const NO_BINARY_FOR_GPU: Self = Self::new(209);
    pub const UNSUPPORTED_LIMIT: Self = Self::new(215);
    pub const PEER_ACCESS_UNSUPPORTED: Self = Self::new(217);
    pub const FILE_NOT_FOUND: Self = Self::new(301);
    pub const INVALID_HANDLE: Self = Self::new(400);
    pub const NOT_FOUND: Self = Self::new(500);
    pub const OUT_OF_RESOURCES: Self = Self::new(701);

    const fn new(code: u32) -> Self {
        Self(NonZeroU32::new(code).unwrap())
    }

    /// Prints the cause, which the code alone cannot carry.
    pub fn because(self, cause: impl Display) -> Self {
        eprintln!("ptxsim: {cause}");
        self
    }
}

/// The name and the description of each status that this library returns.
pub fn describe(status: Status) -> Option<(&'static CStr, &'static CStr)> {
    let Err(error) = status else {
        return Some((c"CUDA_SUCCESS", c"no error"));
    };
    Some(match error {
        Error::INVALID_VALUE => (c"CUDA_ERROR_INVALID_VALUE", c"invalid argument"),
        Error::OUT_OF_MEMORY => (c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory"),
        Error::NOT_INITIALIZED => (c"CUDA_ERROR_NOT_INITIALIZED", c"cuInit was not called"),
        Error::INVALID_DEVICE => (c"CUDA_ERROR_INVALID_DEVICE", c"no such device"),
        Error::INVALID_CONTEXT => (c"CUDA_ERROR_INVALID_CONTEXT", c"no such context"),
        Error::NO_BINARY_FOR_GPU => (
            c"CUDA_ERROR_NO_BINARY_FOR_GPU",
            c"the image is for another architecture",
        ),
        Error::UNSUPPORTED_LIMIT => (c"CUDA_ERROR_UNSUPPORTED_LIMIT", c"no such limit"),
        Error::PEER_ACCESS_UNSUPPORTED => (
            c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED",
            c"the device has no peer",
        ),
        Error::FILE_NOT_FOUND => (c"CUDA_ERROR_FILE_NOT_FOUND", c"file not found"),
        Error::INVALID_HANDLE => (c"CUDA_ERROR_INVALID_HANDLE", c"invalid handle"),
        Error::NOT_FOUND => (c"CUDA_ERROR_NOT_FOUND", c"symbol not found"),
        Error::OUT_OF_RESOURCES => (
            c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
            c"the block needs too many resources",
        ),
        _ => return None,
    })
}

/// Writes out what the program has printed through C's buffers, so that it comes first.
pub fn flush_host_output() {
    // SAFETY: a null stream means all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Ends the process with `message` on standard error.
pub fn stop(message: impl Display) -> ! {
    const EXIT_STATUS: i32 = 70;
    flush_host_output();
    eprintln!("{}", message.to_string().trim_end());
    // SAFETY: `_exit` has no precondition. `exit` would run destructors that call back into this
    // library, whose lock is held.
    unsafe { libc::_exit(EXIT_STATUS) }
}
