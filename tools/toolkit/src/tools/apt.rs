//! Debian packages. Only the checkout's commands install any; `devicertl` just names them.

use crate::{cache, output, step};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;

/// Where Debian has this processor's libraries, from the root.
pub(crate) fn library_folder() -> String {
    format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH)
}

/// A sentence, after a space, that says how to install `packages`. Empty on a system without apt.
pub fn advice(packages: &[impl AsRef<str>]) -> String {
    let list = Vec::from_iter(packages.iter().map(AsRef::as_ref)).join(" ");
    match which::which("apt-get") {
        Ok(_) => format!(" With apt: sudo apt-get install {list}"),
        Err(_) => String::new(),
    }
}

/// Installs `packages`, as root or through a `sudo` that needs no password.
pub fn install(packages: &[impl AsRef<str>]) -> Result<()> {
    let packages: Vec<_> = packages.iter().map(AsRef::as_ref).collect();
    let list = packages.join(" ");
    ensure!(
        which::which("apt-get").is_ok(),
        "this system has no apt. Install its equivalents of Debian's {list}"
    );
    let _lock = cache::lock(&cache::root()?.join(".apt.lock"))?;
    step(&format!("installing {list}"), || {
        output(as_root().arg("update"))?;
        let install = ["install", "--yes", "--no-install-recommends"];
        output(as_root().args(install).args(&packages)).map(drop)
    })
    .with_context(|| format!("install them with: sudo apt-get install {list}"))
}

/// Installs the package of each `(program, package)` whose program is not on the path.
pub fn provide(programs: &[(&str, &str)]) -> Result<()> {
    let missing = programs
        .iter()
        .filter(|(name, _)| which::which(name).is_err());
    let packages: Vec<_> = missing.map(|&(_, package)| package).collect();
    if packages.is_empty() {
        return Ok(());
    }
    install(&packages)
}

/// Unpacks the files of `package` into `folder` without installing it.
pub(crate) fn unpack(package: &str, folder: &Path) -> Result<()> {
    let downloads = tempfile::tempdir()?;
    let mut download = Command::new("apt-get");
    download.args(["download", package]).current_dir(&downloads);
    if output(&mut download).is_err() {
        // A fresh system has no package lists, and an old one names files that are gone.
        output(as_root().arg("update"))?;
        output(&mut download)?;
    }
    let file = downloads.path().read_dir()?.next();
    let file = file.with_context(|| format!("apt-get did not download {package}"))??;
    extract(&file.path(), folder)
}

/// Unpacks `packages` and all that they depend on into `folder`. They come from this machine's mirror
/// of Debian, and from its own release unless a `suite` is named.
pub fn unpack_with_dependencies(
    packages: &[String],
    suite: Option<&str>,
    folder: &Path,
) -> Result<()> {
    let state = tempfile::tempdir()?;
    let path = |name| state.path().join(name);
    std::fs::create_dir_all(path("lists/partial"))?;
    std::fs::create_dir_all(path("archives/partial"))?;
    std::fs::write(path("status"), "")?;
    let mut options = vec![
        ("State::Lists", path("lists")),
        ("State::status", path("status")),
        ("Cache", path("")),
    ];
    if let Some(suite) = suite {
        let sources = [
            "indextargets",
            "--no-release-info",
            "--format",
            "$(REPO_URI)",
        ];
        let mirrors = output(Command::new("apt-get").args(sources))?;
        let mirror = mirrors
            .lines()
            .find(|it| it.trim_end_matches('/').ends_with("/debian"));
        let mirror = mirror.context("apt has no mirror of Debian")?;
        let keys = "/usr/share/keyrings/debian-archive-keyring.gpg";
        std::fs::write(
            path("sources.list"),
            format!("deb [signed-by={keys}] {mirror} {suite} main"),
        )?;
        options.extend([
            ("Etc::SourceList", path("sources.list")),
            ("Etc::SourceParts", path("none")),
        ]);
    }
    let apt = || {
        let mut apt = Command::new("apt-get");
        apt.args(
            options
                .iter()
                .map(|(name, path)| format!("-oDir::{name}={}", path.display())),
        );
        apt
    };
    output(apt().arg("update"))?;
    output(
        apt()
            .args([
                "install",
                "--download-only",
                "--yes",
                "--no-install-recommends",
            ])
            .args(packages),
    )?;
    let files = path("archives").read_dir()?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension() == Some("deb".as_ref()));
    crate::map_in_parallel(&files, None, |file| extract(file, folder))
        .into_iter()
        .collect()
}

fn extract(package: &Path, folder: &Path) -> Result<()> {
    output(Command::new("dpkg-deb").arg("-x").arg(package).arg(folder)).map(drop)
}

fn as_root() -> Command {
    // SAFETY: `geteuid` has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args((!is_root).then_some("--non-interactive"));
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    command.args(["-o", "DPkg::Lock::Timeout=300"]);
    command
}
