//! Debian packages. Only the checkout's commands install any; `devicertl` just names them.

use crate::{cache, output, step};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

/// Installs `packages`, as root or through a `sudo` that needs no password.
pub fn install(packages: &[&str]) -> Result<()> {
    let _lock = cache::lock(&cache::root()?.join(".apt.lock"))?;
    let list = packages.join(" ");
    step(&format!("installing {list}"), || {
        output(as_root().arg("update"))?;
        let install = ["install", "--yes", "--no-install-recommends"];
        output(as_root().args(install).args(packages)).map(drop)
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
    output(
        Command::new("dpkg-deb")
            .arg("-x")
            .arg(file.path())
            .arg(folder),
    )
    .map(drop)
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
