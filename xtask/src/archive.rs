//! Packing a folder as `.tar.xz`.

use anyhow::Result;
use devicertl_toolkit::{apt, output, step};
use std::path::Path;
use std::process::Command;

/// Writes `folder`, under its own name, to `path`. `level` is a preset of `xz`.
pub fn pack(folder: &Path, path: &Path, level: &str) -> Result<()> {
    apt::provide(&[("xz", "xz-utils")])?;
    std::fs::create_dir_all(path.with_file_name(""))?;
    let draft = path.with_added_extension("part");
    let mut tar = Command::new("tar");
    tar.args([
        "--create",
        "--sort=name",
        "--owner=0",
        "--group=0",
        "--use-compress-program",
    ]);
    // One thread makes one block, in which each program is compressed against the others.
    tar.arg(format!("xz --threads=1 --x86 --lzma2=preset={level}"));
    tar.arg("--file")
        .arg(&draft)
        .arg("--directory")
        .arg(folder.with_file_name(""));
    step("compressing", || {
        output(tar.arg(folder.file_name().unwrap_or_default()))
    })?;
    Ok(std::fs::rename(draft, path)?)
}
