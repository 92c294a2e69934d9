//! `--clang N`: another release with its own libomptarget, unpacked in the cache.
//!
//! Debian's newer releases need a newer C library, so each gets all the packages that it depends on,
//! and its programs, and those that it links, are pointed at their loader.

use anyhow::{Context, Result};
use devicertl_toolkit::{Clang, Project, Release, apt, cache, output, step};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const LOADER: &str = "ld-linux-x86-64.so.2";
const PROGRAMS: [&str; 9] = [
    "clang",
    "clang-linker-wrapper",
    "clang-nvlink-wrapper",
    "clang-offload-packager",
    "flang",
    "lld",
    "llvm-ar",
    "llvm-objcopy",
    "llvm-offload-binary",
];
/// libomptarget 19 does not know the form of cubin that CUDA 13 writes.
const CUDA_12: [&str; 5] = [
    "cuda-nvcc-tools=12.9",
    "cuda-nvvm-tools=12.9",
    "cuda-cudart-dev_linux-64=12.9",
    "cuda-crt-dev_linux-64=12.9",
    "cuda-cuobjdump=12.9",
];

/// The environment variables under which the other commands use that `release`.
pub fn settings(project: &Project, release: Release) -> Result<Vec<(&'static str, PathBuf)>> {
    if release == Release::default() {
        return Ok(Vec::new());
    }
    apt::provide(&[("patchelf", "patchelf")])?;
    let name = format!(
        "clang-{release}-{}",
        cache::key((PROGRAMS, include_str!("other_clang.rs")))
    );
    let root = cache::root()?.join(&name);
    cache::entry(&name, |draft| {
        step(&format!("downloading clang {release}"), || {
            unpack(release, draft, &root)
        })
    })?;
    let mut settings = vec![(
        "DEVICERTL_CLANG",
        root.join(format!("usr/lib/llvm-{release}/bin/clang")),
    )];
    if release == Release::CLANG_19 {
        settings.push(("DEVICERTL_CUDA", cuda_12()?));
    }
    // The step loads this release's LLVM, and with it its C library.
    if release > Release::default() {
        let built = project.link_step()?;
        let copies = project.products().join(format!("link-step-{release}"));
        let folder = cache::newest(&copies, &cache::key((fs::read(&built)?, &root)), |draft| {
            fs::copy(&built, draft.join("devicertl-link"))?;
            use_loader(&draft.join("devicertl-link"), &root)
        })?;
        settings.push((Project::LINK_STEP_SETTING, folder.join("devicertl-link")));
    }
    Ok(settings)
}

/// Fills `draft`, which is to become `root`.
fn unpack(release: Release, draft: &Path, root: &Path) -> Result<()> {
    let suite = (release > Release::CLANG_19).then_some("sid");
    let mut packages = Clang::packages(release);
    packages.extend(
        release
            .has_served_flang()
            .then(|| format!("flang-{release}")),
    );
    apt::unpack_with_dependencies(&packages, suite, draft)?;
    let (llvm, libraries) = (
        draft.join(format!("usr/lib/llvm-{release}")),
        root.join(LIBRARIES),
    );
    // Older releases of Debian keep the C library apart from the others.
    for entry in fs::read_dir(draft.join("lib/x86_64-linux-gnu"))
        .into_iter()
        .flatten()
    {
        let entry = entry?;
        fs::rename(entry.path(), draft.join(LIBRARIES).join(entry.file_name()))?;
    }
    // LLVM's libraries look for theirs in `../lib`.
    symlink("x86_64-linux-gnu", draft.join("usr/lib/lib"))?;
    // They also load this by name, and the system's would be a second OpenMP runtime.
    let by_name = draft.join(LIBRARIES).join("libomp.so");
    if !by_name.is_symlink() {
        symlink("libomp.so.5", by_name)?;
    }
    for program in PROGRAMS
        .map(|name| llvm.join("bin").join(name))
        .iter()
        .filter(|it| it.exists())
    {
        use_loader(program, root)?;
    }
    output(
        Command::new("patchelf")
            .arg("--remove-rpath")
            .arg(llvm.join("lib/libomptarget.so")),
    )?;
    // flang's runtime is a static library, which needs the newer C library at the link too.
    let linking = format!(
        "\"-Wl,--dynamic-linker={0}/{LOADER},--disable-new-dtags,--allow-shlib-undefined,-rpath,{0},{0}/libc.so.6,{0}/libm.so.6\"",
        libraries.display()
    );
    Ok(fs::write(
        llvm.join("bin/x86_64-pc-linux-gnu.cfg"),
        linking,
    )?)
}

fn use_loader(program: &Path, root: &Path) -> Result<()> {
    let libraries = root.join(LIBRARIES);
    let mut patchelf = Command::new("patchelf");
    patchelf
        .arg("--set-interpreter")
        .arg(libraries.join(LOADER));
    patchelf.args(["--force-rpath", "--set-rpath"]);
    output(
        patchelf
            .arg(format!("{}:$ORIGIN/../lib", libraries.display()))
            .arg(program),
    )
    .map(drop)
}

fn cuda_12() -> Result<PathBuf> {
    let folder = cache::entry(&format!("cuda-12-{}", cache::key(CUDA_12)), |draft| {
        let toolkit = draft.join("toolkit");
        step("downloading CUDA 12's compiler tools", || {
            crate::conda::install(&CUDA_12, &toolkit)
        })?;
        let _ = fs::remove_dir_all(toolkit.join("include"));
        Ok(symlink(
            "targets/x86_64-linux/include",
            toolkit.join("include"),
        )?)
    });
    Ok(folder
        .context("clang 19 needs CUDA 12, which micromamba could not get")?
        .join("toolkit"))
}
