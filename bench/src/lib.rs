//! The benchmark: OpenMP kernels with this runtime, with LLVM's, and as hand-written CUDA.
//!
//! `docs/performance.md` describes the method.

mod amd;
mod build_times;
mod chart;
mod counting;
mod estimate;
mod figures;
mod gate;
mod kernels;
mod machine_code;
mod process;
mod programs;
mod simulator;
mod tables;
mod targets;
mod timing;

pub use timing::{Options as TimingOptions, time};

use anyhow::{Context, Result, ensure};
use counting::Counter;
use devicertl_toolkit::{
    DEFAULT_ARCH, DeviceKind, Project, Release, RunOptions, Tools, Vendor, map_in_parallel, output,
    step,
};
use figures::{Contender, Figures, Grid};
use kernels::Kernel;
use programs::Builder;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use tables::Section;

const RECORD: &str = "bench/figures.json";
const RECORDED_TIMES: &str = "bench/times.json";
const CHART: &str = "docs/benchmark.svg";
const PAGE: &str = "docs/benchmark.md";
/// The program that times the kernels in a bundle.
const RUNNER: &str = "time-kernels";
/// Those that a GPU times unless others are named.
const TIMED: [Contender; 6] = [
    Contender::Cc,
    Contender::Fortran,
    Contender::Rust,
    Contender::Cuda,
    Contender::Cub,
    Contender::Upstream,
];

/// One kernel of each shape. Building all of them twice more would double the time of the checks' gate.
const GATED_WITH_PLAIN_CLANG: [&str; 8] = [
    "dot",
    "escaping_local",
    "fork_join",
    "gemv",
    "nested",
    "size_t_bound",
    "spmv_dynamic",
    "triad",
];

/// The options of `cargo xtask bench`.
#[derive(clap::Args)]
pub struct Options {
    /// Take only the kernels whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// What to measure [default: cc; with --gate, all of ours; with --record or --time, all]
    #[arg(long, value_name = "CONTENDERS", value_delimiter = ',')]
    with: Vec<Contender>,
    /// How many programs to build and count at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The release of clang. Another than the default is downloaded into the cache
    #[arg(long, value_name = "N", default_value_t, conflicts_with_all = ["record", "gate"])]
    pub clang: Release,
    /// Make the figures the new record, and put them in the documentation
    #[arg(long, conflicts_with_all = ["gate", "time"])]
    record: bool,
    /// Fail if a figure is worse than its record, or cannot be compared with it
    #[arg(long, group = "task")]
    gate: bool,
    /// Measure the time and memory of builds instead
    #[arg(long, group = "task")]
    builds: bool,
    /// Measure the simulator's own speed and memory instead
    #[arg(long, group = "task")]
    simulator: bool,
    /// Count the OpenMP kernels on the AMD simulator instead, beside LLVM's runtime
    #[arg(long, group = "task")]
    amd: bool,
    /// Fit the estimate of time to the recorded times instead. With --record, count those launches anew
    #[arg(long, group = "task")]
    estimate: bool,
    /// Show the times that an earlier run wrote instead
    #[arg(long, value_name = "FILE", group = "task")]
    times: Option<PathBuf>,
    /// Time the kernels instead. On the simulator, this only shows that timing works
    #[arg(long, value_name = "DEVICE", group = "task")]
    time: Option<DeviceKind>,
    #[command(flatten, next_help_heading = "With --time")]
    timing: TimingOptions,
}

/// Runs the benchmark, prints its tables and writes its files.
pub fn run(project: &Project, options: &Options) -> Result<()> {
    let root = project.root();
    if let Some(file) = &options.times {
        let times = Grid::read(file)?;
        if options.record {
            times.write(&root.join(RECORDED_TIMES))?;
        }
        return publish(root, tables::of_times(&times), options.record);
    }
    let all = Kernel::all(&root.join("bench"))?;
    let chosen = kernels::select(&all, &options.filters)?;
    let tools = match options.clang == Release::default() {
        true => Tools::set_up_with_flang()?,
        false => Tools::set_up()?,
    };
    let folder = project.products().join("bench");
    if let Some(kind) = options.time {
        let choice = RunOptions {
            device: Some(kind),
            ..RunOptions::default()
        };
        let device = choice.device(|| project.simulator())?;
        let builder = Builder::new(project, &tools, &[device.arch()], &folder.join("timed"))?;
        timing::build(&builder, &chosen, options.contenders(&TIMED))?;
        return time(&builder.folder, &device, &[], &options.timing);
    }

    if options.amd {
        let builder = Builder::new(project, &tools, &[amd::CHIP], &folder.join(amd::CHIP))?;
        let simulator = project.simulator_of(Vendor::Amd)?;
        let table = amd::compare(&builder, &simulator, &chosen, options.jobs)?;
        return publish(root, table, options.record && options.filters.is_empty());
    }

    let builder = Builder::new(project, &tools, &[DEFAULT_ARCH], &folder)?;
    if options.builds {
        return publish(root, build_times::measure_all(&builder)?, options.record);
    }
    let simulator = project.simulator()?;
    let counter = Counter { builder, simulator };
    if options.estimate {
        let (times, path) = (
            Grid::read(&root.join(RECORDED_TIMES))?,
            root.join(estimate::DEMANDS),
        );
        if options.record {
            estimate::count(&counter, &all, &times, options.jobs)?.write(&path)?;
        }
        return publish(
            root,
            estimate::tables(&Grid::read(&path)?, &times),
            options.record,
        );
    }
    if options.simulator {
        let typical = kernels::select(&all, &simulator::TYPICAL.map(String::from))?;
        let kernels = if options.filters.is_empty() {
            typical
        } else {
            chosen
        };
        return publish(
            root,
            simulator::measure(&counter, &kernels)?,
            options.record,
        );
    }
    compare(root, &counter, &all, &chosen, options)
}

impl Options {
    fn contenders<'a>(&'a self, default: &'a [Contender]) -> &'a [Contender] {
        if self.with.is_empty() {
            default
        } else {
            &self.with
        }
    }
}

/// Counts the `chosen` kernels and sets them beside their peers.
fn compare(
    root: &Path,
    counter: &Counter<'_>,
    all: &[Kernel],
    chosen: &[Kernel],
    options: &Options,
) -> Result<()> {
    let record = Grid::read(&root.join(RECORD))?;
    let (grid, failures) = count(counter, chosen, &record, options)?;
    publish(root, tables::of_counts(chosen, &grid), false)?;
    publish(root, estimate::of_counts(&grid), false)?;
    let folder = &counter.builder.folder;
    fs::create_dir_all(folder)?;
    grid.write(&folder.join("figures.json"))?;
    let folder = folder.display();
    println!("Pairs are one iteration a thread / many. Triples are ours / CUDA / upstream.");
    println!("All figures, and each kernel's PTX and SASS, are in {folder}.");
    ensure!(failures.is_empty(), "{}", failures.join("\n\n"));

    if options.gate {
        let problems = gate::problems(&grid, &record).join("\n");
        ensure!(
            problems.is_empty(),
            "against {RECORD}:\n{problems}\nIf that is meant, run `cargo xtask bench --record`."
        );
    }
    if options.record {
        let mut merged = Grid::default();
        for (name, contender, figures) in record.iter().chain(grid.iter()) {
            if all.iter().any(|it| it.name == name && it.has(contender)) {
                merged.insert(name, contender, figures.clone());
            }
        }
        merged.write(&root.join(RECORD))?;
        fs::write(root.join(CHART), chart::draw(&merged))?;
        let sections = tables::of_counts(all, &merged).into_iter();
        put_in_page(
            root,
            sections
                .chain(estimate::of_counts(&merged))
                .chain(tables::of_kernels(all)),
        )?;
    }
    Ok(())
}

/// The figures that `options` ask for, and what failed. The peers' come from `record` if they can.
fn count(
    counter: &Counter<'_>,
    kernels: &[Kernel],
    record: &Grid<Figures>,
    options: &Options,
) -> Result<(Grid<Figures>, Vec<String>)> {
    let counted = || Contender::all().filter(|&it| it != Contender::Cub);
    let (mut grid, mut jobs) = (Grid::default(), Vec::new());
    for kernel in kernels {
        let default: Vec<_> = match (options.record, options.gate) {
            (true, _) => counted().collect(),
            (_, true) => counted().filter(|&it| is_gated(it, kernel)).collect(),
            _ if kernel.has(Contender::Cc) => vec![Contender::Cc],
            _ => vec![Contender::Rust],
        };
        let has_lto = options.contenders(&default).contains(&Contender::PlainLto);
        for contender in counted().filter(|&contender| kernel.has(contender)) {
            let recorded = record.get(&kernel.name, contender).filter(|it| {
                it.fingerprint == kernel.fingerprint && it.ptxas == counter.builder.ptxas
            });
            match (options.contenders(&default).contains(&contender), recorded) {
                (false, _) if contender.is_ours() => {}
                (false, _) if contender == Contender::UpstreamLto && !has_lto => {}
                (false, Some(figures)) => grid.insert(&kernel.name, contender, figures.clone()),
                _ => jobs.push((kernel, contender)),
            }
        }
    }
    let outcomes = step("building and counting", || {
        Ok(map_in_parallel(
            &jobs,
            options.jobs,
            |&(kernel, contender)| counter.measure(contender, kernel),
        ))
    })?;
    let mut failures = Vec::new();
    for ((kernel, contender), outcome) in jobs.into_iter().zip(outcomes) {
        match outcome {
            Ok(figures) => grid.insert(&kernel.name, contender, figures),
            Err(error) => failures.push(format!("{} with {contender}: {error:#}", kernel.name)),
        }
    }
    Ok((grid, failures))
}

/// Whether `--gate` measures that by default.
fn is_gated(contender: Contender, kernel: &Kernel) -> bool {
    contender.is_ours()
        && (!contender.is_plain() || GATED_WITH_PLAIN_CLANG.contains(&&*kernel.name))
}

/// Prints `sections`, and puts them in the documentation if they are to be recorded.
fn publish(root: &Path, sections: impl IntoIterator<Item = Section>, record: bool) -> Result<()> {
    let sections: Vec<_> = sections.into_iter().collect();
    for (title, table) in &sections {
        println!("{title}:\n\n{table}");
    }
    if record {
        put_in_page(root, sections)
    } else {
        Ok(())
    }
}

/// Puts each table between the comments that name it.
fn put_in_page(root: &Path, sections: impl IntoIterator<Item = Section>) -> Result<()> {
    const END: &str = "<!-- end of table -->";
    let mut page = kernels::read(root.join(PAGE))?;
    for (title, table) in sections {
        let start = format!("<!-- table: {title} -->");
        let parts = page.split_once(&start);
        let parts = parts.and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
        let (before, after) =
            parts.with_context(|| format!("{PAGE} has no place for the table \"{title}\""))?;
        page = format!("{before}{start}\n\n{table}\n{END}{after}");
    }
    Ok(fs::write(root.join(PAGE), page)?)
}

/// Fills `folder` with the programs for `archs` (the oldest first), and the runner that times them.
///
/// It does nothing if `takes` accepts no kernel's name. The runner needs libomptarget and
/// `libcuda.so.1` on the library path, and nothing else.
pub fn pack(
    project: &Project,
    tools: &Tools,
    archs: &[impl AsRef<str>],
    takes: impl Fn(&str) -> bool,
    folder: &Path,
) -> Result<()> {
    let mut kernels = Kernel::all(&project.root().join("bench"))?;
    kernels.retain(|kernel| takes(&kernel.name));
    if kernels.is_empty() {
        return Ok(());
    }
    timing::build(
        &Builder::new(project, tools, archs, folder)?,
        &kernels,
        &TIMED,
    )?;
    let package = env!("CARGO_PKG_NAME");
    output(
        project
            .cargo()
            .args(["build", "--bin", RUNNER, "--package", package]),
    )?;
    let mut strip = tools.llvm("llvm-strip");
    strip.arg(project.target().join("debug").join(RUNNER));
    output(strip.arg("-o").arg(folder.join(RUNNER))).map(drop)
}
