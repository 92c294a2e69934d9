//! Turns a crate of Rust kernels into PTX.

mod agreement;
mod divergence;
pub(crate) mod flow;
mod halves;
mod library;
mod limits;
mod loads;
mod loops;
mod lowering;
mod memory;
mod recursion;
mod stack;
mod tiles;
mod wakeups;
mod warps;

use std::env;
use std::path::{Path, PathBuf};

use devicertl_llvm::{Context, Machine, Module};

use crate::cargo::{DeviceCrate, Purpose};
use crate::error::{Doing, Result};
use crate::output::write_whole;
use crate::{Target, Toolchain};

/// A build of a `no_std` library crate that holds kernels.
///
/// In a `build.rs`, this leaves the PTX where `include_str!(concat!(env!("OUT_DIR"), "/dot.ptx"))`
/// finds it:
///
/// ```no_run
/// fn main() -> devicertl_lower::Result<()> {
///     devicertl_lower::Kernels::new("kernels").write_to_out_dir("dot.ptx")
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Kernels {
    crate_dir: PathBuf,
    arch: String,
    build_dir: Option<PathBuf>,
    features: Vec<String>,
}

/// Rust functions for an OpenMP program, whose target regions are also compiled for the host.
#[derive(Clone, Debug)]
pub struct Library {
    /// LLVM bitcode for NVIDIA GPUs.
    pub device_bitcode: Vec<u8>,
    /// The static library for the host, in the build folder.
    pub host_archive: PathBuf,
}

impl Kernels {
    /// Starts a build of the crate whose `Cargo.toml` is in `crate_dir`.
    pub fn new(crate_dir: impl Into<PathBuf>) -> Self {
        Self {
            crate_dir: crate_dir.into(),
            arch: Target::Nvptx.oldest_chip().to_owned(),
            build_dir: env::var_os("DEVICERTL_BUILD_DIR").map(PathBuf::from),
            features: Vec::new(),
        }
    }

    /// Sets the oldest GPU that the code runs on, which `cfg(target_feature = "sm_80")` and the like
    /// follow. The default is `sm_70`.
    #[must_use]
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.arch = arch.into();
        self
    }

    /// Sets cargo's target folder. The default is `$DEVICERTL_BUILD_DIR`. Without that it is in `OUT_DIR` for
    /// [`write_to_out_dir`](Self::write_to_out_dir), and the crate's `target/device` otherwise.
    #[must_use]
    pub fn build_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.build_dir = Some(folder.into());
        self
    }

    /// Turns on a feature of the crate.
    #[must_use]
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.features.push(name.into());
        self
    }

    /// Builds the crate and returns its PTX.
    pub fn compile(&self) -> Result<String> {
        let (ptx, _) = self.build(&self.own_build_dir(), lowering::to_ptx)?;
        Ok(ptx)
    }

    /// For a build script: writes the PTX to `file_name` in `OUT_DIR`, and has cargo run the script
    /// again when a source of the kernels changes.
    pub fn write_to_out_dir(&self, file_name: &str) -> Result<()> {
        let out_dir =
            PathBuf::from(env::var("OUT_DIR").doing("read OUT_DIR outside a build script")?);
        let (ptx, sources) = self.build(&out_dir.join("device"), lowering::to_ptx)?;
        for source in sources.iter().chain([&self.crate_dir.join("Cargo.toml")]) {
            println!("cargo::rerun-if-changed={}", source.display());
        }
        write_whole(&out_dir.join(file_name), ptx.as_bytes())
    }

    /// Builds the crate's `no_mangle` functions for the GPU and for the host.
    pub fn compile_library(&self) -> Result<Library> {
        let own = self.own_build_dir();
        let (device_bitcode, _) = self.build(&own, library::to_bitcode)?;
        let build_dir = self.build_dir.as_deref().unwrap_or(&own);
        let host_archive = Toolchain::find()?.host_archive(
            &self.crate_dir,
            build_dir,
            &self.features.join(","),
        )?;
        Ok(Library {
            device_bitcode,
            host_archive,
        })
    }

    fn own_build_dir(&self) -> PathBuf {
        self.crate_dir.join("target/device")
    }

    /// What `lower` makes of the crate, and the source files that it was made from.
    fn build<T>(
        &self,
        default_build_dir: &Path,
        lower: fn(Module<'_>, &Machine, &Path) -> Result<T>,
    ) -> Result<(T, Vec<PathBuf>)> {
        let toolchain = Toolchain::find()?;
        let machine = self.machine()?;
        let device_crate = DeviceCrate {
            folder: &self.crate_dir,
            target: Target::Nvptx,
            build_dir: self.build_dir.as_deref().unwrap_or(default_build_dir),
            purpose: Purpose::Kernels { chip: &self.arch },
        };
        // Source lines for profilers and race reports. Fuller debug data turns ptxas's optimiser off.
        let lines = "-Cdebuginfo=line-directives-only";
        let features = self.features.join(",");
        let rlibs = device_crate.compile(&toolchain, &["--features", &features, "--", lines])?;
        let context = Context::new();
        let folder = self.crate_dir.canonicalize().doing("find the crate")?;
        let product = lower(rlibs.link(&context)?, &machine, &folder)?;
        Ok((product, rlibs.sources()))
    }

    fn machine(&self) -> Result<Machine> {
        let features = crate::ptx::version_feature(&self.arch)?;
        Ok(Machine::new(Target::Nvptx.triple(), &self.arch, &features)?)
    }
}
