//! Measuring on a device: kernel times from device events.

use crate::figures::{Contender, Grid, Kernel, Size, all, write_json};
use crate::programs::{Builder, program, set_launch, upstream_is_wrong};
use crate::tables::{Table, ratio};
use crate::targets;
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::{output, step};
use serde::Serialize;
use std::path::Path;
use std::process::Command;

/// The folder of the timer's `libcuda.so`.
const TIMER: &str = "timer";
const RUNS: u32 = 11;
/// On the simulator the times mean nothing, so a tiny run is enough to show that all works.
const SIMULATED: (Size, u32) = (Size::new(2, 8), 3);

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Time {
    /// The median over the runs.
    pub milliseconds: f64,
    /// The bytes that the kernel must move, over that time.
    pub gigabytes_per_second: f64,
}

#[derive(Serialize)]
pub struct Times {
    pub device: String,
    /// A device-to-device copy.
    pub copy: Time,
    pub kernels: Grid<Time>,
}

/// Builds every program that [`time`] runs.
pub fn build(builder: &Builder<'_>, kernels: &[Kernel]) -> Result<()> {
    builder.timer(&builder.folder.join(TIMER).join("libcuda.so"))?;
    let needed = |contender: &Contender| kernels.iter().any(|&kernel| contender.has(kernel));
    for contender in all().filter(needed) {
        step(&format!("building {contender}"), || match contender {
            Contender::Cub => builder.cub(),
            Contender::Cuda | Contender::Rust => builder.hand_written(contender).map(drop),
            _ => kernels
                .iter()
                .try_for_each(|&kernel| builder.kernel(contender, kernel).map(drop)),
        })?;
    }
    Ok(())
}

/// Times the programs in `folder`, prints the tables and writes `json`.
///
/// `command` makes a command for a program that finds the driver as `libcuda.so.1`.
pub fn time(
    folder: &Path,
    kernels: &[Kernel],
    json: &Path,
    command: impl Fn(&Path) -> Result<Command>,
) -> Result<()> {
    let run = |program: &Path, kernel: String, (size, runs)| {
        let mut command = command(program)?;
        put_first_on_library_path(&mut command, &folder.join(TIMER))?;
        set_launch(&mut command, kernel, size, runs);
        output(&mut command)
    };
    let cuda = program(folder, Contender::Cuda, Kernel::Dot);
    let probe = run(&cuda, "copy".into(), SIMULATED)?;
    let device = values(&probe, "device: ")
        .next()
        .context("the timer did not load")?
        .to_owned();
    let simulated = device.starts_with("ptxsim");
    let work = if simulated {
        SIMULATED
    } else {
        (Size::GPU, RUNS)
    };

    let copy = Time::parse(&run(&cuda, "copy".into(), work)?)?;
    let mut times = Times {
        device,
        copy,
        kernels: Grid::default(),
    };
    let mut failures = 0;
    for &kernel in kernels {
        let runs_here = |contender: &Contender| {
            contender.has(kernel) && !(simulated && *contender == Contender::Cub)
        };
        for contender in all().filter(runs_here) {
            // Time on a GPU is scarce, so one failure does not cost the other figures.
            let timed = step(&format!("timing {kernel} with {contender}"), || {
                let run = |work| {
                    run(
                        &program(folder, contender, kernel),
                        kernel.to_string(),
                        work,
                    )
                };
                let wrong = upstream_is_wrong(contender, |size| run((size, 1)))?;
                (!wrong).then(|| Time::parse(&run(work)?)).transpose()
            });
            match timed {
                Ok(Some(time)) => times.kernels.insert(kernel, contender, time),
                Ok(None) => {
                    println!("{kernel} with {contender} computes a wrong result, and is not timed.")
                }
                Err(error) => {
                    eprintln!("{error:#}");
                    failures += 1;
                }
            }
        }
    }
    println!("{}", times.table());
    if simulated {
        println!("These times are simulated and say nothing about a GPU.");
    } else {
        println!("{}", targets::table(&targets::of_times(&times.kernels)));
    }
    write_json(json, &times)?;
    ensure!(failures == 0, "{failures} of the programs failed");
    Ok(())
}

fn put_first_on_library_path(command: &mut Command, folder: &Path) -> Result<()> {
    const NAME: &str = "LD_LIBRARY_PATH";
    let given = command
        .get_envs()
        .find(|(name, _)| *name == NAME)
        .and_then(|(_, path)| path.map(Into::into));
    let rest = given
        .or_else(|| std::env::var_os(NAME))
        .filter(|path| !path.is_empty());
    let folders = [folder.to_owned()]
        .into_iter()
        .chain(rest.iter().flat_map(std::env::split_paths));
    command.env(NAME, std::env::join_paths(folders)?);
    Ok(())
}

fn values<'a>(printed: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    printed
        .lines()
        .filter_map(move |line| line.strip_prefix(label))
}

impl Time {
    fn parse(printed: &str) -> Result<Self> {
        let mut times = values(printed, "milliseconds: ")
            .map(str::parse)
            .collect::<Result<Vec<f64>, _>>()?;
        times.sort_by(f64::total_cmp);
        // With two runs the lower one counts, since the first also loads the kernel.
        let milliseconds = *times
            .get(times.len().saturating_sub(1) / 2)
            .context("no kernel ran")?;
        let bytes: f64 = values(printed, "bytes: ")
            .next()
            .context("the result was not checked")?
            .parse()?;
        Ok(Self {
            milliseconds,
            gigabytes_per_second: bytes / milliseconds / 1e6,
        })
    }
}

impl Times {
    fn table(&self) -> String {
        let mut table = Table::new(["Kernel", "Contender", "ms", "GB/s", "Of a copy"]);
        for (kernel, contender, time) in self.kernels.iter() {
            table.row([
                kernel.to_string(),
                contender.to_string(),
                format!("{:.3}", time.milliseconds),
                format!("{:.0}", time.gigabytes_per_second),
                ratio(time.gigabytes_per_second / self.copy.gigabytes_per_second),
            ]);
        }
        let Self { device, copy, .. } = self;
        format!(
            "Median kernel times on {device}, where a copy moves {:.0} GB/s:\n\n{table}",
            copy.gigabytes_per_second
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_the_median_and_needs_a_checked_run() {
        let time =
            Time::parse("milliseconds: 9\nmilliseconds: 1\nmilliseconds: 2\nbytes: 8000000\n")
                .unwrap();
        assert_eq!((time.milliseconds, time.gigabytes_per_second), (2.0, 4.0));
        assert!(Time::parse("bytes: 8\n").is_err());
        assert!(Time::parse("milliseconds: 1\n").is_err());
    }
}
