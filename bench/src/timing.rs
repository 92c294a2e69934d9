//! Measuring on a device: kernel times from device events, and those of whole regions by the wall clock.
//!
//! Several programs start and prepare their data at once, which is most of their time. They then
//! run their kernels in turn, while all the others wait.

use crate::figures::{Contender, Grid, SIZE_NAMES, Size};
use crate::kernels::{Kernel, Kind, is_chosen};
use crate::process::Dialogue;
use crate::programs::{Builder, program, set_work};
use crate::tables;
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::{Device, map_in_parallel, prepend, step};
use serde::{Deserialize, Serialize};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The folder of the timer's `libcuda.so`.
const TIMER: &str = "timer";
const LIST: &str = "programs.json";
/// The time to start, make the data and copy it, or to check the result.
const HOST_LIMIT: Duration = Duration::from_secs(60);

/// How to time the kernels.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Where to write the times, which happens after each one
    #[arg(long, value_name = "FILE", default_value = "times.json")]
    json: PathBuf,
    /// The time limit of one program's runs at one size
    #[arg(long, value_name = "SECONDS", default_value = "4")]
    limit: u64,
    /// No program starts after this time
    #[arg(long, value_name = "SECONDS", default_value = "90")]
    deadline: u64,
    /// How many programs prepare their data at once. Each takes up to 3 GB on the host and the GPU
    #[arg(long, value_name = "N", default_value = "8")]
    at_once: NonZero<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Time {
    /// The median over the runs.
    pub microseconds: f64,
    /// The bytes that the kernel must move, over that time.
    pub gigabytes_per_second: f64,
}

/// One contender's times for one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timed {
    pub device: String,
    pub kind: Kind,
    /// For each size.
    pub times: [Option<Time>; 2],
    /// The microseconds that the host waits for a whole region at the first size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<f64>,
    /// Why a time is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Timed {
    /// Its time over `peer`'s.
    pub fn relative_to(&self, peer: &Self, size: usize) -> Option<f64> {
        Some(self.times[size]?.microseconds / peer.times[size]?.microseconds)
    }
}

/// A program that [`build`] has made.
#[derive(Serialize, Deserialize)]
struct Job {
    kernel: String,
    kind: Kind,
    contender: Contender,
}

/// What each program does.
struct Work {
    sizes: [Size; 2],
    runs: u32,
    /// What the timer reads before each kernel.
    evicted_bytes: u64,
}

impl Work {
    /// libomptarget's own launch. The timer reads several times any GPU's cache, for about 0.2 ms.
    const GPU: Self = Self {
        sizes: [
            Size::ONE,
            Size::new(Size::DEFAULT_TEAMS, Size::MANY.per_thread),
        ],
        runs: 11,
        evicted_bytes: 512 << 20,
    };
    /// Simulated times mean nothing, so a tiny run is enough to show that all works.
    const SIMULATED: Self = Self {
        sizes: [Size::new(Size::TINY.teams, 1), Size::TINY],
        runs: 2,
        evicted_bytes: 4096,
    };
}

/// Builds every program that [`time`] runs.
pub fn build(builder: &Builder<'_>, kernels: &[Kernel], contenders: &[Contender]) -> Result<()> {
    builder.timer(&builder.folder.join(TIMER))?;
    let pairs = Contender::all()
        .filter(|contender| contenders.contains(contender))
        .flat_map(|contender| kernels.iter().map(move |kernel| (contender, kernel)));
    let pairs: Vec<_> = pairs.filter(|&(it, kernel)| kernel.has(it)).collect();
    let jobs = step("building the benchmark", || {
        let jobs = map_in_parallel(&pairs, None, |&(contender, kernel)| {
            let built = builder.build(contender, kernel);
            built.with_context(|| format!("{} with {contender}", kernel.name))?;
            Ok(Job {
                kernel: kernel.name.clone(),
                kind: kernel.kind,
                contender,
            })
        });
        jobs.into_iter().collect::<Result<Vec<_>>>()
    })?;
    let list = builder.folder.join(LIST);
    Ok(std::fs::write(list, serde_json::to_vec(&jobs)?)?)
}

/// Times those programs in `folder` whose `KERNEL/CONTENDER` passes `filters`, and prints the tables.
pub fn time(folder: &Path, device: &Device, filters: &[String], options: &Options) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(options.deadline);
    let simulated = match device {
        Device::Gpu(driver) => driver.gpus[0].name.starts_with("ptxsim"),
        Device::AmdGpu(_) => false,
        Device::Simulator(..) => true,
    };
    let mut jobs: Vec<Job> = serde_json::from_str(&crate::kernels::read(folder.join(LIST))?)?;
    jobs.retain(|job| is_chosen(&format!("{}/{}", job.kernel, job.contender), filters));
    jobs.retain(|job| !(simulated && job.contender == Contender::Cub));
    ensure!(!jobs.is_empty(), "no program has such a name");

    let mut session = Session {
        folder,
        device,
        options,
        work: if simulated {
            Work::SIMULATED
        } else {
            Work::GPU
        },
        grid: Grid::default(),
    };
    for batch in jobs.chunks(options.at_once.get()) {
        if Instant::now() < deadline {
            session.run(batch)?;
        }
    }
    let has_regions = |job: &&Job| {
        matches!(
            job.contender,
            Contender::Cc | Contender::Fortran | Contender::Upstream
        )
    };
    for job in jobs.iter().filter(has_regions) {
        if Instant::now() < deadline {
            session.time_region(job)?;
        }
    }
    for (title, table) in tables::of_times(&session.grid) {
        println!("\n{title}:\n\n{table}");
    }
    if simulated {
        println!("These times are simulated and say nothing about a GPU.");
    }
    let outcomes = jobs
        .iter()
        .map(|job| (job, session.grid.get(&job.kernel, job.contender)));
    let (mut failed, mut left) = (0, 0);
    for (job, timed) in outcomes {
        match timed {
            None => left += 1,
            // That upstream is wrong or very slow is a finding, not a fault.
            Some(_) if job.contender == Contender::Upstream => {}
            Some(timed) => failed += usize::from(timed.problem.is_some()),
        }
    }
    ensure!(
        failed + left == 0,
        "{failed} of the programs failed, and {left} did not start before the deadline"
    );
    Ok(())
}

struct Session<'a> {
    folder: &'a Path,
    device: &'a Device,
    options: &'a Options,
    work: Work,
    grid: Grid<Timed>,
}

impl Session<'_> {
    fn start(&self, job: &Job) -> Result<Dialogue> {
        let program = program(self.folder, job.contender, &job.kernel);
        let timer = self.folder.join(TIMER);
        let mut command = self.device.command(&program)?;
        let Work { sizes, runs, .. } = &self.work;
        set_work(&mut command, &program, job.contender, sizes, *runs);
        command.env("BENCH_EVICT", timer.join("evict"));
        command.env("BENCH_EVICT_BYTES", self.work.evicted_bytes.to_string());
        // The timer goes before the folder in which `device` has put the driver.
        const PATH: &str = "LD_LIBRARY_PATH";
        let given = command.get_envs().find(|(name, _)| *name == PATH);
        let path = match given.and_then(|(_, path)| path) {
            Some(path) => {
                std::env::join_paths([timer].into_iter().chain(std::env::split_paths(path)))?
            }
            None => prepend(PATH, &timer)?,
        };
        command.env(PATH, path);
        Dialogue::start(command)
    }

    /// Runs a program that has given a time once more, by itself and without the timer.
    fn time_region(&mut self, job: &Job) -> Result<()> {
        let timed = self.grid.get(&job.kernel, job.contender).cloned();
        let Some(mut timed) = timed.filter(|it| it.times[0].is_some()) else {
            return Ok(());
        };
        let program = program(self.folder, job.contender, &job.kernel);
        let mut command = self.device.command(&program)?;
        let Work { sizes, runs, .. } = &self.work;
        set_work(&mut command, &program, job.contender, &sizes[..1], *runs);
        let mut dialogue = Dialogue::start(command)?;
        let ran = ["ready", "done", "bytes: "]
            .into_iter()
            .try_for_each(|word| {
                dialogue
                    .read_until(word, HOST_LIMIT)
                    .map(|()| dialogue.answer())
            });
        let lines = dialogue.take_lines();
        let runs = lines
            .iter()
            .filter_map(|it| it.strip_prefix("wall: ")?.parse().ok());
        match ran {
            Ok(()) => timed.region = median(runs.collect()),
            Err(error) => timed.problem = Some(format!("without the timer, {error:#}")),
        }
        self.grid.insert(&job.kernel, job.contender, timed);
        self.grid.write(&self.options.json)
    }

    /// A program that fails drops out, and costs the others nothing.
    fn run(&mut self, batch: &[Job]) -> Result<()> {
        let started = batch.iter().map(|job| Ok((job, self.start(job)?)));
        let mut running = started.collect::<Result<Vec<_>>>()?;
        let limit = Duration::from_secs(self.options.limit);
        for size in 0..SIZE_NAMES.len() {
            self.each(&mut running, size, |program| {
                program.read_until("ready", HOST_LIMIT).map(|()| None)
            })?;
            self.each(&mut running, size, |program| {
                program.answer();
                program.read_until("done", limit).map(|()| None)
            })?;
            running.iter_mut().for_each(|(_, program)| program.answer());
            self.each(&mut running, size, |program| {
                program.read_until("bytes: ", HOST_LIMIT)?;
                Time::parse(&program.take_lines()).map(Some)
            })?;
        }
        Ok(())
    }

    /// Takes each program one `step` further, and reports the time or the failure that this gives.
    fn each(
        &mut self,
        running: &mut Vec<(&Job, Dialogue)>,
        size: usize,
        step: impl Fn(&mut Dialogue) -> Result<Option<Time>>,
    ) -> Result<()> {
        for (job, mut program) in std::mem::take(running) {
            let outcome = step(&mut program).transpose();
            if !matches!(outcome, Some(Err(_))) {
                running.push((job, program));
            }
            if let Some(outcome) = outcome {
                self.report(job, size, outcome)?;
            }
        }
        Ok(())
    }

    fn report(&mut self, job: &Job, size: usize, outcome: Result<Time>) -> Result<()> {
        let earlier = self.grid.get(&job.kernel, job.contender).cloned();
        let mut timed = earlier.unwrap_or_else(|| Timed {
            device: self.device.to_string(),
            kind: job.kind,
            times: [None; 2],
            region: None,
            problem: None,
        });
        let (name, size_name) = (
            format!("{}/{}", job.kernel, job.contender),
            SIZE_NAMES[size],
        );
        match outcome {
            Ok(time) => {
                println!("{name:<32}{size_name:<16}{:>12.1} us", time.microseconds);
                timed.times[size] = Some(time);
            }
            Err(error) => {
                println!("{name:<32}{size_name:<16}{error:#}");
                timed.problem = Some(format!("at {size_name}, {error:#}"));
            }
        }
        self.grid.insert(&job.kernel, job.contender, timed);
        self.grid.write(&self.options.json)
    }
}

impl Time {
    /// Reads what a program printed at one size.
    fn parse(lines: &[String]) -> Result<Self> {
        let (mut runs, mut bytes) = (Vec::new(), None);
        for line in lines {
            if line == "run" {
                runs.push(None);
            } else if let Some(time) = line.strip_prefix("milliseconds: ")
                && let Some(run) = runs.last_mut()
            {
                *run.get_or_insert(0.0) += time.parse::<f64>()? * 1e3;
            } else if let Some(count) = line.strip_prefix("bytes: ") {
                bytes = Some(count.parse::<f64>()?);
            }
        }
        let runs: Option<Vec<f64>> = runs.into_iter().collect();
        let runs = runs.context("a run launched no kernel that the timer saw")?;
        let microseconds = median(runs).context("no kernel ran")?;
        let bytes = bytes.context("the result was not checked")?;
        Ok(Self {
            microseconds,
            gigabytes_per_second: bytes / microseconds.max(1e-3) / 1e3,
        })
    }
}

/// Of two runs the lower one counts, since the first also loads the kernel.
fn median(mut runs: Vec<f64>) -> Option<f64> {
    runs.sort_by(f64::total_cmp);
    runs.get(runs.len().saturating_sub(1) / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_the_median_of_runs_that_were_timed_and_checked() {
        let parse = |text: &str| Time::parse(&Vec::from_iter(text.split(',').map(str::to_owned)));
        let runs = "run,milliseconds: 9,run,milliseconds: 1,run,milliseconds: 1,milliseconds: 1";
        let time = parse(&format!("{runs},bytes: 8000000")).unwrap();
        assert_eq!(
            (time.microseconds, time.gigabytes_per_second),
            (2000.0, 4.0)
        );
        assert!(parse(runs).is_err());
        assert!(parse(&format!("{runs},run,bytes: 8")).is_err());
        assert!(parse("bytes: 8").is_err());
    }
}
