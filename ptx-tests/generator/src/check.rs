//! Finding out which kernels of a generated program fail.

use crate::build::{EXECUTABLE, NO_SYMBOLS, Sources, TIME_LIMIT};
use crate::program::Recipe;
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::records::StatsFile;
use devicertl_toolkit::{Compiler, Device, Simulation, Simulator, Tools};
use ptx_tests::{Finished, run_limited};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const HOST_TIME_LIMIT: Duration = Duration::from_secs(20);
const STATS: &str = "stats.json";
const ARCHS: [u32; 4] = [90, 80, 100, 75];

/// Where a program went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// clang cannot compile it even for the host, so it is left out.
    BeyondClang,
    Build,
    /// It ran to its end with a wrong cell.
    Result,
    /// It faulted, stopped or hung, or the checker reported it.
    Run,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kernels: Vec<usize>,
    pub stage: Stage,
    pub message: String,
}

impl Failure {
    /// The line of the message that says most.
    pub fn cause(&self) -> &str {
        let mut lines = self.message.lines();
        let error = lines
            .clone()
            .find(|line| line.contains("error") && !line.contains("-cc1"));
        let error = error.filter(|_| self.stage == Stage::Build);
        error.or(lines.next()).unwrap_or_default()
    }

    /// Whether `other` looks like the same fault, in a program with other names and numbers.
    pub fn is_like(&self, other: &Self) -> bool {
        let words = |failure: &Self| {
            let words = failure.cause().split(' ');
            let plain = words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()));
            plain.take(5).collect::<String>()
        };
        self.stage == other.stage && words(self) == words(other)
    }
}

/// An implementation of OpenMP.
pub enum Checker<'a> {
    /// A compiler for each architecture, and the simulator under its checker.
    Device {
        tools: &'a Tools,
        compiler: &'a (dyn Fn(&str) -> Result<Compiler> + Sync),
        simulator: Simulator,
    },
    /// GCC on the host, which tells whether a program is valid.
    Gcc,
}

impl Recipe {
    pub fn sm(&self) -> u32 {
        ARCHS[(self.seed % ARCHS.len() as u64) as usize]
    }

    /// Two parts, of which one may be free of what the build's `message` is about. None for a single kernel.
    fn parts(&self, message: &str) -> Vec<Self> {
        if self.kernels.len() == 1 {
            return Vec::new();
        }
        let numbers = message.split("kernel").skip(1).filter_map(|rest| {
            let digits = rest.split(|it: char| !it.is_ascii_digit()).next()?;
            digits.parse().ok()
        });
        let named = numbers.into_iter().find(|it| self.kernels.contains(it));
        let middle = self.kernels[self.kernels.len() / 2];
        let is_first = |kernel: &&usize| named.map_or(**kernel < middle, |it| it == **kernel);
        let parts: [Vec<usize>; 2] = self.kernels.iter().partition(is_first).into();
        Vec::from(parts.map(|kernels| Self {
            kernels,
            ..self.clone()
        }))
    }
}

impl Checker<'_> {
    /// The failures of the program's kernels.
    pub fn failures(&self, recipe: &Recipe) -> Result<Vec<Failure>> {
        let folder = tempfile::tempdir()?;
        let sources = Sources::write(recipe, folder.path())?;
        (sources.write_expected()).context("the program is wrong even without OpenMP")?;
        self.build_and_run(recipe, folder.path())
    }

    /// `folder` has the expected results.
    fn build_and_run(&self, recipe: &Recipe, folder: &Path) -> Result<Vec<Failure>> {
        let sources = Sources::write(recipe, folder)?;
        let Err(error) = self.build(recipe, &sources) else {
            return self.run(recipe, folder);
        };
        let message = format!("{error:#}");
        let stage = match self {
            Self::Device { tools, .. }
                if recipe.kernels.len() == 1 && sources.is_beyond_clang(tools) =>
            {
                Stage::BeyondClang
            }
            _ => Stage::Build,
        };
        // Smaller programs tell which kernels are to blame, and let the others run.
        let mut failures = Vec::new();
        for part in recipe.parts(&message) {
            failures.extend(self.build_and_run(&part, folder)?);
        }
        let is_explained = |it: &Failure| matches!(it.stage, Stage::Build | Stage::BeyondClang);
        if !failures.iter().any(is_explained) {
            failures.push(Failure {
                kernels: recipe.kernels.clone(),
                stage,
                message,
            });
        }
        Ok(failures)
    }

    fn build(&self, recipe: &Recipe, sources: &Sources<'_>) -> Result<()> {
        let Self::Device { compiler, .. } = self else {
            return sources.build_for_host();
        };
        let compiler = compiler(&format!("sm_{}", recipe.sm()))?;
        sources.compile(&compiler)?;
        sources.link(&compiler, &[])
    }

    fn command(&self, recipe: &Recipe, folder: &Path) -> Result<Command> {
        let program = folder.join(EXECUTABLE);
        let Self::Device { simulator, .. } = self else {
            let mut host = Command::new(program);
            host.env_clear().env("OMP_NUM_THREADS", "3");
            host.env("OMP_WAIT_POLICY", "passive");
            return Ok(host);
        };
        let simulation = Simulation {
            check: true,
            seed: recipe.seed,
            sm: recipe.sm(),
            stats: Some(folder.join(STATS)),
            ..Simulation::default()
        };
        let mut command = Device::Simulator(simulator.clone(), simulation).command(program)?;
        command.envs([NO_SYMBOLS]);
        Ok(command)
    }

    /// A kernel that fails ends the process, so it is started again at the next.
    fn run(&self, recipe: &Recipe, folder: &Path) -> Result<Vec<Failure>> {
        // libgomp can hang in a kernel because of what earlier ones left behind.
        let (at_once, limit) = match self {
            Self::Gcc => (1, HOST_TIME_LIMIT),
            Self::Device { .. } => (usize::MAX, TIME_LIMIT),
        };
        let (mut failures, mut rest) = (Vec::new(), &recipe.kernels[..]);
        while !rest.is_empty() {
            let kernels = &rest[..at_once.min(rest.len())];
            let mut command = self.command(recipe, folder)?;
            let finished = run_limited(command.args(kernels.iter().map(usize::to_string)), limit)?;
            let started = finished
                .output
                .lines()
                .filter(|line| is_start_of_kernel(line));
            let started = started.count().clamp(1, kernels.len());
            if !finished.status.is_some_and(|status| status.success()) {
                failures.push(run_failure(kernels[started - 1], &finished));
            } else if let Self::Device { .. } = self {
                let launches = StatsFile::read(&folder.join(STATS))?.len();
                ensure!(
                    launches >= kernels.len(),
                    "some kernels did not run on the device"
                );
            }
            rest = &rest[started..];
        }
        Ok(failures)
    }
}

fn is_start_of_kernel(line: &str) -> bool {
    line.strip_prefix("kernel ")
        .is_some_and(|number| number.parse::<usize>().is_ok())
}

fn run_failure(kernel: usize, finished: &Finished) -> Failure {
    let lines = finished
        .output
        .lines()
        .skip_while(|line| is_start_of_kernel(line));
    let mut message = lines.collect::<Vec<_>>().join("\n");
    if finished.status.is_none() {
        message += "it ran past its time limit";
    }
    Failure {
        kernels: vec![kernel],
        stage: if message.starts_with("wrong: ") {
            Stage::Result
        } else {
            Stage::Run
        },
        message,
    }
}
