//! Markdown tables, which serve the terminal and the documentation alike.

use crate::figures::{Build, Contender, Figures, Grid, Kernel, Resources, SIZES, all};
use std::fmt;

pub struct Table<const COLUMNS: usize>(Vec<[String; COLUMNS]>);

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(heading: [&str; COLUMNS]) -> Self {
        Self(vec![heading.map(str::to_owned)])
    }

    pub fn row(&mut self, cells: [String; COLUMNS]) {
        self.0.push(cells);
    }
}

impl<const COLUMNS: usize> fmt::Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            self.0
                .iter()
                .map(|row| row[column].len())
                .fold(3, usize::max)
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
    format!("{value:.3}")
}

/// Our instructions over upstream's and over CUDA's.
pub fn ratios(grid: &Grid<Figures>) -> Table<6> {
    let mut table = Table::new([
        "Kernel",
        "Build",
        "Small / upstream",
        "Large / upstream",
        "Small / CUDA",
        "Large / CUDA",
    ]);
    for (kernel, build) in
        all::<Kernel>().flat_map(|kernel| all::<Build>().map(move |build| (kernel, build)))
    {
        let Some(ours) = grid.get(kernel, build.ours()) else {
            continue;
        };
        let [[a, b], [c, d]] = [build.upstream(), Contender::Cuda].map(|peer| {
            SIZES.map(|(_, counts)| {
                let instructions = |figures| Some(counts(figures)?.warp_instructions as f64);
                let share = || Some(instructions(ours)? / instructions(grid.get(kernel, peer)?)?);
                share().map_or("-".into(), ratio)
            })
        });
        table.row([kernel.to_string(), build.to_string(), a, b, c, d]);
    }
    table
}

/// What the simulator counted, as "small / large".
pub fn counts(grid: &Grid<Figures>) -> Table<7> {
    let mut table = Table::new([
        "Kernel",
        "Contender",
        "Warp instructions",
        "Barriers",
        "Atomics",
        "Fences",
        "Heap calls",
    ]);
    for (kernel, contender, figures) in grid.iter() {
        let large = |index: usize| {
            figures
                .large
                .map_or("wrong".into(), |large| large.named()[index].1.to_string())
        };
        let [a, b, c, d, e] = std::array::from_fn(|index| {
            format!("{} / {}", figures.small.named()[index].1, large(index))
        });
        table.row([kernel.to_string(), contender.to_string(), a, b, c, d, e]);
    }
    table
}

/// What ptxas reported. A figure that differs beside the other kernels follows in brackets.
pub fn resources(grid: &Grid<Figures>) -> Table<6> {
    let mut table = Table::new([
        "Kernel",
        "Contender",
        "Registers",
        "Shared bytes",
        "Stack bytes",
        "Spilled bytes",
    ]);
    let cells = |resources: Resources| {
        let stack = resources
            .stack_bytes
            .map_or("unbounded".into(), |bytes| bytes.to_string());
        [
            resources.registers.to_string(),
            resources.shared_bytes.to_string(),
            stack,
        ]
    };
    for (kernel, contender, figures) in grid.iter() {
        let alone = cells(figures.resources);
        let beside = cells(
            figures
                .scaling
                .map_or(figures.resources, |scaling| scaling.beside_others),
        );
        let [a, b, c] = std::array::from_fn(|index| match (&alone[index], &beside[index]) {
            (alone, beside) if alone == beside => alone.clone(),
            (alone, beside) => format!("{alone} ({beside})"),
        });
        table.row([
            kernel.to_string(),
            contender.to_string(),
            a,
            b,
            c,
            figures.spill_bytes.to_string(),
        ]);
    }
    table
}

/// Processor seconds to compile and link.
pub fn build_times(grid: &Grid<Figures>) -> Table<5> {
    let mut table = Table::new([
        "Kernel",
        "devicertl",
        "upstream",
        "devicertl-lto",
        "upstream-lto",
    ]);
    for kernel in all() {
        let contenders = [
            Contender::Devicertl,
            Contender::Upstream,
            Contender::DevicertlLto,
            Contender::UpstreamLto,
        ];
        let times = contenders.map(|contender| grid.get(kernel, contender)?.build_seconds);
        if times.iter().any(Option::is_some) {
            let [a, b, c, d] =
                times.map(|time| time.map_or("-".into(), |seconds| format!("{seconds:.2} s")));
            table.row([kernel.to_string(), a, b, c, d]);
        }
    }
    table
}
