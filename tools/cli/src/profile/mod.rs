//! `devicertl profile`: runs a program on the simulator, and says where its kernels' cost is.
//!
//! The simulator counts by function and line. `summary` turns that into figures and findings under
//! the user's own `names`, which are printed as `text` or as JSON.

mod advice;
mod names;
mod sources;
mod summary;
mod text;

use anyhow::{Context, Result, ensure};
use devicertl_toolkit::records::{LoopBodies, Profile};
use devicertl_toolkit::{DeviceKind, Ending, RunOptions};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use summary::Summary;

#[derive(clap::Args)]
#[command(mut_arg("device", |it| it.hide(true)))]
pub struct Options {
    /// Print every kernel and line as JSON; the program's own output then goes to standard error
    #[arg(long)]
    json: bool,
    /// Write the profile to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many of the costliest kernels to describe
    #[arg(long, value_name = "N", default_value = "10")]
    kernels: usize,
    /// How many of each kernel's costliest lines to list, beside those with a finding
    #[arg(long, value_name = "N", default_value = "5")]
    lines: usize,
    #[command(flatten)]
    run: RunOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(mut options: Options) -> Result<Ending> {
    ensure!(
        *options.run.device.get_or_insert(DeviceKind::Sim) == DeviceKind::Sim,
        "the profile comes from the simulator; on a GPU, use NVIDIA's ncu"
    );
    let folder = tempfile::TempDir::with_prefix("devicertl-")?;
    let (device, mut command) =
        crate::prepare(&options.run, &options.command, Some(folder.path()))?;
    // Opened first, so that a bad path does not waste the run.
    let mut output: Box<dyn Write> = match &options.output {
        Some(path) => Box::new(
            std::fs::File::create(path)
                .with_context(|| format!("cannot write {}", path.display()))?,
        ),
        None => {
            if options.json {
                command.stdout(std::io::stderr());
            }
            Box::new(std::io::stdout())
        }
    };
    let ending = device.run(&mut command)?;

    let mut summary = Summary::of(Profile::read(folder.path())?);
    names::name_after_bodies(&mut summary, &LoopBodies::load(folder.path())?);
    let report = match options.json {
        true => serde_json::to_string_pretty(&summary)? + "\n",
        false => text::render(&summary, options.kernels, options.lines)?,
    };
    match output.write_all(report.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the profile")
        }
        _ => Ok(ending),
    }
}
