//! Finding the compilers that turn an OpenMP program into a GPU program.

pub mod apt;
pub mod clang;
pub mod cuda;
pub mod ocml;
pub mod release;

use crate::{Clang, Cuda, OLDEST_SM, Release, compute_capability, output};
use anyhow::{Result, anyhow, ensure};
use std::path::Path;
use std::process::Command;

/// clang and a CUDA toolkit.
#[derive(Clone, Debug)]
pub struct Tools {
    /// The compiler and the host runtime.
    pub clang: Clang,
    /// The assembler, the device linker and the math library.
    pub cuda: Cuda,
}

impl Tools {
    /// Finds the tools. It may download into the cache, but changes nothing on the system.
    pub fn find() -> Result<Self> {
        Ok(Self {
            clang: Clang::find()?,
            cuda: Cuda::find()?,
        })
    }

    /// Finds the tools, after installing clang if it is missing and that is permitted.
    pub fn set_up() -> Result<Self> {
        if let Err(problem) = Clang::find()
            && std::env::var_os("DEVICERTL_CLANG").is_none()
        {
            apt::install(&Clang::packages(Release::default()))
                .map_err(|error| anyhow!("{}", error.root_cause()).context(problem))?;
        }
        Self::find()
    }

    /// As [`set_up`](Self::set_up), with flang too.
    pub fn set_up_with_flang() -> Result<Self> {
        let tools = Self::set_up()?;
        if tools.clang.release() == Release::default() && !tools.clang.program("flang").exists() {
            apt::install(&[format!("flang-{}", Release::default())])?;
        }
        tools.clang.check_flang().map(|()| tools)
    }

    /// Installs the runtime of clang's sanitizers, unless it is there.
    pub fn set_up_sanitizers(&self) -> Result<()> {
        let mut probe = self.llvm("clang");
        probe.args(["-fsanitize=address", "-shared-libsan", "-shared", "-xc"]);
        match output(probe.args(["/dev/null", "-o", "/dev/null"])) {
            Ok(_) => Ok(()),
            Err(_) => apt::install(&[format!("libclang-rt-{}-dev", self.clang.release())]),
        }
    }

    /// Fails, before anything is built, if these tools cannot make a program that runs on `archs`.
    pub fn check_archs(&self, archs: &[String]) -> Result<()> {
        const OLDEST_IN_CUDA_13: u32 = 75;
        for (arch, sm) in archs
            .iter()
            .filter_map(|it| Some((it, compute_capability(it)?)))
        {
            // clang crashes on the runtime's instructions for an older GPU.
            ensure!(
                sm >= OLDEST_SM,
                "the runtime needs sm_{OLDEST_SM} or later, and cannot serve {arch}"
            );
            let needs_cuda_12 = match () {
                () if sm < OLDEST_IN_CUDA_13 => arch,
                () if self.clang.release() == Release::CLANG_19 => "clang 19's libomptarget",
                () => continue,
            };
            let version = self.cuda.major_version()?;
            ensure!(
                version <= 12,
                "{needs_cuda_12} needs a CUDA 12 toolkit, but that in {} is CUDA {version}. Set DEVICERTL_CUDA to one.",
                self.cuda.root().display()
            );
        }
        Ok(())
    }

    /// A program of the LLVM release, such as `llvm-ar`.
    pub fn llvm(&self, name: &str) -> Command {
        Command::new(self.clang.program(name))
    }

    /// A program of the CUDA toolkit, such as `cuobjdump`.
    pub fn cuda(&self, name: &str) -> Command {
        Command::new(self.cuda_root().join("bin").join(name))
    }

    /// The CUDA toolkit's folder.
    pub fn cuda_root(&self) -> &Path {
        self.cuda.root()
    }
}
