//! The compiled units that are kept between links, and the key that finds one again.

use std::ffi::{CStr, OsStr};
use std::fs;
use std::hash::Hash;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use devicertl_llvm::{Context, Linkage, Machine, Symbol, Unrolling};
use devicertl_toolkit::cache::{Recent, key};

use super::nvidia;
use crate::inputs::Inputs;
use crate::ir::workspace::Unit;
use crate::options::Options;

// The files of an entry.
/// A cubin or bitcode.
pub const CODE: &str = "code";
/// The PTX or IR of that code.
pub const TEXT: &str = "text";
/// What `--explain` prints.
pub const NOTES: &str = "notes";
/// The IR that `--print-before` and `--print-after` ask for.
pub const PRINTED: &str = "printed";
/// What `ptxas` printed.
pub const MESSAGES: &str = "messages";
/// The variables of the runtime that the unit uses, and leaves to one more unit to define.
pub const STATE: &str = "state";

/// The variables that `ptxas` 13.0 reads.
const PTXAS_ENVIRONMENT: [&str; 2] = ["CAN_FINALIZE_DEBUG", "DUMP_KNOBS_TO_FILE"];

pub struct Cache {
    store: Recent,
    /// The digest of all that is the same for each unit of this link.
    link: String,
}

impl Cache {
    pub fn open(runtime: &[u8], inputs: &Inputs, options: &Options) -> Result<Self> {
        // With opaque objects a unit is not checked for undefined symbols.
        let is_checked = !inputs.foreign.is_opaque;
        Ok(Self {
            store: Recent::open("kernels")?,
            link: key((tools(options)?, runtime, settings(options), is_checked)),
        })
    }

    /// The folder with the files of `unit`, which `compile` fills unless they are there and intact.
    pub fn entry(
        &self,
        unit: &Unit,
        register_limit: Option<u32>,
        compile: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let interface = (&unit.kernel, &unit.exports, &unit.imports);
        let name = key((&self.link, identity(unit)?, interface, register_limit));
        self.store.entry(&name, compile)
    }
}

/// The options that can change a unit's files. Every field is named, so that a new one does not
/// compile until it is put on one side.
fn settings(options: &Options) -> impl Hash {
    let Options {
        arch,
        features,
        release,
        is_jit,
        passes,
        llvm,
        ptxas,
        // These choose the units, the runtime and the tools, which are in the key themselves.
        files: _,
        libraries: _,
        library_folders: _,
        shared_libraries: _,
        cuda: _,
        // These act on the finished units.
        output: _,
        keeps_ir: _,
        explains: _,
        keep_folder: _,
        linker: _,
        stack_allowance: _,
    } = options;
    // A flag such as `--options-file=FILE` stands for what is in the file.
    let flags = ptxas
        .iter()
        .map(AsRef::as_ref)
        .chain(llvm.iter().map(OsStr::new));
    let words = flags.flat_map(|flag| flag.as_bytes().split(|byte| b"=,".contains(byte)));
    let paths = words.map(|word| Path::new(OsStr::from_bytes(word)));
    let files = paths
        .filter(|path| path.is_file())
        .map(|path| fs::read(path).ok());
    (
        arch,
        features,
        release,
        is_jit,
        passes,
        llvm,
        ptxas,
        Vec::from_iter(files),
    )
}

/// The versions of the step and of all that it compiles with.
fn tools(options: &Options) -> Result<impl Hash> {
    let mut files = vec![std::env::current_exe()?, loaded_llvm()?];
    files.extend(crate::ir::libdevice::path(options)?);
    if options.makes_cubin() {
        files.push(nvidia::tool(options, "ptxas")?);
    }
    let versions = files.iter().map(|path| version(path));
    let versions = versions.collect::<Result<Vec<_>>>()?;
    Ok((versions, PTXAS_ENVIRONMENT.map(std::env::var_os)))
}

/// Tells a file from its successors without reading it, since LLVM alone has over 100 MB. Installers
/// can set the time of modification, but not that of the last change of status.
fn version(path: &Path) -> Result<impl Hash + use<>> {
    let file = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn loaded_llvm() -> Result<PathBuf> {
    let address = std::ptr::without_provenance(devicertl_llvm::address_in_library());
    // SAFETY: the struct has only pointers, which may be null.
    let mut found: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: `dladdr` only compares the address, and writes to `found`.
    let is_found = unsafe { libc::dladdr(address, &mut found) } != 0;
    ensure!(
        is_found && !found.dli_fname.is_null(),
        "cannot tell which LLVM is loaded"
    );
    // SAFETY: it is the loader's own C string, and LLVM stays loaded.
    let name = unsafe { CStr::from_ptr(found.dli_fname) };
    Ok(OsStr::from_bytes(name.to_bytes()).into())
}

/// The code of `unit` and the names in it, which profiles and messages show. Left out are the names
/// that the compiler makes up, such as `.str12`, and the number in `helper.3`: they change when other
/// parts of the program do.
fn identity(unit: &Unit) -> Result<impl Hash> {
    let context = Context::new();
    let mut module = context.parse(&unit.bitcode)?;
    let source_name = |symbol: Symbol| {
        let name = symbol.name();
        let parts = name.split('.').filter(|part| part.parse::<u64>().is_err());
        Vec::from_iter(parts).join(".")
    };
    let symbols = module.symbols();
    let named = symbols.filter(|symbol| !symbol.has_linkage(Linkage::Private));
    let names = Vec::from_iter(named.map(source_name));
    module.run("strip-nondebug", &Machine::none(), Unrolling::Off)?;
    Ok((names, module.to_bitcode()))
}
