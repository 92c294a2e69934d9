//! The compilers that turn an OpenMP program into a GPU program.

use crate::{Clang, Cuda, apt};
use anyhow::{Result, anyhow};
use std::path::Path;
use std::process::Command;

/// clang 22 and a CUDA toolkit.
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
            apt::install(&Clang::packages())
                .map_err(|error| anyhow!("{}", error.root_cause()).context(problem))?;
        }
        Self::find()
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
