//! Text and bytes on their way to and from LLVM.

use std::ffi::{CStr, CString, c_char};
use std::slice;

use super::ffi::Ref;

pub(super) fn terminated(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

/// Copies a C string that LLVM keeps. Null stands for the empty one.
pub(super) fn copy(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the callers pass what LLVM has just returned as a C string.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().into_owned()
}

/// Copies and frees a message.
pub(super) fn take_message(message: *mut c_char) -> String {
    let text = copy(message);
    llvm!(LLVMDisposeMessage(message));
    text
}

/// Copies and frees a memory buffer.
pub(super) fn take_buffer(buffer: Ref) -> Vec<u8> {
    let start = llvm!(LLVMGetBufferStart(buffer));
    let length = llvm!(LLVMGetBufferSize(buffer));
    // SAFETY: the buffer owns these bytes until it is freed below.
    let bytes = unsafe { slice::from_raw_parts(start.cast::<u8>(), length) }.to_vec();
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}
