//! `devicertl build`, which compiles a Rust crate for a GPU.

use anyhow::{Context, Result, ensure};
use devicertl_lower::{Kernels, Target};
use devicertl_toolkit::{Clang, Cuda, compute_capability, output, step};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The linker gives an image of this architecture to all others.
pub const ANY_ARCH: &str = "generic";
/// The oldest architecture that CUDA 13 assembles for. It takes the PTX of older ones.
const OLDEST_ASSEMBLED: u32 = 75;

#[derive(clap::Args)]
pub struct Options {
    /// The folder of the crate's Cargo.toml
    #[arg(default_value = ".", value_name = "CRATE")]
    folder: PathBuf,
    /// The oldest GPU that the code must run on [default: sm_70]
    #[arg(long)]
    arch: Option<String>,
    /// Features of the crate to turn on
    #[arg(long, value_delimiter = ',')]
    features: Vec<String>,
    /// Make a static library of the crate's `no_mangle` functions, for target regions to call
    #[arg(long)]
    staticlib: bool,
    /// Where to write the result [default: FOLDER.ptx or libFOLDER.a, in the current folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn build(options: Options) -> Result<()> {
    let folder = options.folder.canonicalize();
    let folder =
        folder.with_context(|| format!("there is no folder {}", options.folder.display()))?;
    let name = folder.file_name().unwrap_or("kernels".as_ref()).display();
    let destination = options.output.unwrap_or_else(|| match options.staticlib {
        true => format!("lib{name}.a").into(),
        false => format!("{name}.ptx").into(),
    });
    let kernels = Kernels::new(&folder);
    let kernels = options.features.into_iter().fold(kernels, Kernels::feature);
    let kernels = options.arch.iter().fold(kernels, Kernels::arch);

    let scratch = tempfile::tempdir()?;
    let product = match options.staticlib {
        true => static_library(&kernels, scratch.path())?,
        false => checked_ptx(&kernels, options.arch.as_deref(), scratch.path())?,
    };
    fs::copy(product, &destination)
        .with_context(|| format!("cannot write {}", destination.display()))?;
    eprintln!("devicertl: wrote {}", destination.display());
    Ok(())
}

/// Only the assembler knows all that it refuses, such as a mistake in inline PTX.
fn checked_ptx(kernels: &Kernels, arch: Option<&str>, scratch: &Path) -> Result<PathBuf> {
    let (ptx, name) = (
        step("compiling the kernels", || Ok(kernels.compile()?))?,
        "kernels.ptx",
    );
    fs::write(scratch.join(name), &ptx)?;
    let sm = arch
        .and_then(compute_capability)
        .unwrap_or_default()
        .max(OLDEST_ASSEMBLED);
    // PTX for `sm_90a` assembles for nothing else.
    let suffix = arch.filter(|arch| arch.ends_with('a')).map_or("", |_| "a");
    let mut ptxas = Command::new(Cuda::find()?.root().join("bin/ptxas"));
    ptxas
        .args([&format!("-arch=sm_{sm}{suffix}"), name])
        .current_dir(scratch);
    let result = step("assembling them", || {
        ptxas.output().context("cannot run ptxas")
    })?;
    let complaints = String::from_utf8_lossy(&result.stderr);
    let explained = complaints
        .lines()
        .map(|complaint| with_instruction(complaint, &ptx));
    ensure!(
        result.status.success(),
        "ptxas refuses the kernels:{}",
        String::from_iter(explained)
    );
    Ok(scratch.join(name))
}

/// One of the assembler's lines, followed by the line of `ptx` that it names, since no file is left.
fn with_instruction(complaint: &str, ptx: &str) -> String {
    let instruction = || {
        let (number, _) = complaint.split_once(", line ")?.1.split_once(';')?;
        ptx.lines()
            .nth(number.parse::<usize>().ok()?.checked_sub(1)?)
    };
    match instruction() {
        Some(instruction) => format!("\n  {complaint}\n    {}", instruction.trim()),
        None => format!("\n  {complaint}"),
    }
}

/// The host's library, with one more member that carries the device code as clang's objects do.
fn static_library(kernels: &Kernels, scratch: &Path) -> Result<PathBuf> {
    let library = step("compiling the crate", || Ok(kernels.compile_library()?))?;
    fs::copy(&library.host_archive, scratch.join("library.a"))?;
    fs::write(scratch.join("device.bc"), &library.device_bitcode)?;
    let image = format!(
        "--image=file=device.bc,triple={},arch={ANY_ARCH},kind=openmp",
        Target::Nvptx.triple()
    );
    let clang = Clang::find()?;
    let run = |tool, arguments: &[&str]| {
        output(
            Command::new(clang.program(tool))
                .args(arguments)
                .current_dir(scratch),
        )
    };
    run("llvm-offload-binary", &[&image, "-o", "images"])?;
    run(
        "clang",
        &[
            "-c",
            "-xc",
            "/dev/null",
            "-Xclang",
            "-fembed-offload-object=images",
            "-o",
            "rust-device.o",
        ],
    )?;
    run("llvm-ar", &["rs", "library.a", "rust-device.o"])?;
    Ok(scratch.join("library.a"))
}
