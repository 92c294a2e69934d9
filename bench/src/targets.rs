//! The project's speed targets.

use crate::figures::{Contender, Counts, Figures, Grid, SIZE_NAMES, share};
use crate::kernels::{Kernel, Kind};
use crate::tables::{Table, ratio};
use crate::timing::Timed;

/// The driver's part of the shared memory of a kernel that has any.
const RESERVED_SHARED_BYTES: u64 = 1024;

/// The sizes at which plain clang is counted, and the limit of its mean at each.
const PLAIN_MEANS: [(&str, f64); 3] = [
    ("a short loop", 0.9),
    (SIZE_NAMES[0], 0.9),
    (SIZE_NAMES[1], 0.7),
];

/// An estimate of the instructions with clang 23 and LLVM 23's runtime, at many iterations.
pub fn llvm_23_estimate(kernel: &str) -> Option<u64> {
    Some(match kernel {
        "triad" => 541_440,
        "dot" => 226_319,
        "moments" => 409_950,
        "gemv" => 750_848,
        "fork_join" => 4_288_448,
        "escaping_local" => 1_851_520,
        "spmv_dynamic" => 5_848_913,
        _ => return None,
    })
}

/// A figure for each of some kernels, which should not exceed a limit.
pub struct Target {
    pub contender: Contender,
    /// Its name in a kernel's row. A target without one is for the geometric mean.
    tag: Option<&'static str>,
    what: String,
    limit: f64,
    figures: Vec<(String, f64)>,
}

impl Target {
    /// Its short name, if `kernel` misses it.
    pub fn missed_by(&self, kernel: &str) -> Option<&'static str> {
        self.tag
            .filter(|_| self.missing().any(|name| name == kernel))
    }

    fn missing(&self) -> impl Iterator<Item = &str> {
        let over = self.figures.iter().filter(|(_, it)| *it > self.limit);
        over.map(|(kernel, _)| &**kernel)
    }

    /// The worst figure or the mean, and whether the target holds. None if nothing was measured.
    fn outcome(&self) -> Option<[String; 2]> {
        let (kernel, worst) = self.figures.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let count = self.figures.len();
        if self.tag.is_none() {
            let mean = geometric_mean(self.figures.iter().map(|(_, figure)| *figure));
            let holds = if mean <= self.limit { "yes" } else { "NO" };
            return Some([format!("{} ({count} kernels)", ratio(mean)), holds.into()]);
        }
        Some(match self.missing().count() {
            0 => [short(*worst), "yes".into()],
            missing => [
                format!("{} ({kernel})", short(*worst)),
                format!("NO, {missing} of {count} miss"),
            ],
        })
    }
}

pub fn geometric_mean(figures: impl Iterator<Item = f64>) -> f64 {
    let logarithms: Vec<_> = figures.map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

fn short(figure: f64) -> String {
    match figure.fract() == 0.0 {
        true => figure.to_string(),
        false => ratio(figure),
    }
}

/// One kernel's values, as a target sees them.
struct Row<'a, T> {
    kernel: &'a str,
    ours: &'a T,
    grid: &'a Grid<T>,
}

impl<'a, T> Row<'a, T> {
    fn peer(&self, contender: Contender) -> Option<&'a T> {
        self.grid.get(self.kernel, contender)
    }
}

/// Collects one contender's targets.
struct Targets<'a, T> {
    grid: &'a Grid<T>,
    contender: Contender,
    list: Vec<Target>,
}

impl<'a, T> Targets<'a, T> {
    fn new(grid: &'a Grid<T>, contender: Contender) -> Self {
        Self {
            grid,
            contender,
            list: Vec::new(),
        }
    }

    /// A target for the kernels that have a `figure`.
    fn add(
        &mut self,
        tag: impl Into<Option<&'static str>>,
        what: &str,
        limit: f64,
        figure: impl Fn(&Row<'a, T>) -> Option<f64>,
    ) {
        let grid = self.grid;
        let figures = grid.of(self.contender).filter_map(|(kernel, ours)| {
            Some((kernel.to_owned(), figure(&Row { kernel, ours, grid })?))
        });
        self.list.push(Target {
            contender: self.contender,
            tag: tag.into(),
            what: what.to_owned(),
            limit,
            figures: figures.collect(),
        });
    }
}

/// The larger of the figures for the two sizes.
fn worse_size(figure: impl Fn(usize) -> Option<f64>) -> Option<f64> {
    [0, 1].into_iter().filter_map(figure).reduce(f64::max)
}

fn occupancy_behind(row: &Row<'_, Figures>, peer: Contender) -> Option<f64> {
    let resources = &row.ours.resources;
    Some(resources.occupancy_behind(&row.peer(peer)?.resources))
}

/// The targets that need no GPU.
pub fn of_counts(kernels: &[Kernel], grid: &Grid<Figures>) -> Vec<Target> {
    let mut cc = Targets::new(grid, Contender::Cc);
    against_cuda(&mut cc);
    against_upstream(&mut cc);
    of_streaming_loops(&mut cc, kernels);

    let [plain, plain_lto] = Contender::PLAIN_PAIRS.map(|pair| of_plain_clang(grid, pair));

    let mut fortran = Targets::new(grid, Contender::Fortran);
    fortran.add("instructions", "Fortran: instructions / C's", 1.15, |row| {
        worse_size(|size| row.ours.relative_to(row.peer(Contender::Cc)?, size))
    });
    fortran.add("occupancy", "Fortran: C's occupancy / ours", 1.0, |row| {
        occupancy_behind(row, Contender::Cc)
    });

    let mut rust = Targets::new(grid, Contender::Rust);
    rust.add("instructions", "Rust: instructions / CUDA's", 1.1, |row| {
        worse_size(|size| row.ours.relative_to(row.peer(Contender::Cuda)?, size))
    });
    rust.add("occupancy", "Rust: CUDA's occupancy / ours", 1.0, |row| {
        occupancy_behind(row, Contender::Cuda)
    });
    rust.add("stack", "Rust: stack bytes", 0.0, |row| {
        Some(row.ours.resources.stack_bytes as f64)
    });
    [cc, plain, plain_lto, fortran, rust]
        .into_iter()
        .flat_map(|it| it.list)
        .collect()
}

fn against_cuda(cc: &mut Targets<'_, Figures>) {
    for (size, tag, limit) in [(0, "one", 1.35), (1, "many", 1.15)] {
        let what = format!("Instructions / CUDA's, {}", SIZE_NAMES[size]);
        cc.add(tag, &what, limit, |row| {
            row.ours.relative_to(row.peer(Contender::Cuda)?, size)
        });
    }
    cc.add("shared", "Shared bytes beyond CUDA's", 512.0, |row| {
        let needed = row.peer(Contender::Cuda)?.resources.shared_bytes;
        let ours = row.ours.resources.shared_bytes;
        Some(ours.saturating_sub(needed.max(RESERVED_SHARED_BYTES)) as f64)
    });
    cc.add("heap", "Heap calls", 0.0, |row| {
        worse_size(|size| Some(row.ours.counts[size]?.heap_calls as f64))
    });
}

fn against_upstream(cc: &mut Targets<'_, Figures>) {
    let mut never_more = |tag, what: &str, count: fn(Counts) -> u64| {
        cc.add(tag, &format!("{what} / upstream's"), 1.0, |row| {
            let (ours, upstream) = (row.ours.counts, row.peer(Contender::Upstream)?.counts);
            worse_size(|size| Some(share(count(ours[size]?), count(upstream[size]?))))
        });
    };
    never_more("upstream", "Instructions", |it| it.warp_instructions);
    never_more("sectors", "Sectors", |it| it.global_sectors);
    never_more("barriers", "Barriers", |it| it.barriers);
    cc.add("occupancy", "Upstream's occupancy / ours", 1.0, |row| {
        occupancy_behind(row, Contender::Upstream)
    });
    for (size, limit) in [(0, 0.6), (1, 0.45)] {
        let what = format!("Mean of instructions / upstream's, {}", SIZE_NAMES[size]);
        cc.add(None, &what, limit, |row| {
            row.ours.relative_to(row.peer(Contender::Upstream)?, size)
        });
    }
    let what = "Mean of instructions / the estimates for LLVM 23";
    cc.add(None, what, 0.5, |row| {
        let estimate = llvm_23_estimate(row.kernel)?;
        Some(share(row.ours.instructions(1)?, estimate))
    });
}

fn of_plain_clang(grid: &Grid<Figures>, [ours, peer]: [Contender; 2]) -> Targets<'_, Figures> {
    let mut plain = Targets::new(grid, ours);
    let name = match ours {
        Contender::PlainLto => "Plain clang with LTO",
        _ => "Plain clang",
    };
    let figures = |row: &Row<'_, Figures>| Some(plain_shares(row.ours, row.peer(peer)?));
    for (size, (size_name, limit)) in PLAIN_MEANS.into_iter().enumerate() {
        let what = format!("{name}: mean of instructions / upstream's, {size_name}");
        plain.add(None, &what, limit, |row| figures(row)?[size]);
    }
    let what = format!("{name}: instructions / upstream's");
    plain.add("upstream", &what, 1.15, |row| {
        figures(row)?.into_iter().flatten().reduce(f64::max)
    });
    let what = format!("{name}: upstream's occupancy / ours");
    plain.add("occupancy", &what, 1.0, |row| occupancy_behind(row, peer));
    plain
}

/// Our instructions over upstream's, at each size of [`PLAIN_MEANS`].
pub fn plain_shares(ours: &Figures, upstream: &Figures) -> [Option<f64>; 3] {
    let [one, many] = [0, 1].map(|size| ours.relative_to(upstream, size));
    [ours.short_relative_to(upstream), one, many]
}

fn of_streaming_loops(cc: &mut Targets<'_, Figures>, kernels: &[Kernel]) {
    let mut add = |tag, what: &str, limit, figure: fn(&Row<'_, Figures>) -> Option<f64>| {
        cc.add(tag, &format!("Streaming loops: {what}"), limit, |row| {
            let kernel = kernels.iter().find(|kernel| kernel.name == row.kernel)?;
            figure(row).filter(|_| kernel.kind == Kind::Streaming)
        });
    };
    add("resident", "CUDA's occupancy / ours", 1.0, |row| {
        occupancy_behind(row, Contender::Cuda)
    });
    add("loads", "CUDA's loads in flight / ours", 1.0, |row| {
        let twin = row.peer(Contender::Cuda)?.machine_code.loads_in_flight;
        Some(share(twin, row.ours.machine_code.loads_in_flight))
    });
    add("generic", "generic accesses", 0.0, |row| {
        Some(row.ours.machine_code.generic_accesses as f64)
    });
    add("spills", "spills and other local accesses", 0.0, |row| {
        Some(row.ours.machine_code.local_accesses as f64)
    });
}

/// The targets on a GPU.
pub fn of_times(grid: &Grid<Timed>) -> Vec<Target> {
    let mut cc = Targets::new(grid, Contender::Cc);
    for (peer, name) in [(Contender::Cuda, "CUDA"), (Contender::Cub, "CUB")] {
        let what = format!("Reductions and streaming loops: time / {name}'s, many iterations");
        cc.add(name, &what, 1.0 / 0.95, |row| {
            let figure = row.ours.relative_to(row.peer(peer)?, 1);
            figure.filter(|_| row.ours.kind != Kind::Other)
        });
    }
    cc.add("upstream", "Time / upstream's", 1.0, |row| {
        worse_size(|size| row.ours.relative_to(row.peer(Contender::Upstream)?, size))
    });
    for (size, name) in SIZE_NAMES.into_iter().enumerate() {
        let what = format!("Mean of time / upstream's, {name}");
        cc.add(None, &what, 0.5, |row| {
            row.ours.relative_to(row.peer(Contender::Upstream)?, size)
        });
    }
    cc.list
}

pub fn table(targets: &[Target]) -> Table<5> {
    let mut table = Table::new(["Target", "Short name", "At most", "Worst or mean", "Holds"]);
    for target in targets {
        if let Some([figure, holds]) = target.outcome() {
            let tag = target.tag.unwrap_or_default().to_owned();
            table.row([target.what.clone(), tag, short(target.limit), figure, holds]);
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_names_its_kernel_and_the_mean_leaves_out_wrong_results() {
        let mut grid = Grid::default();
        let mut insert = |kernel, contender, many: Option<u64>| {
            let mut figures = Figures::default();
            figures.counts[1] = many.map(|warp_instructions| Counts {
                warp_instructions,
                ..Counts::default()
            });
            grid.insert(kernel, contender, figures);
        };
        for (kernel, ours, upstream) in
            [("a", 115, Some(230)), ("b", 116, Some(928)), ("c", 1, None)]
        {
            insert(kernel, Contender::Cc, Some(ours));
            insert(kernel, Contender::Cuda, Some(100));
            insert(kernel, Contender::Upstream, upstream);
        }
        let targets = of_counts(&[], &grid);
        let misses = |kernel| Vec::from_iter(targets.iter().filter_map(|it| it.missed_by(kernel)));
        assert_eq!((misses("a"), misses("b")), (vec![], vec!["many"]));
        let text = table(&targets).to_string();
        assert!(
            text.contains("1.16 (b)") && text.contains("NO, 1 of 3 miss"),
            "{text}"
        );
        assert!(text.contains("0.25 (2 kernels)"), "{text}");
    }
}
