//! Finding clang, flang and the host side of their offloading runtime.

use crate::{Release, apt};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const OFFLOAD_LIBRARY: &str = "libomptarget.so";

/// A complete installation of one release.
#[derive(Clone, Debug)]
pub struct Clang {
    release: Release,
    programs: PathBuf,
    /// Where its libraries may be, in the order in which to look.
    library_folders: Vec<PathBuf>,
}

/// Debian's packages, each with a file by which to tell that it is there.
fn parts(release: Release) -> Vec<(String, &'static str)> {
    // Before clang 22, `clang-tools` has the tool that packs images.
    let packager = if release < Release::CLANG_22 {
        "llvm-ar"
    } else {
        "llvm-offload-binary"
    };
    let offload = if release == Release::CLANG_19 {
        "libomp-@-dev"
    } else {
        "liboffload-@-dev"
    };
    let parts = [
        ("clang-@", "clang++"),
        ("clang-tools-@", "clang-linker-wrapper"),
        ("lld-@", "ld.lld"),
        ("llvm-@", packager),
        (offload, OFFLOAD_LIBRARY),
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
        // Starting clang takes 20 ms, which each compile is spared if the layout is the usual one.
        if let Some(usual) = Self::laid_out_as_usual(program).filter(|it| it.missing().is_empty()) {
            return Ok(usual);
        }
        let clang = Self::as_described_by(program)?;
        let (mut packages, files): (Vec<_>, Vec<_>) = clang.missing().into_iter().unzip();
        packages.dedup();
        ensure!(
            files.is_empty(),
            "the clang in {} lacks {}. It must be built with lld and the runtimes openmp and offload.{}",
            clang.programs.display(),
            files.join(", "),
            apt::advice(&packages)
        );
        Ok(clang)
    }

    /// That of `PREFIX/bin/clang-N`, if there is a `PREFIX/lib/clang/N`.
    fn laid_out_as_usual(program: &Path) -> Option<Self> {
        let real = program.canonicalize().ok()?;
        let programs = real.parent()?;
        let libraries = programs.with_file_name("lib");
        let release = Release::ALL.into_iter().find(|release| {
            let versioned = programs.join(format!("clang-{release}")).canonicalize();
            libraries.join(format!("clang/{release}")).exists()
                && versioned.is_ok_and(|it| it == real)
        })?;
        Some(Self {
            release,
            programs: programs.to_owned(),
            library_folders: vec![libraries],
        })
    }

    /// Asks `program`, which may be a wrapper, what it is and how it would link an OpenMP program.
    fn as_described_by(program: &Path) -> Result<Self> {
        let printed = Command::new(program)
            .args(["-###", "-fopenmp", "/dev/null"])
            .output();
        let printed = printed.with_context(|| format!("cannot run {}", program.display()))?;
        let text = String::from_utf8_lossy(&printed.stderr);
        let programs = text
            .lines()
            .find_map(|it| it.strip_prefix("InstalledDir: "));
        let (number, programs) = (Release::named_in(&text).zip(programs))
            .with_context(|| format!("{} is not clang. {}", program.display(), advice()))?;
        let release = (number.to_string().parse())
            .map_err(|problem| anyhow::anyhow!("{}: {problem}. {}", program.display(), advice()))?;
        let programs = Path::new(programs).canonicalize()?;
        let prefix = programs.parent().unwrap_or(&programs);
        let searched = text.split(" \"-L").skip(1).map(unquote);
        let folders = searched.chain(["lib64", "lib"].map(|name| prefix.join(name)));
        let mut library_folders = Vec::from_iter(folders.filter_map(|it| it.canonicalize().ok()));
        // The system's folders may have another release's libraries.
        library_folders.sort_by_key(|folder| !folder.starts_with(prefix));
        Ok(Self {
            release,
            programs,
            library_folders,
        })
    }

    /// The [`parts`] that it lacks.
    fn missing(&self) -> Vec<(String, &'static str)> {
        let mut parts = parts(self.release);
        parts.retain(|(_, file)| {
            !self.program(file).exists() && !self.shared_library(file).exists()
        });
        parts
    }

    /// Its release.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Fails unless it has a flang whose device code the link step understands.
    pub fn check_flang(&self) -> Result<()> {
        let release = self.release;
        ensure!(
            release.has_served_flang(),
            "devicertl serves flang 22 and 23, and not flang {release}. Set DEVICERTL_CLANG to clang 22 or 23."
        );
        ensure!(
            self.program("flang").exists(),
            "there is no flang in {}.{}",
            self.programs.display(),
            apt::advice(&[format!("flang-{release}")])
        );
        Ok(())
    }

    /// The path of a program of this LLVM release, such as `clang++` or `llvm-ar`.
    pub fn program(&self, name: &str) -> PathBuf {
        // In a folder that several releases share, the plain name may be another's.
        let versioned = self.programs.join(format!("{name}-{}", self.release));
        let plain = self.programs.join(name);
        match versioned.canonicalize() {
            Ok(real) if !plain.canonicalize().is_ok_and(|it| it == real) => versioned,
            _ => plain,
        }
    }

    /// The path of a shared library of this LLVM release, whether or not it exists.
    pub fn shared_library(&self, name: &str) -> PathBuf {
        self.folder_with(name).join(name)
    }

    /// The folder of `libomp.so` and `libomptarget.so`.
    pub fn libraries(&self) -> &Path {
        self.folder_with(OFFLOAD_LIBRARY)
    }

    fn folder_with(&self, library: &str) -> &Path {
        let mut folders = self.library_folders.iter();
        folders
            .find(|it| it.join(library).exists())
            .unwrap_or(&self.programs)
    }
}

/// The start of `text` up to a closing quote, as `clang -###` prints a word.
fn unquote(text: &str) -> PathBuf {
    let mut letters = text.chars();
    let next = || match letters.next()? {
        '"' => None,
        '\\' => letters.next(),
        letter => Some(letter),
    };
    String::from_iter(std::iter::from_fn(next)).into()
}

fn advice() -> String {
    format!(
        "Load the module of an LLVM from {} to {} with OpenMP offloading, or set DEVICERTL_CLANG to its clang.{}",
        Release::CLANG_19,
        Release::CLANG_23,
        apt::advice(&Clang::packages(Release::default()))
    )
}
