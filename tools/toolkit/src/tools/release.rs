//! The releases of LLVM whose clang is served.

use anyhow::{Result, ensure};
use std::fmt;

/// The major version of a clang whose device code the link step understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(u32);

impl Release {
    /// The oldest. Its linker wrapper runs no device linker, and its libomptarget needs CUDA 12.
    pub const CLANG_19: Self = Self(19);
    /// The one that the runtime's bitcode is written for.
    pub const CLANG_22: Self = Self(22);
    /// The newest.
    pub const CLANG_23: Self = Self(23);
    /// In the order in which they are looked for.
    pub const ALL: [Self; 5] = [
        Self::CLANG_22,
        Self::CLANG_23,
        Self(21),
        Self(20),
        Self::CLANG_19,
    ];

    /// Tells the stand-in for clang 19's linker wrapper where the real one is.
    pub const WRAPPER_OPTION: &str = "--devicertl-wrapper=";

    /// Its number.
    pub fn number(self) -> u32 {
        self.0
    }

    /// Whether the Fortran stage understands its flang.
    pub fn has_served_flang(self) -> bool {
        self >= Self::CLANG_22
    }

    /// The name of its program that puts device code into an object.
    pub fn packager(self) -> &'static str {
        match self < Self::CLANG_22 {
            true => "clang-offload-packager",
            false => "llvm-offload-binary",
        }
    }

    /// The major version in a text such as `Debian flang version 22.1.8`.
    pub fn named_in(text: &str) -> Option<u32> {
        let (_, version) = text.split_once("lang version ")?;
        version.split('.').next()?.parse().ok()
    }
}

impl Default for Release {
    fn default() -> Self {
        Self::CLANG_22
    }
}

impl std::str::FromStr for Release {
    type Err = anyhow::Error;

    fn from_str(number: &str) -> Result<Self> {
        let release = Self(number.parse().unwrap_or(0));
        ensure!(
            Self::ALL.contains(&release),
            "devicertl serves clang {} to {}, and not clang {number}",
            Self::CLANG_19,
            Self::CLANG_23
        );
        Ok(release)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
