//! Markdown tables, which serve the terminal and the documentation alike.

use crate::figures::{Contender, Figures, Grid, share};
use crate::kernels::{Kernel, Kind};
use crate::targets::{self, Target, geometric_mean, llvm_23_estimate, plain_shares};
use crate::timing::Timed;
use std::fmt;

/// A table and its title, by which the documentation names its place.
pub type Section = (&'static str, String);

pub struct Table<const COLUMNS: usize>(Vec<[String; COLUMNS]>);

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(heading: [&str; COLUMNS]) -> Self {
        Self(vec![heading.map(str::to_owned)])
    }

    pub fn row(&mut self, cells: [String; COLUMNS]) {
        self.0.push(cells);
    }

    /// None if it has no rows.
    pub fn titled(&self, title: &'static str) -> Option<Section> {
        (self.0.len() > 1).then(|| (title, self.to_string()))
    }
}

impl<const COLUMNS: usize> fmt::Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            let lengths = self.0.iter().map(|row| row[column].chars().count());
            lengths.fold(3, usize::max)
        });
        let rule = widths.map(|width| "-".repeat(width));
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            for (cell, width) in row.iter().zip(widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

pub fn ratio(value: f64) -> String {
    format!("{value:.2}")
}

/// Values side by side, with a dash for one that is missing.
fn beside(values: impl IntoIterator<Item = Option<impl ToString>>) -> String {
    let text = |value: Option<_>| value.as_ref().map_or("-".into(), ToString::to_string);
    values.into_iter().map(text).collect::<Vec<_>>().join(" / ")
}

fn at_both_sizes(figure: impl Fn(usize) -> Option<f64>) -> String {
    beside([0, 1].map(|size| figure(size).map(ratio)))
}

fn misses(targets: &[Target], contender: Contender, kernel: &str) -> String {
    let own = targets.iter().filter(|it| it.contender == contender);
    let tags: Vec<_> = own.filter_map(|it| it.missed_by(kernel)).collect();
    tags.join(" ")
}

/// The tables of everything that is measured without a GPU.
pub fn of_counts(kernels: &[Kernel], grid: &Grid<Figures>) -> Vec<Section> {
    let targets = targets::of_counts(kernels, grid);
    let [without_lto, with_lto] = Contender::PLAIN_PAIRS;
    let sections = [
        openmp(grid, &targets).titled("devicertl cc"),
        llvm_23(grid).titled("Against the estimates for LLVM 23"),
        plain(grid, &targets, without_lto).titled("Plain clang"),
        plain(grid, &targets, with_lto).titled("Plain clang with LTO"),
        beside_peer(
            grid,
            &targets,
            [Contender::Fortran, Contender::Cc],
            "Of C's",
        )
        .titled("Fortran"),
        beside_peer(
            grid,
            &targets,
            [Contender::Rust, Contender::Cuda],
            "Of CUDA's",
        )
        .titled("Rust"),
        targets::table(&targets).titled("Targets"),
    ];
    sections.into_iter().flatten().collect()
}

fn openmp(grid: &Grid<Figures>, targets: &[Target]) -> Table<9> {
    let mut table = Table::new([
        "Kernel",
        "Instructions",
        "Of CUDA's",
        "Of upstream's",
        "Registers",
        "Shared bytes",
        "Blocks an SM",
        "Loads",
        "Misses",
    ]);
    let relative = |kernel, peer, size| {
        let ours = grid.get(kernel, Contender::Cc)?;
        ours.relative_to(grid.get(kernel, peer)?, size)
    };
    for (kernel, ours) in grid.of(Contender::Cc) {
        let contenders = [Contender::Cc, Contender::Cuda, Contender::Upstream];
        let of_each = |figure: fn(&Figures) -> u64| {
            beside(contenders.map(|contender| grid.get(kernel, contender).map(figure)))
        };
        table.row([
            kernel.to_owned(),
            beside([0, 1].map(|size| ours.instructions(size))),
            at_both_sizes(|size| relative(kernel, Contender::Cuda, size)),
            at_both_sizes(|size| relative(kernel, Contender::Upstream, size)),
            of_each(|it| it.resources.registers),
            of_each(|it| it.resources.shared_bytes),
            of_each(|it| it.resources.blocks_per_sm),
            of_each(|it| it.machine_code.loads_in_flight),
            misses(targets, Contender::Cc, kernel),
        ]);
    }
    if grid.of(Contender::Cc).count() > 1 {
        let mut row: [String; 9] = Default::default();
        row[0] = "geometric mean".into();
        for (column, peer) in [(2, Contender::Cuda), (3, Contender::Upstream)] {
            row[column] = at_both_sizes(|size| {
                let kernels = grid.of(Contender::Cc);
                let shares = kernels.filter_map(|(kernel, _)| relative(kernel, peer, size));
                Some(geometric_mean(shares))
            });
        }
        table.row(row);
    }
    table
}

fn llvm_23(grid: &Grid<Figures>) -> Table<4> {
    let mut table = Table::new(["Kernel", "Estimate", "Ours / estimate", "CUDA / estimate"]);
    for (kernel, _) in grid.of(Contender::Cc) {
        if let Some(estimate) = llvm_23_estimate(kernel) {
            let [ours, twin] = [Contender::Cc, Contender::Cuda].map(|contender| {
                let count = grid
                    .get(kernel, contender)
                    .and_then(|it| it.instructions(1));
                beside([count.map(|count| ratio(share(count, estimate)))])
            });
            table.row([kernel.to_owned(), estimate.to_string(), ours, twin]);
        }
    }
    table
}

fn plain(grid: &Grid<Figures>, targets: &[Target], [ours, peer]: [Contender; 2]) -> Table<6> {
    let mut table = Table::new([
        "Kernel",
        "Of upstream's",
        "Registers",
        "Shared bytes",
        "Blocks an SM",
        "Misses",
    ]);
    for (kernel, figures) in grid.of(ours) {
        let upstream = grid.get(kernel, peer);
        let shares = upstream.map_or([None; 3], |upstream| plain_shares(figures, upstream));
        let of_each =
            |figure: fn(&Figures) -> u64| beside([Some(figure(figures)), upstream.map(figure)]);
        table.row([
            kernel.to_owned(),
            beside(shares.map(|share| share.map(ratio))),
            of_each(|it| it.resources.registers),
            of_each(|it| it.resources.shared_bytes),
            of_each(|it| it.resources.blocks_per_sm),
            misses(targets, ours, kernel),
        ]);
    }
    table
}

fn beside_peer(
    grid: &Grid<Figures>,
    targets: &[Target],
    [contender, peer]: [Contender; 2],
    relative: &str,
) -> Table<7> {
    let mut table = Table::new([
        "Kernel",
        "Instructions",
        relative,
        "Registers",
        "Stack bytes",
        "Blocks an SM",
        "Misses",
    ]);
    for (kernel, ours) in grid.of(contender) {
        let twin = grid.get(kernel, peer);
        let of_each = |figure: fn(&Figures) -> u64| beside([Some(figure(ours)), twin.map(figure)]);
        table.row([
            kernel.to_owned(),
            beside([0, 1].map(|size| ours.instructions(size))),
            at_both_sizes(|size| ours.relative_to(twin?, size)),
            of_each(|it| it.resources.registers),
            of_each(|it| it.resources.stack_bytes),
            of_each(|it| it.resources.blocks_per_sm),
            misses(targets, contender, kernel),
        ]);
    }
    table
}

/// What each kernel is.
pub fn of_kernels(kernels: &[Kernel]) -> Option<Section> {
    let mut table = Table::new(["Kernel", "Shape", "Kind"]);
    for kernel in kernels {
        let kind = match kernel.kind {
            Kind::Streaming => "streaming",
            Kind::Reduction => "reduction",
            Kind::Other => "",
        };
        table.row([kernel.name.clone(), kernel.summary.clone(), kind.into()]);
    }
    table.titled("Kernels")
}

/// The tables of the times on a device.
pub fn of_times(grid: &Grid<Timed>) -> Vec<Section> {
    let targets = targets::of_times(grid);
    let mut table = Table::new([
        "Kernel",
        "Microseconds",
        "GB/s",
        "Of CUDA's",
        "Of CUB's",
        "Of upstream's",
        "Misses",
    ]);
    for (kernel, contender, ours) in grid.iter().filter(|(_, it, _)| it.is_ours()) {
        let [cuda, cub, upstream] = [Contender::Cuda, Contender::Cub, Contender::Upstream]
            .map(|peer| grid.get(kernel, peer))
            .map(|peer| peer.map(|peer| at_both_sizes(|size| ours.relative_to(peer, size))))
            .map(Option::unwrap_or_default);
        table.row([
            row_name(kernel, contender),
            beside(
                ours.times
                    .map(|time| Some(format!("{:.1}", time?.microseconds))),
            ),
            beside([ours.times[1].map(|time| time.gigabytes_per_second.round())]),
            cuda,
            cub,
            upstream,
            misses(&targets, contender, kernel),
        ]);
    }
    let mut notes = String::new();
    if let Some((_, _, timed)) = grid.iter().next() {
        notes += &format!("\nThe device was {}.\n", timed.device);
    }
    for (kernel, contender, timed) in grid.iter() {
        if let Some(problem) = &timed.problem {
            let problem = problem.lines().next().unwrap_or_default();
            notes += &format!("- `{kernel}` with {contender}: {problem}\n");
        }
    }
    let sections = [
        table
            .titled("Times")
            .map(|(title, table)| (title, table + &notes)),
        targets::table(&targets).titled("Targets on a GPU"),
        of_regions(grid).titled("Whole regions"),
    ];
    sections.into_iter().flatten().collect()
}

/// What the host waits for at one iteration a thread, by the wall clock.
fn of_regions(grid: &Grid<Timed>) -> Table<4> {
    let mut table = Table::new([
        "Kernel",
        "Microseconds",
        "Beyond the kernel",
        "Of upstream's",
    ]);
    for (kernel, contender, ours) in grid.iter().filter(|(_, it, _)| it.is_ours()) {
        let (Some(region), Some(time)) = (ours.region, ours.times[0]) else {
            continue;
        };
        let upstream = grid
            .get(kernel, Contender::Upstream)
            .and_then(|it| it.region);
        table.row([
            row_name(kernel, contender),
            format!("{region:.1}"),
            format!("{:.1}", region - time.microseconds),
            beside([upstream.map(|it| format!("{:.2}", region / it))]),
        ]);
    }
    table
}

fn row_name(kernel: &str, contender: Contender) -> String {
    match contender {
        Contender::Cc => kernel.to_owned(),
        _ => format!("{kernel} ({contender})"),
    }
}
