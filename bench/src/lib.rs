//! The benchmark: eight OpenMP kernels with this runtime, with LLVM's, and as hand-written CUDA.
//!
//! `docs/performance.md` describes the method.

mod chart;
mod counting;
mod figures;
mod process;
mod programs;
mod resources;
mod simulator;
mod tables;
mod targets;
mod timing;

use anyhow::{Context, Result, ensure};
use counting::Counter;
use devicertl_toolkit::{DEFAULT_ARCH, Device, DeviceKind, Project, RunOptions, Tools, output};
use figures::{Build, Contender, Figures, Kernel, Report, all, write_json};
use programs::Builder;
use std::fs;
use std::path::Path;
use std::process::Command;

const RECORD: &str = "bench/figures.json";
const CHART: &str = "docs/benchmark.svg";
const PAGE: &str = "docs/performance.md";
/// The program that times the kernels in a bundle.
pub const RUNNER: &str = "time-kernels";

/// The options of `cargo xtask bench`.
#[derive(clap::Args)]
pub struct Options {
    /// The kernels to measure [default: all]
    kernels: Vec<Kernel>,
    /// Count one build only
    #[arg(long)]
    build: Option<Build>,
    /// Count this runtime only, and take the peers' figures from the record
    #[arg(long)]
    quick: bool,
    /// Also measure scaling and the resources beside other kernels, which --quick leaves out
    #[arg(long, requires = "quick")]
    scaling: bool,
    /// Also measure the simulator's own speed and memory, and the cost of its checker
    #[arg(long)]
    simulator: bool,
    /// As --quick, and fail if a figure is worse than its record
    #[arg(long)]
    gate: bool,
    /// Make the figures the new record, and put them in the documentation
    #[arg(long, conflicts_with_all = ["kernels", "build", "quick", "gate"])]
    record: bool,
    /// Where to time the kernels, after counting [default: a GPU if there is one]
    #[arg(long, conflicts_with_all = ["quick", "gate"])]
    device: Option<DeviceKind>,
}

/// Runs the benchmark, prints its tables and writes its files.
pub fn run(project: &Project, options: &Options) -> Result<()> {
    let tools = Tools::set_up()?;
    let folder = project.products().join("bench");
    let quick = options.quick || options.gate;
    let kernels = if options.kernels.is_empty() {
        all().collect()
    } else {
        options.kernels.clone()
    };
    let device = RunOptions {
        device: options.device,
        ..RunOptions::default()
    }
    .device(|| project.simulator())?;
    let recorded = quick
        .then(|| Report::read(&project.root().join(RECORD)))
        .transpose()?;

    let counter = Counter {
        builder: Builder::new(project, &tools, &[DEFAULT_ARCH], &folder)?,
        simulator: project.simulator()?,
        times_builds: !quick,
        scales: !quick || options.scaling,
    };
    let report = count(&counter, &kernels, options.build, recorded.as_ref())?;
    let mut sections = vec![
        (
            "Counts, small / large",
            tables::counts(&report.kernels).to_string(),
        ),
        ("Resources", tables::resources(&report.kernels).to_string()),
    ];
    if !quick {
        sections.push((
            "Time to compile and link",
            tables::build_times(&report.kernels).to_string(),
        ));
    }
    if options.simulator || options.record {
        sections.extend(simulator::sections(&counter, &kernels)?);
    }
    sections.extend([
        (
            "Instructions relative to the peers",
            tables::ratios(&report.kernels).to_string(),
        ),
        (
            "Targets",
            targets::table(&targets::of_counts(&report.kernels)).to_string(),
        ),
    ]);
    for (title, table) in &sections {
        println!("{title}:\n\n{table}");
    }
    write_json(&folder.join("figures.json"), &report)?;
    fs::write(folder.join("chart.svg"), chart::draw(&report.kernels))?;
    println!(
        "The figures, the chart and each kernel's PTX and SASS are in {}.",
        folder.display()
    );

    if options.record {
        let root = project.root();
        fs::copy(folder.join("figures.json"), root.join(RECORD))?;
        fs::copy(folder.join("chart.svg"), root.join(CHART))?;
        let page = fs::read_to_string(root.join(PAGE))?;
        let page = sections.iter().try_fold(page, |page, (title, table)| {
            replace_table(&page, title, table)
        })?;
        fs::write(root.join(PAGE), page)?;
    }
    if let Some(recorded) = recorded.filter(|_| options.gate) {
        let worse = targets::regressions(&report, &recorded).join("\n");
        ensure!(
            worse.is_empty(),
            "worse than {RECORD}:\n{worse}\nIf that is the price of a fix, run `cargo xtask bench --record`."
        );
    }
    if !quick && (options.device.is_some() || matches!(device, Device::Gpu(_))) {
        let builder = Builder::new(project, &tools, &[device.arch()], &folder.join("timed"))?;
        timing::build(&builder, &kernels)?;
        timing::time(
            &builder.folder,
            &kernels,
            &folder.join("times.json"),
            |program| device.command(program),
        )?;
    }
    Ok(())
}

/// Measures each contender, except the peers whose figures `recorded` gives.
fn count(
    counter: &Counter<'_>,
    kernels: &[Kernel],
    only: Option<Build>,
    recorded: Option<&Report>,
) -> Result<Report> {
    let version = output(counter.builder.tools.cuda("ptxas").arg("--version"))?;
    let (_, release) = version
        .split_once("release ")
        .context("ptxas did not name its release")?;
    let mut report = Report {
        ptxas: release.lines().take(1).collect(),
        ..Report::default()
    };
    let wanted = |contender: &Contender| match contender {
        Contender::Cub => false,
        Contender::Cuda => true,
        _ => only.is_none() || contender.build() == only,
    };
    for contender in all().filter(wanted) {
        let Some(recorded) = recorded.filter(|_| !contender.is_ours()) else {
            counter.measure(contender, kernels, &mut report.kernels)?;
            continue;
        };
        for &kernel in kernels {
            let figures = recorded.kernels.get(kernel, contender);
            let figures =
                figures.with_context(|| format!("{RECORD} lacks {kernel} with {contender}"))?;
            // A time from another machine cannot be compared with.
            report.kernels.insert(
                kernel,
                contender,
                Figures {
                    build_seconds: None,
                    ..figures.clone()
                },
            );
        }
    }
    Ok(report)
}

/// Puts `table` between the comments that name `title` in `page`.
fn replace_table(page: &str, title: &str, table: &str) -> Result<String> {
    let (start, end) = (
        format!("<!-- table: {title} -->\n"),
        "<!-- end of table -->",
    );
    let parts = page
        .split_once(&start)
        .and_then(|(before, rest)| Some((before, rest.split_once(end)?.1)));
    let (before, after) =
        parts.with_context(|| format!("{PAGE} has no place for the table \"{title}\""))?;
    Ok(format!("{before}{start}\n{table}\n{end}{after}"))
}

/// Fills `folder` with the programs for `archs` (the oldest first), and the [`RUNNER`] that times them.
///
/// The runner needs libomptarget and `libcuda.so.1` on the library path, and nothing else.
pub fn pack(
    project: &Project,
    tools: &Tools,
    archs: &[impl AsRef<str>],
    folder: &Path,
) -> Result<()> {
    let builder = Builder::new(project, tools, archs, folder)?;
    timing::build(&builder, &all().collect::<Vec<_>>())?;
    output(project.cargo().args([
        "build",
        "--bin",
        RUNNER,
        "--package",
        env!("CARGO_PKG_NAME"),
    ]))?;
    let runner = project.target().join("debug").join(RUNNER);
    output(
        tools
            .llvm("llvm-strip")
            .arg(runner)
            .arg("-o")
            .arg(folder.join(RUNNER)),
    )
    .map(drop)
}

/// Times the programs that [`pack`] put in `folder`, prints the tables and writes `json`.
pub fn time_packed(folder: &Path, json: &Path) -> Result<()> {
    timing::time(folder, &all().collect::<Vec<_>>(), json, |program| {
        Ok(Command::new(program))
    })
}
