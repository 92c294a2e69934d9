//! A built device runtime: ours, or LLVM's for comparison.

use crate::{Release, Tools, apt, cache, ocml, output, step};
use anyhow::{Result, ensure};
use devicertl_lower::{CLANG_23_FOLDER, Target};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const UPSTREAM_PACKAGE: &str = "libomp-19-dev";
const UPSTREAM_BITCODE: &str = "usr/lib/llvm-19/lib/libomptarget-nvptx-sm_70.bc";
const UPSTREAM_AMD_CHIP: &str = "gfx90a";
const UPSTREAM_ADAPTER: &str = include_str!("../../assets/upstream.ll");
const UPSTREAM_AMD_ADAPTER: &str = include_str!("../../assets/upstream-amd.ll");

/// Whose GPUs a runtime is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Vendor {
    /// `sm_*` architectures.
    #[default]
    Nvidia,
    /// `gfx*` architectures.
    Amd,
}

impl Vendor {
    /// Both vendors.
    pub const ALL: [Self; 2] = [Self::Nvidia, Self::Amd];

    /// The maker of the architecture `arch`.
    pub fn of(arch: &str) -> Self {
        if arch.starts_with("gfx") {
            Self::Amd
        } else {
            Self::Nvidia
        }
    }

    /// The makers of `archs`, or both if there are none. That of `DEVICERTL_ARCH` comes first.
    pub fn all_of(archs: &[String]) -> Vec<Self> {
        let mut vendors = Vec::from(Self::ALL);
        if !archs.is_empty() {
            vendors.retain(|&vendor| archs.iter().any(|arch| Self::of(arch) == vendor));
        }
        let preferred = Self::of(&std::env::var("DEVICERTL_ARCH").unwrap_or_default());
        vendors.sort_by_key(|&vendor| vendor != preferred);
        vendors
    }

    /// The target triple, which also names the runtime's folder.
    pub fn triple(self) -> &'static str {
        self.target().triple()
    }

    /// The device linker that clang runs, for which the link step stands in.
    pub fn linker(self) -> &'static str {
        match self {
            Self::Nvidia => "clang-nvlink-wrapper",
            Self::Amd => "ld.lld",
        }
    }

    /// The same, to the bitcode step.
    pub fn target(self) -> Target {
        match self {
            Self::Nvidia => Target::Nvptx,
            Self::Amd => Target::Amdgcn,
        }
    }
}

/// Which device runtime to link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum RuntimeKind {
    /// This project's
    #[default]
    Devicertl,
    /// LLVM 19's, for comparison
    Upstream,
}

/// A folder with the libraries that clang links into device code.
#[derive(Clone, Debug)]
pub struct Runtime {
    folder: PathBuf,
    vendor: Vendor,
    /// The program that stands in for clang's tools.
    program: PathBuf,
    link_step: Option<PathBuf>,
}

impl Runtime {
    /// The library that the device linker is given.
    pub const ARCHIVE: &str = "libompdevice.a";
    /// The library that clang links into each NVPTX translation unit.
    pub const BITCODE: &str = "libomptarget-nvptx.bc";
    /// The library that the link step takes the runtime from.
    pub const FOR_LINK_STEP: &str = "libdevicertl-link.bc";
    /// The name and the text of the header in the link step's folder, which device code starts with.
    pub const HEADER: (&str, &str) = (
        "__devicertl_device.h",
        include_str!("../../assets/device.h"),
    );

    /// The program that clang runs to link, and for which the step stands in under clang 19.
    pub const WRAPPER: &str = "clang-linker-wrapper";
    /// Among the link step's folders, those with the stand-ins for clang 19's tools and flang's.
    pub(crate) const FOR_CLANG_19: &str = "clang-19";
    pub(crate) const FOR_FLANG: &str = "for-flang";
    /// The front end and the assembler that flang finds in that folder.
    pub const FLANG_TOOLS: [&str; 2] = ["for-flang/flang", "for-flang/ptxas"];

    /// Among the link step's folders, the one in which it goes by the name of that release's packager.
    pub fn packager_folder(release: Release) -> String {
        format!("packager-{release}")
    }

    /// Whether `path` is that of the [header](Self::HEADER), in the cache or in an archive.
    pub(crate) fn is_header(path: &[u8]) -> bool {
        path.ends_with(Self::HEADER.0.as_bytes())
    }

    /// The runtime in `folder`, for plain clang. `program` is one that has the link step.
    pub fn at(folder: &Path, vendor: Vendor, program: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let archive = folder.join(Self::ARCHIVE);
        ensure!(archive.exists(), "{} is missing", archive.display());
        Ok(Self {
            folder,
            vendor,
            program: program.to_owned(),
            link_step: None,
        })
    }

    /// This runtime, with the link step.
    pub fn with_link_step(self) -> Result<Self> {
        let program = &self.program;
        // clang looks for its linker by name, in the folders that it is given.
        let name = format!(
            "linker-{}",
            cache::key((program, Self::HEADER, Self::FLANG_TOOLS, Release::ALL))
        );
        let folder = cache::entry(&name, |folder| Self::install_link_step(program, folder))?;
        Ok(Self {
            link_step: Some(folder),
            ..self
        })
    }

    /// Fills `folder` with what clang and flang are to find there. A relative `program` is from there.
    pub fn install_link_step(program: &Path, folder: &Path) -> Result<()> {
        let [for_clang_19, for_flang] =
            [Self::FOR_CLANG_19, Self::FOR_FLANG].map(|it| folder.join(it));
        fs::create_dir_all(&for_clang_19)?;
        fs::create_dir_all(&for_flang)?;
        fs::write(folder.join(Self::HEADER.0), Self::HEADER.1)?;
        // clang 19 and 20 ask for LLVM's own device runtime by this name.
        fs::write(folder.join("libomptarget.devicertl.a"), "!<arch>\n")?;
        for vendor in Vendor::ALL {
            symlink(program, folder.join(vendor.linker()))?;
        }
        symlink(
            Path::new("..").join(program),
            for_clang_19.join(Self::WRAPPER),
        )?;
        for release in Release::ALL {
            let tools = folder.join(Self::packager_folder(release));
            fs::create_dir_all(&tools)?;
            symlink(
                Path::new("..").join(program),
                tools.join(release.packager()),
            )?;
        }
        for tool in Self::FLANG_TOOLS {
            symlink(Path::new("..").join(program), folder.join(tool))?;
        }
        Ok(())
    }

    /// This runtime, with its libraries in another `folder`.
    pub fn moved_to(&self, folder: PathBuf) -> Self {
        Self {
            folder,
            ..self.clone()
        }
    }

    /// The folder in which the link step goes by the name of the vendor's linker, if there is a step.
    pub fn link_step(&self) -> Option<&Path> {
        self.link_step.as_deref()
    }

    /// LLVM 19's runtime from Debian, adapted to clang 22. It is downloaded once.
    pub fn upstream(tools: &Tools, program: &Path) -> Result<Self> {
        let name = format!(
            "upstream-{}",
            cache::key((UPSTREAM_BITCODE, UPSTREAM_ADAPTER))
        );
        let folder = cache::entry(&name, |folder| {
            step("downloading LLVM's device runtime", || {
                adapt_upstream(tools, folder)
            })
        })?;
        Self::at(&folder, Vendor::Nvidia, program)
    }

    /// The same for gfx90a and gfx942, with ROCm's mathematical library.
    pub fn upstream_for_amd(tools: &Tools, program: &Path) -> Result<Self> {
        let ocml = ocml::set_up()?;
        let name = format!(
            "upstream-amd-{}",
            cache::key((UPSTREAM_ADAPTER, UPSTREAM_AMD_ADAPTER, &ocml))
        );
        let folder = cache::entry(&name, |folder| {
            step("downloading LLVM's device runtime", || {
                adapt_upstream_for_amd(tools, &ocml, folder)
            })
        })?;
        Self::at(&folder, Vendor::Amd, program)
    }

    /// The program that stands in for clang's tools.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The folder of its libraries.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder that is all that a plain clang of that `release` needs in `LIBRARY_PATH`.
    pub fn plain_folder(&self, release: Release) -> Result<PathBuf> {
        match (release, self.vendor) {
            (Release::CLANG_22, _) => Ok(self.folder.clone()),
            (Release::CLANG_23, Vendor::Nvidia) => Ok(self.folder.join(CLANG_23_FOLDER)),
            _ => anyhow::bail!(
                "there is no library for plain clang {release} and this GPU; use `devicertl cc`"
            ),
        }
    }

    /// The paths of the libraries within the folder, in order.
    pub fn files(&self) -> Vec<PathBuf> {
        let names = [Self::ARCHIVE, Self::BITCODE, Self::FOR_LINK_STEP];
        let paths =
            ["", CLANG_23_FOLDER].map(|folder| names.map(|name| Path::new(folder).join(name)));
        let paths = paths.into_iter().flatten();
        paths
            .filter(|path| self.folder.join(path).exists())
            .collect()
    }

    /// Whose GPUs it is for.
    pub fn vendor(&self) -> Vendor {
        self.vendor
    }
}

fn adapt_upstream(tools: &Tools, folder: &Path) -> Result<()> {
    let package = tempfile::tempdir()?;
    apt::unpack(UPSTREAM_PACKAGE, package.path())?;
    let adapter = package.path().join("adapter.ll");
    fs::write(&adapter, UPSTREAM_ADAPTER)?;
    // The first module decides the data layout.
    let modules = [adapter, package.path().join(UPSTREAM_BITCODE)];
    let bitcode = folder.join(Runtime::BITCODE);
    output(
        tools
            .llvm("llvm-link")
            .args(modules)
            .arg("-o")
            .arg(&bitcode),
    )?;
    let archive = folder.join(Runtime::ARCHIVE);
    output(tools.llvm("llvm-ar").arg("rcs").args([archive, bitcode])).map(drop)
}

fn adapt_upstream_for_amd(tools: &Tools, ocml: &Path, folder: &Path) -> Result<()> {
    let package = tempfile::tempdir()?;
    apt::unpack(UPSTREAM_PACKAGE, package.path())?;
    let name = format!("libomptarget-amdgpu-{UPSTREAM_AMD_CHIP}.bc");
    let bitcode = package.path().join(UPSTREAM_BITCODE).with_file_name(name);
    // The libraries for the two chips differ only in the attributes that name them.
    let mut runtime = output(tools.llvm("llvm-dis").arg(bitcode).args(["-o", "-"]))?;
    for key in ["target-cpu", "target-features"] {
        runtime = runtime.replace(&format!("\"{key}\"="), &format!("\"former-{key}\"="));
    }
    let adapter = UPSTREAM_ADAPTER
        .lines()
        .filter(|it| !it.starts_with("target "));
    let adapter = Vec::from_iter(adapter).join("\n")
        + UPSTREAM_AMD_ADAPTER
        + &ocml::settings(UPSTREAM_AMD_CHIP).replace("linkonce_odr", "weak_odr");
    fs::write(package.path().join("runtime.ll"), runtime)?;
    fs::write(package.path().join("adapter.ll"), adapter)?;
    let mut link = tools.llvm("llvm-link");
    link.args(["runtime.ll", "adapter.ll", "-o", "runtime.bc"]);
    output(link.current_dir(&package))?;
    let mut archive = tools.llvm("llvm-ar");
    archive.arg("rcs").arg(folder.join(Runtime::ARCHIVE));
    output(archive.arg(package.path().join("runtime.bc")).arg(ocml)).map(drop)
}
