//! The ways in which a program is compiled.

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Level {
    O0,
    O2,
    O2Debug,
    O3Lto,
    Reference,
}

/// A level, through the link step or with plain clang and the bitcode library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Build {
    level: Level,
    /// Whether there is no link step.
    pub is_plain: bool,
}

impl Build {
    /// No optimizer. The link step gets full debug information too.
    pub const O0: Self = Self::at(Level::O0);
    /// The usual build. Plain clang links the runtime into each translation unit.
    pub const O2: Self = Self::at(Level::O2);
    /// The same with line tables.
    pub const O2_DEBUG: Self = Self::at(Level::O2Debug);
    /// Plain clang links the runtime once, at the end.
    pub const O3_LTO: Self = Self::at(Level::O3Lto);
    /// The link step's repairs, and none of its optimizations.
    pub const REFERENCE: Self = Self::at(Level::Reference);
    /// Every level, through the link step.
    pub const ALL: [Self; 4] = [Self::O0, Self::O2, Self::O2_DEBUG, Self::O3_LTO];

    const fn at(level: Level) -> Self {
        Self {
            level,
            is_plain: false,
        }
    }

    /// This level, with plain clang.
    pub const fn plain(self) -> Self {
        Self {
            is_plain: true,
            ..self
        }
    }

    /// A small number that no other build has.
    pub fn number(self) -> u64 {
        match self.level {
            Level::Reference => 2 * Self::ALL.len() as u64,
            level => level as u64 + Self::ALL.len() as u64 * u64::from(self.is_plain),
        }
    }

    /// Its name in directives and in the names of tests.
    pub fn name(self) -> String {
        let level = match self.level {
            Level::O0 => "O0",
            Level::O2 => "O2",
            Level::O2Debug => "O2-g",
            Level::O3Lto => "O3-lto",
            Level::Reference => "reference",
        };
        format!("{}{level}", if self.is_plain { "plain-" } else { "" })
    }

    /// Whether the device code stays bitcode until the link.
    pub(crate) fn is_bitcode(self) -> bool {
        !self.is_plain || self.level == Level::O3Lto
    }

    pub(crate) fn flags(self) -> &'static [&'static str] {
        match self.level {
            Level::O0 if self.is_plain => &["-O0"],
            Level::O0 => &["-O0", "-g"],
            Level::O2 => &["-O2"],
            Level::O2Debug => &["-O2", "-g"],
            Level::O3Lto => &["-O3", "-foffload-lto"],
            Level::Reference => &["-O2", "-Xoffload-linker", "--reference"],
        }
    }
}

impl std::str::FromStr for Build {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let build = Self::ALL.into_iter().find(|build| build.name() == name);
        build.with_context(|| format!("{name} is not one of {:?}", Self::ALL.map(Self::name)))
    }
}
