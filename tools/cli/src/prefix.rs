//! Installation folders for build systems: the command, a CMake package and a pkg-config file.

use crate::{cc, libraries};
use anyhow::{Context, Result};
use devicertl_lower::ptx::architectures;
use devicertl_toolkit::{
    Clang, DEFAULT_ARCH, DEPENDENCY_FLAGS, Runtime, Simulator, Tools, UNCACHEABLE_FLAGS, Vendor,
    cache, front_end_flags, link_step_flags, ptx_version_flags, runtime_flags,
};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

const COMMAND: &str = "bin/devicertl";
const TEMPLATES: [(&str, &str); 3] = [
    (
        "lib/cmake/devicertl/devicertlConfig.cmake",
        include_str!("../assets/devicertlConfig.cmake"),
    ),
    (
        "lib/cmake/devicertl/devicertlConfigVersion.cmake",
        include_str!("../assets/devicertlConfigVersion.cmake"),
    ),
    (
        "lib/pkgconfig/devicertl.pc",
        include_str!("../assets/devicertl.pc"),
    ),
];

/// A folder in the cache that refers to this command and to this machine's tools.
pub fn local() -> Result<PathBuf> {
    let tools = Tools::find()?;
    let runtime = libraries::runtime(Vendor::Nvidia)?;
    let step = runtime
        .link_step()
        .context("the runtime has no link step")?;
    let cuda = tools.cuda.view(runtime.program())?;
    let folders = (runtime.folder(), step, Some(&*cuda));
    let files = build_files(folders, &cc::default_archs()?.join(","), &tools.clang);
    let command = std::env::current_exe()?;
    cache::entry(
        &format!("prefix-{}", cache::key((&files, &command))),
        |folder| {
            std::os::unix::fs::symlink(&command, place(folder, COMMAND)?)?;
            write(folder, &files)
        },
    )
}

/// Fills `folder` with copies of everything, so that it works elsewhere and without Rust.
pub fn export(folder: &Path) -> Result<()> {
    let copy = |from: &Path, to: &str| {
        let copied = fs::copy(from, place(folder, to)?);
        copied.with_context(|| format!("cannot copy {} into {}", from.display(), folder.display()))
    };
    copy(&std::env::current_exe()?, COMMAND)?;
    let shipped = libraries::SHIPPED;
    for vendor in Vendor::ALL {
        let runtime: Runtime = libraries::runtime(vendor)?;
        for name in runtime.files() {
            copy(
                &runtime.folder().join(&name),
                &format!("{shipped}/{}/{}", vendor.triple(), name.display()),
            )?;
        }
        let name = Simulator::file_name(vendor);
        let simulator = format!("{shipped}/{}/{name}", libraries::SIMULATOR);
        copy(&libraries::simulator(vendor)?.library(), &simulator)?;
    }

    let step = folder.join(shipped).join("linker");
    let _ = fs::remove_dir_all(&step);
    Runtime::install_link_step(&Path::new("../../..").join(COMMAND), &step)?;

    // clang replaces <CFGDIR> with the folder of the configuration file.
    let shipped = Path::new("<CFGDIR>/../..").join(shipped);
    let (runtime, step) = (
        shipped.join(Vendor::Nvidia.triple()),
        shipped.join("linker"),
    );
    write(
        folder,
        &build_files((&runtime, &step, None), DEFAULT_ARCH, &Clang::find()?),
    )
}

/// The folders are those of the runtime, the link step and CUDA.
fn build_files(
    (runtime, step, cuda): (&Path, &Path, Option<&Path>),
    arch: &str,
    clang: &Clang,
) -> Vec<(&'static str, String)> {
    let fill = |template: &str| {
        let text = template
            .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
            .replace("@UNCACHEABLE@", &UNCACHEABLE_FLAGS.join(" "))
            .replace("@ARCH@", arch);
        text.replace("@LLVM_LIBDIR@", &clang.libraries().to_string_lossy())
    };
    let mut files = Vec::from(TEMPLATES.map(|(name, template)| (name, fill(template))));
    // pkg-config drops repeated words and moves `-L`, so the flags are in a file that clang reads.
    let mut flags = runtime_flags(Vendor::Nvidia, runtime, cuda);
    flags.extend(front_end_flags(clang.release(), step));
    flags.extend(DEPENDENCY_FLAGS.map(OsString::from));
    // The architecture is a variable of the pkg-config file.
    flags.push("--start-no-unused-arguments".into());
    flags.extend(ptx_version_flags(&Vec::from_iter(
        architectures().map(String::from),
    )));
    flags.push("--end-no-unused-arguments".into());
    files.push(("lib/pkgconfig/devicertl.cfg", configuration(&flags)));
    flags.extend(link_step_flags(clang, Vendor::Nvidia, step));
    files.push(("lib/pkgconfig/devicertl-link.cfg", configuration(&flags)));
    files
}

fn configuration(flags: &[OsString]) -> String {
    let escape = |flag: &OsString| {
        flag.to_string_lossy()
            .replace('\\', r"\\")
            .replace('"', "\\\"")
    };
    flags
        .iter()
        .map(|flag| format!("\"{}\"\n", escape(flag)))
        .collect()
}

fn write(folder: &Path, files: &[(&str, String)]) -> Result<()> {
    files
        .iter()
        .try_for_each(|(name, text)| Ok(fs::write(place(folder, name)?, text)?))
}

/// The path of `name` in `folder`, with the folders above it made.
fn place(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    Ok(path)
}
