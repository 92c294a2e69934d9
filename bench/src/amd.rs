//! The OpenMP kernels on the AMD simulator, with this runtime and with LLVM's.

use crate::figures::{Contender, Resources, Size, share};
use crate::kernels::Kernel;
use crate::process::measure;
use crate::programs::{Builder, set_work};
use crate::tables::{Section, Table, ratio};
use crate::targets::geometric_mean;
use anyhow::{Context, Result, bail};
use devicertl_toolkit::records::{LaunchStats, StatsFile};
use devicertl_toolkit::{Device, Simulation, Simulator, map_in_parallel, step};
use std::num::NonZero;
use std::path::Path;

pub const CHIP: &str = Simulator::AMD_CHIPS[0];
/// libomptarget's teams have twice [`Size::BLOCK`] threads here, so each gets one iteration, and 80.
const SIZES: [Size; 2] = [Size::new(256, 2), Size::new(16, 160)];
/// The most that the mean may be of upstream's instructions.
const TARGET: f64 = 0.6;

/// One program's launch at each size, unless its result was wrong.
type Launches = [Option<LaunchStats>; 2];

fn launch(
    simulator: &Simulator,
    program: &Path,
    contender: Contender,
    size: Size,
) -> Result<LaunchStats> {
    let stats = tempfile::NamedTempFile::new()?;
    let simulation = Simulation {
        chip: CHIP,
        stats: Some(stats.path().into()),
        ..Simulation::default()
    };
    let mut command = Device::Simulator(simulator.clone(), simulation).command(program)?;
    set_work(&mut command, program, contender, &[size], 1);
    measure(&mut command)?;
    match &StatsFile::read(stats.path())?[..] {
        [launch] => Ok(launch.clone()),
        launches => bail!("there were {} launches instead of one", launches.len()),
    }
}

fn count(
    builder: &Builder<'_>,
    simulator: &Simulator,
    kernel: &Kernel,
    contender: Contender,
) -> Result<Launches> {
    let program = builder.build(contender, kernel)?;
    let [one, many] = SIZES.map(|size| match launch(simulator, &program, contender, size) {
        Err(error) if contender == Contender::Upstream => {
            eprintln!("{} fails with {contender}: {error:#}", kernel.name);
            Ok(None)
        }
        launch => launch.map(Some),
    });
    Ok([one?, many?])
}

fn resources(launch: &LaunchStats) -> Resources {
    Resources {
        registers: launch.registers.unwrap_or(0).into(),
        shared_bytes: launch.shared_bytes.into(),
        stack_bytes: launch.stack_bytes,
        blocks_per_sm: launch.blocks_per_sm.into(),
        threads: launch.block.into_iter().map(u64::from).product(),
    }
}

/// Counts `kernels` with both runtimes. It fails if a result of ours is wrong.
pub fn compare(
    builder: &Builder<'_>,
    simulator: &Simulator,
    kernels: &[Kernel],
    jobs: Option<NonZero<usize>>,
) -> Result<Option<Section>> {
    let kernels: Vec<_> = kernels.iter().filter(|it| it.has(Contender::Cc)).collect();
    let both = |kernel: &&Kernel| {
        let [ours, theirs] = [Contender::Cc, Contender::Upstream].map(|contender| {
            let counted = count(builder, simulator, kernel, contender);
            counted.with_context(|| format!("{} with {contender}", kernel.name))
        });
        Ok([ours?, theirs?])
    };
    let pairs = step("building and counting", || {
        map_in_parallel(&kernels, jobs, both)
            .into_iter()
            .collect::<Result<Vec<_>>>()
    })?;
    let names = kernels.iter().map(|kernel| &*kernel.name);
    Ok(table(&names.zip(pairs).collect::<Vec<_>>()).titled("AMD"))
}

fn relative([ours, theirs]: &[Launches; 2], size: usize) -> Option<f64> {
    let (ours, theirs) = ours[size].as_ref().zip(theirs[size].as_ref())?;
    Some(share(ours.warp_instructions, theirs.warp_instructions))
}

fn table(rows: &[(&str, [Launches; 2])]) -> Table<7> {
    let mut table = Table::new([
        "Kernel",
        "Instructions",
        "Of upstream's",
        "Registers",
        "LDS bytes",
        "Blocks a unit",
        "Misses",
    ]);
    let pair = |texts: [Option<String>; 2]| texts.map(|it| it.unwrap_or("-".into())).join(" / ");
    for (name, launches) in rows {
        let used = launches.each_ref().map(|it| it[0].as_ref().map(resources));
        let of_each =
            |figure: fn(Resources) -> u64| pair(used.map(|it| Some(figure(it?).to_string())));
        let ratios = [0, 1].map(|size| relative(launches, size));
        let is_behind = ratios.iter().flatten().any(|&it| it > 1.0);
        let fills_less =
            matches!(used, [Some(ours), Some(theirs)] if ours.occupancy_behind(&theirs) > 1.0);
        let misses = [
            is_behind.then_some("instructions"),
            fills_less.then_some("occupancy"),
        ];
        table.row([
            (*name).into(),
            pair(
                launches[0]
                    .each_ref()
                    .map(|it| Some(it.as_ref()?.warp_instructions.to_string())),
            ),
            pair(ratios.map(|it| it.map(ratio))),
            of_each(|it| it.registers),
            of_each(|it| it.shared_bytes),
            of_each(|it| it.blocks_per_sm),
            Vec::from_iter(misses.into_iter().flatten()).join(" "),
        ]);
    }
    let means =
        [0, 1].map(|size| geometric_mean(rows.iter().filter_map(|it| relative(&it.1, size))));
    let mut last: [String; 7] = Default::default();
    last[0] = "geometric mean".into();
    last[2] = pair(means.map(|it| Some(ratio(it))));
    if means.iter().any(|&it| it > TARGET) {
        last[6] = format!("above {TARGET}");
    }
    table.row(last);
    table
}
