//! Finding out which kernels of a generated program fail.

use crate::build::{Build, EXECUTABLE, NO_SYMBOLS, Sources, TIME_LIMIT};
use crate::failure::{Failure, Stage};
use crate::program::Recipe;
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::records::StatsFile;
use devicertl_toolkit::{Compiler, Device, Simulation, Simulator, Tools, Vendor};
use ptx_tests::{Finished, run_limited};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const HOST_TIME_LIMIT: Duration = Duration::from_secs(20);
const STATS: &str = "stats.json";
const ARCHS: [u32; 4] = [90, 80, 100, 75];

/// An implementation of OpenMP.
pub enum Checker<'a> {
    /// A compiler for each architecture, and the simulator under its checker.
    Device {
        tools: &'a Tools,
        compiler: &'a (dyn Fn(&str) -> Result<Compiler> + Sync),
        simulator: Simulator,
        builds: &'a [Build],
    },
    /// GCC on the host, which tells whether a program is valid.
    Gcc,
}

impl Recipe {
    pub fn sm(&self) -> u32 {
        ARCHS[(self.seed % ARCHS.len() as u64) as usize]
    }

    fn chip(&self) -> &'static str {
        Simulator::AMD_CHIPS[self.seed as usize % Simulator::AMD_CHIPS.len()]
    }

    /// The architecture that the seed chooses among its vendor's.
    pub fn arch(&self) -> String {
        match self.vendor {
            Vendor::Nvidia => format!("sm_{}", self.sm()),
            Vendor::Amd => self.chip().into(),
        }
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
        let failures = self.build_and_run(recipe, self.builds(), folder.path())?;
        Ok(Failure::merge(failures))
    }

    /// The builds that must all give the expected results.
    pub fn builds(&self) -> &[Build] {
        match self {
            Self::Device { builds, .. } => builds,
            Self::Gcc => &[Build::Normal],
        }
    }

    /// `folder` has the expected results.
    fn build_and_run(
        &self,
        recipe: &Recipe,
        builds: &[Build],
        folder: &Path,
    ) -> Result<Vec<Failure>> {
        let sources = Sources::write(recipe, folder)?;
        let unbuilt = |stage, builds: &[Build], error: anyhow::Error| Failure {
            kernels: recipe.kernels.clone(),
            stage,
            message: format!("{error:#}"),
            builds: builds.to_vec(),
        };
        let Self::Device {
            tools, compiler, ..
        } = self
        else {
            return match sources.build_for_host() {
                Ok(()) => self.run(recipe, Build::Normal, folder),
                Err(error) => {
                    self.narrow_down(recipe, unbuilt(Stage::Build, builds, error), folder)
                }
            };
        };
        let compiler = compiler(&recipe.arch())?;
        if let Err(error) = sources.compile(&compiler) {
            let is_left_out = recipe.kernels.len() == 1 && sources.is_beyond_clang(tools);
            let stage = if is_left_out {
                Stage::BeyondClang
            } else {
                Stage::Build
            };
            return self.narrow_down(recipe, unbuilt(stage, builds, error), folder);
        }
        let (mut failures, mut failed_links) = (Vec::new(), Vec::new());
        for &build in builds {
            match sources.link(&compiler, build) {
                Ok(()) => failures.extend(self.run(recipe, build, folder)?),
                Err(error) => failed_links.push(unbuilt(Stage::Build, &[build], error)),
            }
        }
        // Last, since it replaces the objects.
        for failure in failed_links {
            failures.extend(self.narrow_down(recipe, failure, folder)?);
        }
        Ok(failures)
    }

    /// Builds smaller programs, which tell what kernels are to blame for `whole` and let the others run.
    fn narrow_down(&self, recipe: &Recipe, whole: Failure, folder: &Path) -> Result<Vec<Failure>> {
        let mut failures = Vec::new();
        for part in recipe.parts(&whole.message) {
            failures.extend(self.build_and_run(&part, &whole.builds, folder)?);
        }
        let explains = |it: &Failure| matches!(it.stage, Stage::Build | Stage::BeyondClang);
        if !failures.iter().any(explains) {
            failures.push(whole);
        }
        Ok(failures)
    }

    fn command(&self, recipe: &Recipe, build: Build, folder: &Path) -> Result<Command> {
        let program = folder.join(EXECUTABLE);
        let Self::Device { simulator, .. } = self else {
            let mut host = Command::new(program);
            host.env_clear().env("OMP_NUM_THREADS", "3");
            host.env("OMP_WAIT_POLICY", "passive");
            return Ok(host);
        };
        let simulation = Simulation {
            check: matches!(build, Build::Normal | Build::Plain),
            seed: recipe.seed,
            sm: recipe.sm(),
            chip: recipe.chip(),
            stats: Some(folder.join(STATS)),
            ..Simulation::default()
        };
        let mut command = Device::Simulator(simulator.clone(), simulation).command(program)?;
        command.envs([NO_SYMBOLS]);
        // Only the link step sizes the stack of a kernel with recursion.
        command.envs(
            matches!(build, Build::Plain | Build::Upstream)
                .then_some(("LIBOMPTARGET_STACK_SIZE", "65536")),
        );
        Ok(command)
    }

    /// A kernel that fails ends the process, so it is started again at the next.
    fn run(&self, recipe: &Recipe, build: Build, folder: &Path) -> Result<Vec<Failure>> {
        // libgomp can hang in a kernel because of what earlier ones left behind.
        let (at_once, limit) = match self {
            Self::Gcc => (1, HOST_TIME_LIMIT),
            Self::Device { .. } => (usize::MAX, TIME_LIMIT),
        };
        let (mut failures, mut rest) = (Vec::new(), &recipe.kernels[..]);
        while !rest.is_empty() {
            let kernels = &rest[..at_once.min(rest.len())];
            let mut command = self.command(recipe, build, folder)?;
            let finished = run_limited(command.args(kernels.iter().map(usize::to_string)), limit)?;
            let started = finished
                .output
                .lines()
                .filter(|line| is_start_of_kernel(line));
            let started = started.count().clamp(1, kernels.len());
            if !finished.status.is_some_and(|status| status.success()) {
                failures.push(run_failure(kernels[started - 1], build, &finished));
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

fn run_failure(kernel: usize, build: Build, finished: &Finished) -> Failure {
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
        builds: vec![build],
        stage: if message.starts_with("wrong: ") {
            Stage::Result
        } else {
            Stage::Run
        },
        message,
    }
}
