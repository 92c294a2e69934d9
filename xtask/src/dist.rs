//! `cargo xtask dist`

use crate::archive;
use anyhow::{Result, ensure};
use devicertl_toolkit::{Tools, Vendor, output, step};
use std::path::{Path, PathBuf};
use std::process::Command;

const NAME: &str = concat!("devicertl-", env!("CARGO_PKG_VERSION"));

pub fn run() -> Result<()> {
    println!(
        "{}",
        make(Profile::Release, &crate::project().products())?.display()
    );
    Ok(())
}

enum Profile {
    Release,
    /// The command as the tests have built it already.
    Test,
}

/// Writes the archive into `destination`.
fn make(profile: Profile, destination: &Path) -> Result<PathBuf> {
    let (project, tools) = (crate::project(), Tools::set_up()?);
    let (profile, built, compression) = match profile {
        Profile::Release => ("release", "release/devicertl", "6"),
        Profile::Test => ("dev", "debug/devicertl", "0"),
    };
    let build = ["build", "--package", "devicertl-cli", "--profile", profile];
    step("building the command", || {
        output(project.cargo().args(build))
    })?;

    let draft = tempfile::tempdir()?;
    let folder = draft.path().join(NAME);
    let mut export = Command::new(project.target().join(built));
    for vendor in Vendor::ALL {
        export.env(
            "DEVICERTL_RUNTIME",
            project.runtime(vendor)?.folder().with_file_name(""),
        );
        export.env(
            "DEVICERTL_SIMULATOR",
            project.simulator_of(vendor)?.library().with_file_name(""),
        );
    }
    output(export.args(["prefix", "--export"]).arg(&folder))?;
    output(tools.llvm("llvm-strip").arg(folder.join("bin/devicertl")))?;
    let papers = ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "docs"];
    output(
        Command::new("cp")
            .current_dir(project.root())
            .arg("-r")
            .args(papers)
            .arg(&folder),
    )?;

    let path = destination.join(format!("{NAME}-{}-linux.tar.xz", std::env::consts::ARCH));
    archive::pack(&folder, &path, compression)?;
    Ok(path)
}

/// Unpacks the archive elsewhere and has its command run a kernel with no Rust on the path.
pub fn trial() -> Result<()> {
    let place = tempfile::tempdir()?;
    let archive = make(Profile::Test, place.path())?;
    output(
        Command::new("tar")
            .arg("-xf")
            .arg(archive)
            .current_dir(&place),
    )?;
    let mut doctor = Command::new(place.path().join(NAME).join("bin/devicertl"));
    doctor.arg("doctor").env_clear().env("PATH", "/usr/bin");
    doctor.env("DEVICERTL_CACHE", place.path().join("cache"));
    let tools = Tools::set_up()?;
    doctor.env("DEVICERTL_CLANG", tools.clang.program("clang"));
    let report = output(doctor.env("DEVICERTL_CUDA", tools.cuda_root()))?;
    ensure!(
        report.contains(NAME) && report.contains("gave the right sum"),
        "{report}"
    );
    Ok(())
}
