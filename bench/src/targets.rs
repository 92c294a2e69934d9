//! The project's speed targets, and the gate against the recorded figures.

use crate::figures::{Build, Contender, Figures, Grid, Kernel, Report, SIZES, all};
use crate::tables::{Table, ratio};
use crate::timing::Time;

const REDUCTIONS: [Kernel; 2] = [Kernel::Dot, Kernel::Moments];

/// A figure that should not exceed its limit.
pub struct Target {
    contender: Contender,
    what: String,
    figure: f64,
    /// The kernel that gave the figure, if it is the worst of several.
    worst: Option<Kernel>,
    limit: f64,
}

impl Target {
    fn holds(&self) -> bool {
        self.figure <= self.limit
    }
}

/// Collects one contender's targets. A target whose figures were not measured is left out.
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

    /// The largest `figure` among `kernels`.
    fn each(
        &mut self,
        what: &str,
        kernels: &[Kernel],
        limit: f64,
        figure: impl Fn(Kernel, &T) -> Option<f64>,
    ) {
        let figures = kernels.iter().filter_map(|&kernel| {
            Some((
                figure(kernel, self.grid.get(kernel, self.contender)?)?,
                kernel,
            ))
        });
        if let Some((figure, kernel)) = figures.max_by(|a, b| a.0.total_cmp(&b.0)) {
            let worst = (kernels.len() > 1 && figure > 0.0).then_some(kernel);
            self.list.push(Target {
                contender: self.contender,
                what: what.to_owned(),
                figure,
                worst,
                limit,
            });
        }
    }

    /// The largest ratio to `peer` among `kernels`.
    fn against(
        &mut self,
        what: &str,
        kernels: &[Kernel],
        peer: Contender,
        limit: f64,
        figure: impl Fn(&T) -> Option<f64>,
    ) {
        let grid = self.grid;
        self.each(what, kernels, limit, |kernel, ours| {
            Some(figure(ours)? / figure(grid.get(kernel, peer)?)?)
        });
    }
}

fn number(count: u64) -> Option<f64> {
    Some(count as f64)
}

fn openmp(grid: &Grid<Figures>, build: Build) -> Vec<Target> {
    let every: &[Kernel] = &all().collect::<Vec<_>>();
    let upstream = build.upstream();
    let mut targets = Targets::new(grid, build.ours());
    let instructions = |figures: &Figures| number(figures.large?.warp_instructions);
    for kernel in REDUCTIONS {
        let what = |figure| format!("{kernel}, large: {figure}");
        targets.against(
            &what("instructions / upstream's"),
            &[kernel],
            upstream,
            0.25,
            instructions,
        );
        targets.against(
            &what("barriers / upstream's"),
            &[kernel],
            upstream,
            0.1,
            |it| number(it.large?.barriers),
        );
        targets.against(
            &what("instructions / CUDA's"),
            &[kernel],
            Contender::Cuda,
            1.5,
            instructions,
        );
    }
    for (size, counts) in SIZES {
        let instructions = |figures: &Figures| number(counts(figures)?.warp_instructions);
        let of = |kernel, contender| instructions(grid.get(kernel, contender)?);
        let is_wrong = |kernel| {
            grid.get(kernel, upstream)
                .is_some_and(|it| counts(it).is_none())
        };
        let (left_out, others): (Vec<_>, Vec<_>) =
            all().partition(|&kernel| kernel == Kernel::Triad || is_wrong(kernel));
        let left_out: Vec<_> = left_out.iter().map(Kernel::to_string).collect();
        let ratios: Option<Vec<_>> = others
            .into_iter()
            .map(|kernel| Some(of(kernel, build.ours())? / of(kernel, upstream)?))
            .collect();
        targets.list.extend(ratios.map(|ratios| {
            Target {
                contender: build.ours(),
                what: format!(
                    "all but {}, {size}: instructions / upstream's, geometric mean",
                    left_out.join(" and ")
                ),
                figure: ratios
                    .iter()
                    .product::<f64>()
                    .powf(1.0 / ratios.len() as f64),
                worst: None,
                limit: 0.5,
            }
        }));
        targets.against(
            &format!("each, {size}: instructions / upstream's"),
            every,
            upstream,
            1.0,
            instructions,
        );
    }
    let triad = &[Kernel::Triad];
    targets.each("triad: registers", triad, 32.0, |_, it| {
        number(it.resources.registers)
    });
    if build == Build::Lto {
        targets.each("triad: shared bytes", triad, 0.0, |_, it| {
            number(it.resources.shared_bytes)
        });
        targets.each("triad: barriers", triad, 0.0, |_, it| {
            number(it.small.barriers + it.large?.barriers)
        });
    }
    targets.each("each: registers", every, 40.0, |_, it| {
        number(it.resources.registers)
    });
    targets.each("each: spilled bytes", every, 0.0, |_, it| {
        number(it.spill_bytes)
    });
    targets.each("each: heap calls", every, 0.0, |_, it| {
        number(it.small.heap_calls + it.large?.heap_calls)
    });
    targets.each(
        "each: resources that differ beside the others",
        every,
        0.0,
        |_, it| {
            let (alone, beside) = (it.resources, it.scaling?.beside_others);
            let same = [
                alone.registers == beside.registers,
                alone.shared_bytes == beside.shared_bytes,
                alone.stack_bytes == beside.stack_bytes,
            ];
            Some(same.into_iter().filter(|same| !same).count() as f64)
        },
    );
    targets.each(
        "each: growth with ten times the elements",
        every,
        11.0,
        |_, it| Some(it.scaling?.ten_times_elements),
    );
    targets.each(
        "each: growth with ten times the teams",
        every,
        11.0,
        |_, it| Some(it.scaling?.ten_times_teams),
    );
    targets.against(
        "each: time to compile and link / upstream's",
        every,
        upstream,
        1.0,
        |it| it.build_seconds,
    );
    targets.list
}

/// The targets that need no GPU.
pub fn of_counts(grid: &Grid<Figures>) -> Vec<Target> {
    let mut rust = Targets::new(grid, Contender::Rust);
    let dot = &[Kernel::Dot];
    for (size, counts) in SIZES {
        let what = format!("dot, {size}: instructions / CUDA's");
        rust.against(&what, dot, Contender::Cuda, 1.1, |it| {
            number(counts(it)?.warp_instructions)
        });
    }
    rust.against("dot: registers / CUDA's", dot, Contender::Cuda, 1.0, |it| {
        number(it.resources.registers)
    });
    all()
        .flat_map(|build| openmp(grid, build))
        .chain(rust.list)
        .collect()
}

/// The targets on a GPU.
pub fn of_times(grid: &Grid<Time>) -> Vec<Target> {
    let time = |time: &Time| Some(time.milliseconds);
    let of_build = |build: Build| {
        let mut targets = Targets::new(grid, build.ours());
        targets.against(
            "dot, moments: time / upstream's",
            &REDUCTIONS,
            build.upstream(),
            0.5,
            time,
        );
        targets.against(
            "dot, moments: time / CUDA's",
            &REDUCTIONS,
            Contender::Cuda,
            1.0 / 0.9,
            time,
        );
        targets.against(
            "triad: time / CUDA's",
            &[Kernel::Triad],
            Contender::Cuda,
            1.02,
            time,
        );
        targets.against(
            "each: time / upstream's",
            &all().collect::<Vec<_>>(),
            build.upstream(),
            1.0,
            time,
        );
        targets.list
    };
    all().flat_map(of_build).collect()
}

pub fn table(targets: &[Target]) -> Table<5> {
    let mut table = Table::new(["Contender", "Target", "Figure", "At most", "Holds"]);
    let short = |figure: f64| {
        if figure.fract() == 0.0 {
            figure.to_string()
        } else {
            ratio(figure)
        }
    };
    for target in targets {
        let worst = target
            .worst
            .map(|kernel| format!(" ({kernel})"))
            .unwrap_or_default();
        table.row([
            target.contender.to_string(),
            target.what.clone(),
            short(target.figure) + &worst,
            short(target.limit),
            if target.holds() { "yes" } else { "NO" }.to_owned(),
        ]);
    }
    table
}

/// Each of our figures in `now` that is worse than in `recorded`, or has no record.
pub fn regressions(now: &Report, recorded: &Report) -> Vec<String> {
    let gated = |figures: &Figures| {
        let counts = SIZES.into_iter().flat_map(|(size, counts)| {
            counts(figures)
                .unwrap_or_default()
                .named()
                .map(|(name, count)| (format!("{name} at the {size} size"), count))
        });
        let resources = [
            ("registers", figures.resources.registers),
            ("shared bytes", figures.resources.shared_bytes),
            (
                "stack bytes",
                figures.resources.stack_bytes.unwrap_or(u64::MAX),
            ),
            ("spilled bytes", figures.spill_bytes),
        ];
        let resources = resources
            .into_iter()
            .filter(|_| now.ptxas == recorded.ptxas);
        counts
            .chain(resources.map(|(name, value)| (name.to_owned(), value)))
            .collect::<Vec<_>>()
    };
    let mut worse = Vec::new();
    for (kernel, contender, figures) in now
        .kernels
        .iter()
        .filter(|(_, contender, _)| contender.is_ours())
    {
        let Some(record) = recorded.kernels.get(kernel, contender) else {
            worse.push(format!("{kernel} with {contender}: nothing is recorded"));
            continue;
        };
        for ((name, value), (_, before)) in gated(figures).into_iter().zip(gated(record)) {
            if value > before {
                worse.push(format!(
                    "{kernel} with {contender}: {name} rose from {before} to {value}"
                ));
            }
        }
    }
    worse
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(contender: Contender, change: impl Fn(Kernel, &mut Figures)) -> Report {
        let mut report = Report::default();
        for kernel in all() {
            for each in all() {
                let mut figures = Figures::default();
                figures.large.get_or_insert_default().warp_instructions = 100;
                if each == contender {
                    change(kernel, &mut figures);
                }
                report.kernels.insert(kernel, each, figures);
            }
        }
        report
    }

    #[test]
    fn a_target_shows_the_worst_kernel_and_the_mean_leaves_out_triad() {
        let report = report(Contender::Devicertl, |kernel, figures| {
            figures.large.get_or_insert_default().warp_instructions =
                if kernel == Kernel::Triad { 101 } else { 25 };
        });
        let targets = of_counts(&report.kernels);
        let find = |what| {
            targets
                .iter()
                .find(|target| target.what.starts_with(what))
                .unwrap()
        };
        let each = find("each, large");
        assert_eq!((each.worst, each.holds()), (Some(Kernel::Triad), false));
        assert!((find("all but triad, large").figure - 0.25).abs() < 1e-9);
        assert!(find("dot, large: instructions / upstream's").holds());
    }

    #[test]
    fn the_gate_names_what_got_worse() {
        let recorded = report(Contender::Devicertl, |_, _| ());
        let mut now = report(Contender::DevicertlLto, |kernel, figures| {
            figures.large.get_or_insert_default().warp_instructions -= 1;
            figures.small.fences = u64::from(kernel == Kernel::Gemv);
            figures.resources.registers = u64::from(kernel == Kernel::Nested);
        });
        let fences = "gemv with devicertl-lto: fences at the small size rose from 0 to 1";
        assert_eq!(
            regressions(&now, &recorded),
            [
                fences,
                "nested with devicertl-lto: registers rose from 0 to 1"
            ]
        );
        now.ptxas = "another".into();
        assert_eq!(regressions(&now, &recorded), [fences]);
        assert!(regressions(&recorded, &recorded).is_empty());
        assert!(!regressions(&recorded, &Report::default()).is_empty());
    }
}
