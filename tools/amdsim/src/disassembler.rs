//! LLVM's disassembler, which knows the encodings so that the simulator need not.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use libloading::os::unix::Library;

use crate::Chip;

/// The releases whose syntax `decode` reads.
const LIBRARIES: [&str; 2] = ["libLLVM.so.22.1", "libLLVM.so.23.1"];
const SET_UP: [&str; 3] = [
    "LLVMInitializeAMDGPUTargetInfo",
    "LLVMInitializeAMDGPUTargetMC",
    "LLVMInitializeAMDGPUDisassembler",
];

type Opaque = *const c_void;
type Create =
    unsafe extern "C" fn(*const c_char, *const c_char, Opaque, c_int, Opaque, Opaque) -> Opaque;
type Print = unsafe extern "C" fn(Opaque, *const u8, u64, u64, *mut c_char, usize) -> usize;
type Dispose = unsafe extern "C" fn(Opaque);

struct Llvm {
    create: Create,
    print: Print,
    dispose: Dispose,
    _library: Library,
}

impl Llvm {
    fn load() -> Result<Self, String> {
        // SAFETY: LLVM's initializers only set up its own state.
        let open = |name: &&str| unsafe { Library::new(name) }.ok();
        let library = LIBRARIES.iter().find_map(open).ok_or_else(|| {
            let name = LIBRARIES[0];
            format!("the simulator decodes with {name}, which the loader does not find")
        })?;
        // SAFETY: each type is that of the function in LLVM's C API, and the set-up has no precondition.
        let bind = || unsafe {
            for name in SET_UP {
                library.get::<unsafe extern "C" fn()>(name.as_bytes())?();
            }
            Ok::<_, libloading::Error>((
                *library.get(b"LLVMCreateDisasmCPU")?,
                *library.get(b"LLVMDisasmInstruction")?,
                *library.get(b"LLVMDisasmDispose")?,
            ))
        };
        let (create, print, dispose) = bind().map_err(|error| error.to_string())?;
        Ok(Self {
            create,
            print,
            dispose,
            _library: library,
        })
    }
}

pub struct Disassembler {
    llvm: &'static Llvm,
    context: Opaque,
}

// SAFETY: a context is tied to no thread, and `&mut self` keeps two from using it at once.
unsafe impl Send for Disassembler {}

impl Disassembler {
    pub fn new(chip: Chip) -> Result<Self, String> {
        static LLVM: OnceLock<Result<Llvm, String>> = OnceLock::new();
        let llvm = LLVM.get_or_init(Llvm::load).as_ref()?;
        let (triple, name) = (
            c"amdgcn-amd-amdhsa",
            CString::new(chip.name()).unwrap_or_default(),
        );
        // SAFETY: both are C strings, and the callbacks may be null.
        let context =
            unsafe { (llvm.create)(triple.as_ptr(), name.as_ptr(), null(), 0, null(), null()) };
        match context.is_null() {
            true => Err(format!("this LLVM cannot disassemble {}", chip.name())),
            false => Ok(Self { llvm, context }),
        }
    }

    /// The text and the size of the instruction that `code` starts with, if it is one.
    pub fn first_of(&mut self, code: &[u8]) -> Option<(String, u64)> {
        let mut text = [0u8; 256];
        let (out, room) = (text.as_mut_ptr().cast(), text.len());
        // SAFETY: the context is live, and each buffer has the size that is passed with it.
        let bytes = unsafe {
            (self.llvm.print)(self.context, code.as_ptr(), code.len() as u64, 0, out, room)
        };
        let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
        (bytes > 0).then(|| (text.trim().to_owned(), bytes as u64))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context is live, and is not used again.
        unsafe { (self.llvm.dispose)(self.context) };
    }
}
