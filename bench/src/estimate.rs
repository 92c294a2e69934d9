//! Fits the costs behind `estimated_microseconds` to a GPU's times, and shows how well they predict.
//!
//! The samples are the twins and upstream's kernels, whose code does not change with ours.

use crate::counting::Counter;
use crate::figures::{Contender, Figures, Grid, Size};
use crate::kernels::Kernel;
use crate::tables::{Section, Table, ratio};
use crate::timing::Timed;
use anyhow::{Context, Result};
use devicertl_toolkit::map_in_parallel;
use devicertl_toolkit::records::{Costs, Demand};
use std::num::NonZero;

pub const DEMANDS: &str = "bench/demands.json";
/// The share of launches whose estimate must be within a factor of two.
const WANTED: f64 = 0.9;

/// For each size that has a time, what the launch asked of the GPU.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Demands {
    demands: [Option<Demand>; 2],
}

struct Sample<'a> {
    kernel: &'a str,
    contender: Contender,
    demand: Demand,
    microseconds: f64,
}

impl Sample<'_> {
    /// The estimate over the measured time.
    fn ratio(&self, costs: &Costs) -> f64 {
        costs.estimate(&self.demand).microseconds / self.microseconds
    }
}

/// Simulates the launches that have `times`.
pub fn count(
    counter: &Counter<'_>,
    kernels: &[Kernel],
    times: &Grid<Timed>,
    jobs: Option<NonZero<usize>>,
) -> Result<Grid<Demands>> {
    let peers = [Contender::Cuda, Contender::Upstream];
    let pairs = kernels.iter().flat_map(|it| peers.map(|peer| (it, peer)));
    let work = pairs.filter_map(|(it, peer)| Some((it, peer, times.get(&it.name, peer)?)));
    let work = Vec::from_iter(work);
    let counted = map_in_parallel(&work, jobs, |&(kernel, peer, timed)| {
        let program = counter.builder.build(peer, kernel)?;
        let mut demands = [None; 2];
        for (index, size) in [Size::ONE, Size::MANY].into_iter().enumerate() {
            if timed.times[index].is_some() {
                let demand = counter.simulate(&program, peer, size, false)?.0.demand;
                let demand = demand.context("the simulator has left out the demand")?;
                demands[index] = Some(at_full_size(demand, size));
            }
        }
        anyhow::Ok(Demands { demands })
    });
    let mut grid = Grid::default();
    for ((kernel, peer, _), demands) in work.into_iter().zip(counted) {
        grid.insert(&kernel.name, peer, demands?);
    }
    Ok(grid)
}

/// A GPU has timed more teams than were counted, with the same work each.
fn at_full_size(mut demand: Demand, counted: Size) -> Demand {
    for total in [
        &mut demand.blocks,
        &mut demand.total.instructions,
        &mut demand.total.loads,
        &mut demand.cache_sectors,
        &mut demand.memory_sectors,
        &mut demand.slice_atomics,
        &mut demand.serial_atomics,
        &mut demand.heap_calls,
    ] {
        *total *= u64::from(Size::DEFAULT_TEAMS / counted.teams);
    }
    demand
}

/// The estimate for the launch that a GPU times, from the `demand` of the one that was `counted`.
pub fn nanoseconds(demand: Demand, counted: Size) -> u64 {
    (1000.0
        * Costs::H200
            .estimate(&at_full_size(demand, counted))
            .microseconds)
        .round() as u64
}

/// Our estimates beside those of the twins and of upstream.
pub fn of_counts(grid: &Grid<Figures>) -> Option<Section> {
    let mut table = Table::new([
        "Kernel",
        "Estimated microseconds",
        "Of CUDA's",
        "Of upstream's",
    ]);
    for (kernel, _) in grid.of(Contender::Cc) {
        let time = |contender, size: usize| {
            Some(grid.get(kernel, contender)?.counts[size]?.estimated_nanoseconds as f64 / 1000.0)
        };
        let pair = |cell: &dyn Fn(usize) -> Option<String>| {
            [0, 1]
                .map(|size| cell(size).unwrap_or("-".into()))
                .join(" / ")
        };
        let against =
            |peer| pair(&|size| Some(ratio(time(Contender::Cc, size)? / time(peer, size)?)));
        let own = pair(&|size| Some(format!("{:.1}", time(Contender::Cc, size)?)));
        table.row([
            kernel.into(),
            own,
            against(Contender::Cuda),
            against(Contender::Upstream),
        ]);
    }
    table.titled("Estimates")
}

fn samples<'a>(demands: &'a Grid<Demands>, times: &Grid<Timed>) -> Vec<Sample<'a>> {
    let of_sizes = |(kernel, contender, counted): (&'a str, _, &'a Demands)| {
        [0, 1].map(|size| {
            Some(Sample {
                kernel,
                contender,
                demand: counted.demands[size]?,
                microseconds: times.get(kernel, contender)?.times[size]?.microseconds,
            })
        })
    };
    demands.iter().flat_map(of_sizes).flatten().collect()
}

/// What a fit starts from: the H200's data sheet, and round figures for the rest.
const NOMINAL: Costs = Costs([4000.0, 0.5, 0.14, 0.14, 0.0067, 0.5, 1.0, 2.0, 100.0, 100.0]);

/// How many launches a nominal cost counts for.
const PRIOR_WEIGHT: f64 = 0.25;

/// The costs at which the logarithms of the ratios are smallest, found by changing one at a time.
fn fit(samples: &[&Sample<'_>]) -> Costs {
    let error = |costs: &Costs| {
        let errors = samples.iter().map(|it| it.ratio(costs).ln().powi(2));
        // No timed launch leaves the GPU idle, so the times alone would let the latencies vanish.
        let shifts = costs
            .0
            .iter()
            .zip(NOMINAL.0)
            .map(|(cost, nominal)| (cost / nominal).ln().powi(2));
        errors.sum::<f64>() + PRIOR_WEIGHT * shifts.sum::<f64>()
    };
    let (mut best, mut least) = (NOMINAL, error(&NOMINAL));
    for step in [2.0, 1.4, 1.2, 1.1, 1.05, 1.02, 1.02] {
        for (index, factor) in (0..best.0.len()).flat_map(|it| [(it, step), (it, 1.0 / step)]) {
            loop {
                let mut changed = best;
                changed.0[index] *= factor;
                match error(&changed) {
                    smaller if smaller < least * 0.999 => (best, least) = (changed, smaller),
                    _ => break,
                }
            }
        }
    }
    best
}

/// Each sample with its ratio under a fit that has seen no launch of its kernel.
fn left_out<'s, 'a>(samples: &'s [Sample<'a>]) -> Vec<(&'s Sample<'a>, f64)> {
    let mut ratios = Vec::new();
    for own in samples.chunk_by(|left, right| left.kernel == right.kernel) {
        let others = samples.iter().filter(|it| it.kernel != own[0].kernel);
        let costs = fit(&Vec::from_iter(others));
        ratios.extend(own.iter().map(|it| (it, it.ratio(&costs))));
    }
    ratios
}

fn is_close(ratio: f64) -> bool {
    (0.5..=2.0).contains(&ratio)
}

/// The fitted costs, and the test on kernels that were left out.
pub fn tables(demands: &Grid<Demands>, times: &Grid<Timed>) -> Vec<Section> {
    let samples = samples(demands, times);
    let fitted = fit(&Vec::from_iter(&samples));
    let mut costs = Table::new(["Work", "Nanoseconds, fitted", "In use"]);
    for (index, name) in Costs::NAMES.into_iter().enumerate() {
        let [fitted, used] = [fitted, Costs::H200].map(|it| format!("{:.2e}", it.0[index]));
        let plain = |text: String| text.parse::<f64>().map_or(text, |it| it.to_string());
        costs.row([name.into(), plain(fitted), plain(used)]);
    }

    let ratios = left_out(&samples);
    let close = ratios.iter().filter(|it| is_close(it.1)).count();
    let mut misses = Table::new(["Left out of the fit", "Microseconds", "Estimate / time"]);
    for (sample, figure) in ratios.iter().filter(|it| !is_close(it.1)) {
        let name = format!("{} ({})", sample.kernel, sample.contender);
        misses.row([name, format!("{:.1}", sample.microseconds), ratio(*figure)]);
    }
    let share = close as f64 / ratios.len() as f64;
    misses.row([
        format!("The other {close} of {} launches", ratios.len()),
        String::new(),
        format!(
            "0.5 to 2: {:.0}%, for a target of {:.0}%",
            100.0 * share,
            100.0 * WANTED
        ),
    ]);
    let sections = [
        costs.titled("The estimate's costs"),
        misses.titled("The estimate's misses"),
    ];
    sections.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    #[test]
    fn the_costs_in_use_are_the_fit_and_predict_kernels_that_it_has_not_seen() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let demands = Grid::read(&root.join(DEMANDS)).unwrap();
        let samples = samples(
            &demands,
            &Grid::read(&root.join(crate::RECORDED_TIMES)).unwrap(),
        );
        let fitted = fit(&Vec::from_iter(&samples));
        for (fitted, used) in fitted.0.into_iter().zip(Costs::H200.0) {
            assert!((fitted / used - 1.0).abs() < 0.05, "{fitted} and {used}");
        }
        let share = |close: usize| close as f64 / samples.len() as f64;
        assert!(
            share(
                left_out(&samples)
                    .iter()
                    .filter(|it| is_close(it.1))
                    .count()
            ) >= WANTED
        );
        let doubled = Costs(fitted.0.map(|it| 2.0 * it));
        assert!(
            share(
                samples
                    .iter()
                    .filter(|it| is_close(it.ratio(&doubled)))
                    .count()
            ) < WANTED
        );
    }
}
