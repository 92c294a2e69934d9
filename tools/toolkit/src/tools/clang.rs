//! Finding clang, flang and the host side of their offloading runtime.

use crate::{Release, output};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A complete installation of one release.
#[derive(Clone, Debug)]
pub struct Clang {
    release: Release,
    root: PathBuf,
    libraries: PathBuf,
}

/// Debian's packages, each with a file by which to tell that it is there.
fn parts(release: Release) -> Vec<(String, &'static str)> {
    // Before clang 22, `clang-tools` has the tool that packs images.
    let packager = if release < Release::CLANG_22 {
        "bin/llvm-ar"
    } else {
        "bin/llvm-offload-binary"
    };
    let offload = if release == Release::CLANG_19 {
        "libomp-@-dev"
    } else {
        "liboffload-@-dev"
    };
    let parts = [
        ("clang-@", "bin/clang++"),
        ("clang-tools-@", "bin/clang-linker-wrapper"),
        ("lld-@", "bin/ld.lld"),
        ("llvm-@", packager),
        (offload, "libomptarget.so"),
        ("libomp-@-dev", "libomp.so"),
    ];
    parts
        .map(|(name, file)| (name.replace('@', &release.to_string()), file))
        .into()
}

impl Clang {
    /// The Debian packages that make up an installation.
    pub fn packages(release: Release) -> Vec<String> {
        let mut packages = Vec::from_iter(parts(release).into_iter().map(|(package, _)| package));
        packages.dedup();
        packages
    }

    /// The clang that `DEVICERTL_CLANG` names, else the first complete one on the path.
    pub fn find() -> Result<Self> {
        if let Some(name) = std::env::var_os("DEVICERTL_CLANG") {
            let problem = || {
                format!(
                    "DEVICERTL_CLANG is {}, which is not a program",
                    name.display()
                )
            };
            return Self::at(&which::which(&name).with_context(problem)?);
        }
        let names = Release::ALL.map(|release| format!("clang-{release}"));
        let programs = names.iter().map(String::as_str).chain(["clang"]);
        let mut found = programs
            .filter_map(|name| which::which(name).ok())
            .map(|it| Self::at(&it));
        let first = found
            .next()
            .with_context(|| format!("clang is not on the path. {}", advice()))?;
        first.or_else(|problem| found.find_map(Result::ok).ok_or(problem))
    }

    /// The installation that `program` belongs to, which is its clang or its flang.
    pub fn at(program: &Path) -> Result<Self> {
        let resources = resource_folder(program)?;
        let version = resources.file_name().unwrap_or_default().to_string_lossy();
        let release = version
            .parse()
            .map_err(|problem| anyhow::anyhow!("{}: {problem}. {}", program.display(), advice()))?;
        let lib = resources.ancestors().nth(2).unwrap_or(&resources);
        let root = lib.parent().unwrap_or(lib).to_owned();
        // LLVM's own releases keep the runtimes in a folder for each target.
        let per_target = lib.join(format!("{}-unknown-linux-gnu", std::env::consts::ARCH));
        let libraries = if per_target.join("libomptarget.so").exists() {
            per_target
        } else {
            lib.to_owned()
        };
        let is_missing = |file| !root.join(file).exists() && !libraries.join(file).exists();
        let (mut packages, files): (Vec<_>, Vec<_>) = parts(release)
            .into_iter()
            .filter(|&(_, file)| is_missing(file))
            .unzip();
        packages.dedup();
        ensure!(
            files.is_empty(),
            "the clang in {} lacks {}. On Debian: sudo apt-get install {}",
            root.display(),
            files.join(", "),
            packages.join(" ")
        );
        Ok(Self {
            release,
            root,
            libraries,
        })
    }

    /// Its release.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Fails unless it has a flang whose device code the link step understands.
    pub fn check_flang(&self) -> Result<()> {
        let (served, release) = (Release::CLANG_22, self.release);
        ensure!(
            release == served,
            "devicertl serves flang {served}, and not flang {release}. Set DEVICERTL_CLANG to clang {served}."
        );
        ensure!(
            self.program("flang").exists(),
            "there is no flang in {}. On Debian: sudo apt-get install flang-{served}",
            self.root.display()
        );
        Ok(())
    }

    /// The path of a program of this LLVM release, such as `clang++` or `llvm-ar`.
    pub fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    /// The path that a shared library of this LLVM release would have.
    pub fn shared_library(&self, name: &str) -> PathBuf {
        self.root.join("lib").join(name)
    }

    /// The folder of `libomp.so` and `libomptarget.so`.
    pub fn libraries(&self) -> &Path {
        &self.libraries
    }
}

/// `PREFIX/lib/clang/VERSION`. Starting clang takes 20 ms, so the usual places are tried first.
fn resource_folder(program: &Path) -> Result<PathBuf> {
    let real = program.canonicalize()?;
    let usual = |release| {
        let prefix = real.ancestors().nth(2)?;
        let folder = prefix.join(format!("lib/clang/{release}"));
        let versioned = prefix
            .join(format!("bin/clang-{release}"))
            .canonicalize()
            .ok()?;
        (folder.exists() && versioned == real).then_some(folder)
    };
    if let Some(folder) = Release::ALL.into_iter().find_map(usual) {
        return Ok(folder);
    }
    let printed = output(Command::new(program).arg("-print-resource-dir"))
        .with_context(|| format!("{} is not clang. {}", program.display(), advice()))?;
    Ok(printed.trim_end().into())
}

fn advice() -> String {
    format!(
        "On Debian: sudo apt-get install {}. To use one that is not on the path, set DEVICERTL_CLANG.",
        Clang::packages(Release::default()).join(" ")
    )
}
