//! Times the benchmark's programs, which lie beside this one, on a machine with only a driver.

use anyhow::{Context, Result};
use clap::Parser;
use std::path::PathBuf;

/// Times the benchmark's kernels on the first GPU
#[derive(Parser)]
struct Options {
    /// Where to write the times
    #[arg(default_value = "times.json")]
    json: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // The bundle starts its programs through a loader, which `current_exe` would name instead.
    let program = std::path::absolute(std::env::args_os().next().unwrap_or_default())?;
    let folder = program.parent().context("the program is in no folder")?;
    devicertl_bench::time_packed(folder, &options.json)
}
