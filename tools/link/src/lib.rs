//! The device link step. clang runs it in place of its own device linker, on the front end's IR.
//!
//! It links the objects and runs the passes of `pipeline`: first on the whole program, and then on a
//! unit for each kernel. `emit` turns the units into an image.
//!
//! | Stage | Has | May import |
//! | --- | --- | --- |
//! | `ir` | Typed views of the code, and the state that passes work on | |
//! | `analysis` | What only reads code | `ir` |
//! | `frontend`, `repair`, `lower`, `program`, `unit`, `spmd`, `tune`, `amd` | The passes | `ir`, `analysis` |
//! | `pipeline` | The ordered table of passes | All of those |
//! | `emit` | The cache, `ptxas` and the vendors' linkers | `ir`, `analysis`, `pipeline` |

mod amd;
mod analysis;
mod emit;
mod fault;
mod frontend;
mod imports;
mod inputs;
mod ir;
mod lower;
mod options;
mod pipeline;
mod program;
mod repair;
mod spmd;
mod tune;
mod unit;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use devicertl_llvm::Context;
use devicertl_lower::Toolchain;
use devicertl_toolkit::{Clang, Release, Trailer, Vendor, exit_code};

use inputs::Inputs;
use ir::code::{Code, Program};
use ir::runtime::Runtime;
use options::Options;

const WRAPPER: &str = devicertl_toolkit::Runtime::WRAPPER;

/// The tools that this program stands in for. clang finds it under their names.
enum Tool {
    DeviceLinker,
    Wrapper,
    Packager(Release),
    Flang,
    FlangAssembler,
    /// `ptxas`, in this view of a toolkit.
    Assembler(PathBuf),
}

impl Tool {
    fn invoked() -> Option<Self> {
        let path = PathBuf::from(std::env::args_os().next()?);
        let is_packager = |release: &Release| {
            let folder = devicertl_toolkit::Runtime::packager_folder(*release);
            path.ends_with(Path::new(&folder).join(release.packager()))
        };
        let [flang, assembler] = devicertl_toolkit::Runtime::FLANG_TOOLS;
        if path.ends_with(WRAPPER) {
            Some(Self::Wrapper)
        } else if path.ends_with(flang) {
            Some(Self::Flang)
        } else if path.ends_with(assembler) {
            Some(Self::FlangAssembler)
        } else if path.ends_with("ptxas") {
            // A shell that finds it on the path gives only the name.
            let path = which::which(&path).ok()?;
            Some(Self::Assembler(path.parent()?.join("..")))
        } else if Vendor::ALL.iter().any(|it| path.ends_with(it.linker())) {
            Some(Self::DeviceLinker)
        } else {
            Release::ALL
                .into_iter()
                .find(is_packager)
                .map(Self::Packager)
        }
    }
}

/// Whether clang has started this program in place of one of its tools.
pub fn is_invoked() -> bool {
    Tool::invoked().is_some()
}

/// Does that tool's work, as the process's arguments say.
pub fn main() -> ExitCode {
    let words = std::env::args_os().skip(1);
    let succeeded = |()| ExitCode::SUCCESS;
    let outcome = match Tool::invoked() {
        Some(Tool::Wrapper) => frontend::wrapper::run(words.collect()).map(succeeded),
        Some(Tool::Packager(release)) => load_llvm(release)
            .and_then(|()| frontend::packager::run(release, words.collect()))
            .map(succeeded),
        Some(Tool::Flang) => devicertl_fortran::front_end(words.collect()).map(exit_code),
        Some(Tool::FlangAssembler) => devicertl_fortran::assemble(words.collect()).map(exit_code),
        Some(Tool::Assembler(view)) => emit::kept_ptx::assemble(&view, words.collect()),
        _ => Options::parse(words)
            .and_then(|options| link(&options))
            .map(succeeded),
    };
    match outcome {
        Ok(code) => code,
        Err(error) => {
            eprintln!("devicertl: error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn link(options: &Options) -> Result<()> {
    ensure!(
        options.makes_cubin() || options.release >= Release::CLANG_22,
        "AMD GPUs and -fopenmp-target-jit need clang 22 or later, whose tools can read the step's IR"
    );
    pipeline::check(&options.passes)?;
    if options.passes.lists {
        print!("{}", pipeline::list());
    }
    load_llvm(options.release)?;
    fault::report_crashes();
    devicertl_llvm::set_options(&options.for_llvm());
    let bitcode = options.read_runtime()?;
    let mut inputs = Inputs::read(options)?;
    let mut trailer = Trailer::default();
    let units = {
        let context = Context::new();
        let runtime = Runtime::new(&context, &bitcode)?;
        let module = inputs.link(&runtime, options, &mut trailer)?;
        if options.keeps_ir {
            trailer.keep(module.to_bitcode());
        }
        let runtime = &runtime;
        let program = Program::new(
            Code {
                module,
                runtime,
                options,
            },
            &inputs.foreign,
        );
        fault::working_on("the program as a whole", || pipeline::into_units(program))?
    };
    emit::image(&units, &bitcode, &inputs, options)?;
    let mut image = File::options().append(true).open(&options.output)?;
    Ok(image.write_all(&trailer.into_bytes())?)
}

/// An LLVM that reads the IR of both the runtime and clang. Up to clang 22, the pinned Rust's will do.
fn load_llvm(release: Release) -> Result<()> {
    let name = format!("libLLVM.so.{}.1", release.max(Release::CLANG_22));
    let loaded = devicertl_llvm::load(name.as_ref())
        .or_else(|_| anyhow::Ok(devicertl_llvm::load(&Clang::find()?.shared_library(&name))?));
    match release > Release::CLANG_22 {
        true => loaded.with_context(|| format!("the link step needs {name}")),
        false => (loaded.or_else(|_| Toolchain::find().map(drop)))
            .with_context(|| format!("the link step needs {name} or Rust, and finds neither")),
    }
}
