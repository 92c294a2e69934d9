//! `CUresult`.

use std::ffi::CStr;
use std::fmt::Display;
use std::num::NonZeroU32;

/// Has the ABI of `CUresult`: `Ok(())` is 0.
pub type Status = Result<(), Error>;

/// A `CUresult` other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Error(NonZeroU32);

/// Defines each error that this library returns, with its name and its description.
macro_rules! errors {
    ($($error:ident = $code:literal, $name:literal, $text:literal;)*) => {
        impl Error {
            $(pub const $error: Self = Self(NonZeroU32::new($code).unwrap());)*
        }

        /// The name and the description of `status`.
        pub fn describe(status: Status) -> Option<(&'static CStr, &'static CStr)> {
            match status {
                Ok(()) => Some((c"CUDA_SUCCESS", c"no error")),
                $(Err(Error::$error) => Some(($name, $text)),)*
                Err(_) => None,
            }
        }
    };
}

errors! {
    INVALID_VALUE = 1, c"CUDA_ERROR_INVALID_VALUE", c"invalid argument";
    OUT_OF_MEMORY = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory";
    NOT_INITIALIZED = 3, c"CUDA_ERROR_NOT_INITIALIZED", c"cuInit was not called";
    NO_DEVICE = 100, c"CUDA_ERROR_NO_DEVICE", c"no device is visible";
    INVALID_DEVICE = 101, c"CUDA_ERROR_INVALID_DEVICE", c"no such device";
    INVALID_CONTEXT = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"no such context";
    NO_BINARY_FOR_GPU = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"the image is for another architecture";
    UNSUPPORTED_LIMIT = 215, c"CUDA_ERROR_UNSUPPORTED_LIMIT", c"no such limit";
    PEER_ACCESS_UNSUPPORTED = 217, c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", c"kernels cannot use a peer's memory";
    INVALID_PTX = 218, c"CUDA_ERROR_INVALID_PTX", c"the PTX does not assemble";
    FILE_NOT_FOUND = 301, c"CUDA_ERROR_FILE_NOT_FOUND", c"file not found";
    INVALID_HANDLE = 400, c"CUDA_ERROR_INVALID_HANDLE", c"invalid handle";
    NOT_FOUND = 500, c"CUDA_ERROR_NOT_FOUND", c"symbol not found";
    NOT_READY = 600, c"CUDA_ERROR_NOT_READY", c"the work has not finished";
    ILLEGAL_ADDRESS = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS", c"an illegal memory access was encountered";
    OUT_OF_RESOURCES = 701, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", c"the launch needs too many resources";
    ASSERT = 710, c"CUDA_ERROR_ASSERT", c"device-side assert triggered";
    ILLEGAL_INSTRUCTION = 715, c"CUDA_ERROR_ILLEGAL_INSTRUCTION", c"an illegal instruction was encountered";
    MISALIGNED_ADDRESS = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS", c"misaligned address";
    LAUNCH_FAILED = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"unspecified launch failure";
    NOT_SUPPORTED = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"operation not supported";
}

impl Error {
    /// Prints the cause, which the code alone cannot carry.
    pub fn because(self, cause: impl Display) -> Self {
        eprintln!("ptxsim: {cause}");
        self
    }
}
