//! The simulator's own speed and memory, on the default build of each kernel.

use crate::counting::Counter;
use crate::figures::{Contender, Kernel, Size};
use crate::programs::program;
use crate::tables::Table;
use anyhow::Result;
use devicertl_toolkit::{Simulation, step};

/// Enough work for the process's start to be a small part of its time.
const WORK: Size = Size::new(256, 80);
/// The same elements on ever larger grids.
const GRIDS: [Size; 3] = [Size::new(32, 500), Size::new(320, 50), Size::new(3200, 5)];
const RUNS: usize = 3;

pub fn sections(counter: &Counter<'_>, kernels: &[Kernel]) -> Result<[(&'static str, String); 2]> {
    step("measuring the simulator", || {
        Ok([
            (
                "The simulator's speed",
                speed(counter, kernels)?.to_string(),
            ),
            (
                "The simulator's peak memory on triad",
                memory(counter)?.to_string(),
            ),
        ])
    })
}

fn settings(check: bool) -> Simulation {
    Simulation {
        check,
        ..Simulation::default()
    }
}

fn speed(counter: &Counter<'_>, kernels: &[Kernel]) -> Result<Table<5>> {
    let mut table = Table::new([
        "Kernel",
        "Million thread-instructions a second",
        "Plain",
        "With --check",
        "Cost of checking",
    ]);
    for &kernel in kernels {
        counter.builder.kernel(Contender::Devicertl, kernel)?;
        let program = program(&counter.builder.folder, Contender::Devicertl, kernel);
        let fastest = |size, check, runs| {
            (0..runs).try_fold((0, f64::INFINITY), |(_, least), _| {
                let (launch, run) = counter.simulate(&program, kernel, size, settings(check))?;
                anyhow::Ok((
                    launch.thread_instructions,
                    run.processor_time.as_secs_f64().min(least),
                ))
            })
        };
        let (_, start) = fastest(Size::new(1, 1), false, RUNS)?;
        let (instructions, plain) = fastest(WORK, false, RUNS)?;
        let (_, checked) = fastest(WORK, true, 1)?;
        let (plain, checked) = (plain - start, checked - start);
        table.row([
            kernel.to_string(),
            format!("{:.0}", instructions as f64 / plain / 1e6),
            format!("{plain:.2} s"),
            format!("{checked:.2} s"),
            format!("{:.1} times", checked / plain),
        ]);
    }
    Ok(table)
}

fn memory(counter: &Counter<'_>) -> Result<Table<4>> {
    let mut table = Table::new(["Blocks", "Elements a thread", "Plain", "With --check"]);
    counter
        .builder
        .kernel(Contender::Devicertl, Kernel::Triad)?;
    let program = program(&counter.builder.folder, Contender::Devicertl, Kernel::Triad);
    for size in GRIDS {
        let peak = |check| {
            let (_, run) = counter.simulate(&program, Kernel::Triad, size, settings(check))?;
            anyhow::Ok(format!("{} MiB", run.peak_kilobytes / 1024))
        };
        table.row([
            size.teams.to_string(),
            size.per_thread.to_string(),
            peak(false)?,
            peak(true)?,
        ]);
    }
    Ok(table)
}
