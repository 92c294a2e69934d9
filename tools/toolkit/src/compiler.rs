//! The recommended compiler flags. Every command, test and benchmark takes them from here.

use crate::{Runtime, Tools, Vendor};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

/// The architecture to compile for when there is no GPU to ask.
pub const DEFAULT_ARCH: &str = "sm_90";

/// Which of clang's two drivers to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// `clang`
    C,
    /// `clang++`
    Cxx,
}

impl Language {
    /// The driver that can link all of `files`.
    pub fn of(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let is_cxx = |file: &Path| {
            let extension = file.extension().and_then(OsStr::to_str);
            matches!(extension, Some("cpp" | "cc" | "cxx" | "c++" | "C"))
        };
        if files.into_iter().any(|file| is_cxx(file.as_ref())) {
            Self::Cxx
        } else {
            Self::C
        }
    }

    /// The arguments that give `file` to this driver. `clang++` alone would take C for C++.
    pub fn input(self, file: &Path) -> Vec<&OsStr> {
        if self == Self::Cxx && file.extension() == Some("c".as_ref()) {
            vec!["-xc".as_ref(), file.as_ref(), "-xnone".as_ref()]
        } else {
            vec![file.as_ref()]
        }
    }

    /// The driver's name.
    pub fn driver(self) -> &'static str {
        match self {
            Self::C => "clang",
            Self::Cxx => "clang++",
        }
    }
}

/// clang, set up to offload with a given runtime.
#[derive(Clone, Debug)]
pub struct Compiler {
    tools: Tools,
    runtimes: Vec<Runtime>,
    archs: Vec<String>,
}

impl Compiler {
    /// A compiler for `archs`. With none, the caller passes `--offload-arch` itself.
    pub fn new(tools: &Tools, runtime: &Runtime, archs: &[impl AsRef<str>]) -> Self {
        Self {
            tools: tools.clone(),
            runtimes: vec![runtime.clone()],
            archs: archs.iter().map(|arch| arch.as_ref().to_owned()).collect(),
        }
    }

    /// Adds the other vendor's runtime, for a program with images for both.
    pub fn and(mut self, runtime: Runtime) -> Self {
        self.runtimes.push(runtime);
        self
    }

    /// clang with [`flags`](Self::flags), for compiling, linking or both.
    pub fn command(&self, language: Language) -> Command {
        let mut command = self.tools.llvm(language.driver());
        command.args(self.flags());
        command
    }

    /// The flags for any step. Those that a step has no use for cause no warning.
    pub fn flags(&self) -> Vec<OsString> {
        let mut flags = vec!["--start-no-unused-arguments".into(), "-fopenmp".into()];
        flags.extend(
            self.archs
                .iter()
                .map(|arch| joined("--offload-arch=", arch)),
        );
        for runtime in &self.runtimes {
            let folder = runtime.folder();
            match runtime.vendor() {
                Vendor::Nvidia => flags.extend([
                    joined("--cuda-path=", self.tools.cuda.view()),
                    joined("--libomptarget-nvptx-bc-path=", folder),
                ]),
                // The runtime supplies what ROCm's device libraries would.
                Vendor::Amd => flags.extend(["-Xarch_amdgcn".into(), "-nogpulib".into()]),
            }
            let linker = joined("-Xoffload-linker-", runtime.vendor().triple());
            flags.extend([linker.clone(), joined("-L", folder)]);
            flags.extend([linker, "-lompdevice".into()]);
        }
        flags.push("-Xlinker".into());
        flags.push(joined("-rpath=", self.tools.clang.libraries()));
        flags.push("--end-no-unused-arguments".into());
        flags
    }
}

fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].into_iter().collect()
}

/// The architectures that the `--offload-arch` options among `arguments` name.
pub fn requested_archs(arguments: &[impl AsRef<OsStr>]) -> Vec<String> {
    let lists = arguments
        .iter()
        .filter_map(|argument| argument.as_ref().to_str()?.strip_prefix("--offload-arch="));
    lists
        .flat_map(|list| list.split(','))
        .map(str::to_owned)
        .collect()
}
