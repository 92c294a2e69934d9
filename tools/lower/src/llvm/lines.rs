//! Source lines.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use super::Function;
use super::ffi::Ref;
use super::value::chain;

impl Function<'_> {
    /// Gives code that was inlined from a library the line of its call in a file under `folder`.
    ///
    /// PTX keeps one line for an instruction, and one in `core` tells the user nothing.
    pub fn attribute_lines_to(self, folder: &Path) {
        for instruction in self.instructions() {
            let innermost = llvm!(LLVMInstructionGetDebugLoc(instruction));
            let mut callers = chain(innermost, |place| llvm!(LLVMDILocationGetInlinedAt(place)));
            if let Some(own) = callers.find(|&place| file_of(place).starts_with(folder)) {
                llvm!(LLVMInstructionSetDebugLoc(instruction, own));
            }
        }
    }
}

fn file_of(place: Ref) -> PathBuf {
    let scope = llvm!(LLVMDILocationGetScope(place));
    let file = llvm!(LLVMDIScopeGetFile(scope));
    if file.is_null() {
        return PathBuf::new();
    }
    let folder = path(|length| llvm!(LLVMDIFileGetDirectory(file, length)));
    folder.join(path(|length| llvm!(LLVMDIFileGetFilename(file, length))))
}

fn path(get: impl FnOnce(&mut u32) -> *const c_char) -> PathBuf {
    let mut length = 0;
    let start = get(&mut length);
    if length == 0 {
        return PathBuf::new();
    }
    // SAFETY: LLVM has just given this start and length.
    let bytes = unsafe { slice::from_raw_parts(start.cast(), length as usize) };
    OsStr::from_bytes(bytes).into()
}
