//! Runs a bundle's programs on a machine that has only a driver.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use devicertl_toolkit::{Device, Driver, Image, ImageKind, map_in_parallel};
use ptx_tests::{Case, Manifest, run_limited};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Runs the conformance suite on the first GPU. `./run bench` runs the benchmark instead.
#[derive(Parser)]
#[command(name = "run", bin_name = "./run")]
struct Options {
    /// Run only the programs whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Where to write the results
    #[arg(long, value_name = "FILE", default_value = "results.json")]
    json: PathBuf,
    /// Run each program under this tool of compute-sanitizer, which must be on the path
    #[arg(long, value_name = "TOOL", value_parser = ["memcheck", "racecheck", "initcheck", "synccheck"])]
    sanitizer: Option<String>,
    /// How many programs to run at once
    #[arg(long, short, value_name = "N", default_value = "8")]
    jobs: std::num::NonZero<usize>,
    /// The time limit of each run
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    limit: u32,
    /// The time limit of the whole suite
    #[arg(long, value_name = "SECONDS", default_value = "450")]
    deadline: u32,
    #[arg(long, hide = true)]
    bundle: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Passed,
    Failed,
    /// The suite's time ran out first.
    NotRun,
}

#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a str,
    verdict: Verdict,
    seconds: f64,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

struct Runner<'a> {
    options: &'a Options,
    device: Device,
    deadline: Instant,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let deadline = Instant::now() + Duration::from_secs(options.deadline.into());
    let mut manifest: Manifest =
        serde_json::from_slice(&std::fs::read(options.bundle.join(Manifest::FILE))?)?;
    let filters = &options.filters;
    manifest
        .programs
        .retain(|(name, _)| filters.is_empty() || filters.iter().any(|word| name.contains(word)));
    if options.sanitizer.is_some() {
        // The sanitizer counts a deliberate stop as an error of its own.
        manifest
            .programs
            .iter_mut()
            .for_each(|(_, cases)| cases.retain(|case| !case.must_fail()));
        manifest.programs.retain(|(_, cases)| !cases.is_empty());
    }
    ensure!(!manifest.programs.is_empty(), "no program has such a name");
    // The driver takes seconds to recover from a stop, and all other programs wait for it.
    let stops = |cases: &[Case]| cases.iter().filter(|case| case.must_fail()).count();
    manifest.programs.sort_by_key(|(_, cases)| stops(cases));

    let device = Device::Gpu(Driver::probe()?);
    let fits = |arch: &String| {
        Image {
            arch: arch.clone(),
            kind: ImageKind::Native,
            bytes: Vec::new(),
        }
        .runs_on(&device.arch())
    };
    ensure!(
        manifest.archs.iter().any(fits),
        "this bundle is for {}, not for {device}. Make one with: cargo xtask bundle --sm {}",
        manifest.archs.join(", "),
        device.arch().trim_start_matches("sm_")
    );

    println!("Running {} programs on {device}\n", manifest.programs.len());
    let runner = Runner {
        options: &options,
        device,
        deadline,
    };
    let outcomes = map_in_parallel(&manifest.programs, Some(options.jobs), |(name, cases)| {
        runner.run(name, cases)
    });
    let results = serde_json::json!({
        "device": runner.device.to_string(),
        "sanitizer": options.sanitizer,
        "programs": outcomes,
    });
    print_summary(&outcomes);
    std::fs::write(&options.json, format!("{results:#}\n"))
        .with_context(|| format!("cannot write {}", options.json.display()))?;
    ensure!(
        outcomes
            .iter()
            .all(|outcome| outcome.verdict == Verdict::Passed),
        "not every program passed"
    );
    Ok(())
}

impl Runner<'_> {
    fn run<'a>(&self, name: &'a str, cases: &[Case]) -> Outcome<'a> {
        let start = Instant::now();
        let program = self.options.bundle.join(name);
        let run = || {
            cases
                .iter()
                .try_for_each(|case| self.run_case(&program, case))
        };
        let (verdict, message) = match (start < self.deadline).then(run) {
            Some(Ok(())) => (Verdict::Passed, String::new()),
            Some(Err(error)) if Instant::now() < self.deadline => {
                (Verdict::Failed, format!("{error:#}"))
            }
            _ => (Verdict::NotRun, String::new()),
        };
        let seconds = start.elapsed().as_secs_f64();
        let word = match verdict {
            Verdict::Passed => "passed",
            Verdict::Failed => "FAILED",
            Verdict::NotRun => "not run",
        };
        println!("{name:<64}{word:<8}{seconds:>6.1} s");
        Outcome {
            name,
            verdict,
            seconds,
            message,
        }
    }

    fn run_case(&self, program: &Path, case: &Case) -> Result<()> {
        let mut command = match &self.options.sanitizer {
            None => self.device.command(program)?,
            Some(tool) => {
                let mut command = self.device.command("compute-sanitizer")?;
                command.args([
                    "--tool",
                    tool,
                    "--target-processes",
                    "all",
                    "--error-exitcode",
                    "99",
                ]);
                // libomptarget finds a kernel's parameters by asking until the driver refuses.
                command.args(["--report-api-errors", "no"]).arg(program);
                command
            }
        };
        case.prepare(&mut command);
        let left = self.deadline.saturating_duration_since(Instant::now());
        let finished = run_limited(
            &mut command,
            left.min(Duration::from_secs(self.options.limit.into())),
        )?;
        case.judge(&finished)
            .map_err(|error| anyhow::anyhow!("{error}\n{}", finished.tail()))
    }
}

fn print_summary(outcomes: &[Outcome<'_>]) {
    for outcome in outcomes
        .iter()
        .filter(|outcome| outcome.verdict == Verdict::Failed)
    {
        println!("\n---- {} ----\n{}", outcome.name, outcome.message);
    }
    let count = |verdict| {
        outcomes
            .iter()
            .filter(|outcome| outcome.verdict == verdict)
            .count()
    };
    let [passed, failed, not_run] = [Verdict::Passed, Verdict::Failed, Verdict::NotRun].map(count);
    println!("\n{passed} passed, {failed} failed, {not_run} not run");
}
