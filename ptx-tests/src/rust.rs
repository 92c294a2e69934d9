//! The programs whose kernels are written in Rust. cargo builds them, and their PTX suits any GPU.

use anyhow::{Context, Result};
use devicertl_toolkit::{Project, output};
use std::path::{Path, PathBuf};

/// Where their sources are in the checkout. The examples are part of the suite.
pub(crate) const FOLDERS: [&str; 2] = ["examples/rust/src/bin", "ptx-tests/rust/src/bin"];

/// The executable of `source`, which is in one of the [`FOLDERS`].
pub(crate) fn compile(source: &Path) -> Result<PathBuf> {
    let folder = source.with_file_name("");
    let own = FOLDERS.into_iter().find(|own| folder.ends_with(own));
    let root = own.and_then(|own| folder.ancestors().nth(Path::new(own).iter().count()));
    let project = Project::at(root.context("a Rust program must be in the checkout")?);
    let packages = ["--package=rust-examples", "--package=rust-tests"];
    output(project.cargo().args(["build", "--quiet"]).args(packages))?;
    let name = source.file_stem().unwrap_or_default();
    Ok(project.target().join("debug").join(name))
}
