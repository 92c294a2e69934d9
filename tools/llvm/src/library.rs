//! Loading LLVM, and what is set for the whole process.

use std::ffi::c_char;
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use crate::text::{copy, terminated};
use crate::{Error, Result};

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Loads LLVM 22 or later for the rest of the process. A second call changes nothing.
pub fn load(path: &Path) -> Result<()> {
    static BACK_ENDS: OnceLock<()> = OnceLock::new();
    // SAFETY: LLVM's initializers only set up its own state.
    let library = unsafe { Library::new(path) }
        .map_err(|cause| Error(format!("cannot load {}: {cause}", path.display())))?;
    LIBRARY.get_or_init(|| library);
    BACK_ENDS.get_or_init(|| {
        llvm!(target::LLVMInitializeNVPTXTargetInfo());
        llvm!(target::LLVMInitializeNVPTXTarget());
        llvm!(target::LLVMInitializeNVPTXTargetMC());
        llvm!(target::LLVMInitializeNVPTXAsmPrinter());
        llvm!(target::LLVMInitializeAMDGPUTargetInfo());
        llvm!(target::LLVMInitializeAMDGPUTarget());
        llvm!(target::LLVMInitializeAMDGPUTargetMC());
        llvm!(target::LLVMInitializeAMDGPUAsmParser());
    });
    Ok(())
}

/// An address in the loaded LLVM's code, by which the system can tell its file.
pub fn address_in_library() -> usize {
    address_of("LLVMContextCreate")
}

pub(crate) fn address_of(name: &str) -> usize {
    let library = LIBRARY.get().expect("`load` comes before any other call");
    // SAFETY: the symbol is only taken for its address.
    let symbol = unsafe { library.get::<usize>(name.as_bytes()) };
    *symbol.unwrap_or_else(|cause| panic!("this LLVM lacks {name}: {cause}"))
}

/// # Safety
/// `F` is the pointer type of the function at `address`.
pub(crate) unsafe fn function_at<F>(address: usize) -> F {
    // SAFETY: the caller's promise, and the library stays loaded.
    unsafe { std::mem::transmute_copy(&address) }
}

/// Sets LLVM's own options, as `-mllvm` does. Call it once, before any other thread uses LLVM.
pub fn set_options(options: &[String]) {
    let words = ["devicertl"].into_iter();
    let words = words.chain(options.iter().map(String::as_str));
    let words: Vec<_> = words.map(terminated).collect();
    let words: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    let (count, overview) = (words.len() as i32, c"".as_ptr());
    llvm!(support::LLVMParseCommandLineOptions(
        count,
        words.as_ptr(),
        overview
    ));
}

/// Has `report` called, on the thread that failed, with the reason for which LLVM gives up.
pub fn on_fatal_error(report: fn(&str) -> !) {
    static REPORT: OnceLock<fn(&str) -> !> = OnceLock::new();
    extern "C" fn handler(reason: *const c_char) {
        if let Some(report) = REPORT.get() {
            report(&copy(reason))
        }
    }
    REPORT.get_or_init(|| report);
    llvm!(error_handling::LLVMInstallFatalErrorHandler(Some(handler)));
}
