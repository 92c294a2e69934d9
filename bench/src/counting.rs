//! Measuring without a GPU: counts and resources from the simulator, and the machine code.

use crate::figures::{Contender, Counts, Figures, Resources, Size};
use crate::kernels::Kernel;
use crate::machine_code;
use crate::process::{Run, measure};
use crate::programs::{Builder, module, set_work};
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::records::{LaunchStats, StatsFile};
use devicertl_toolkit::{DEFAULT_ARCH, Device, Simulation, Simulator};
use std::path::Path;

pub struct Counter<'a> {
    pub builder: Builder<'a>,
    pub simulator: Simulator,
}

impl Counter<'_> {
    /// Builds and runs `kernel`, and leaves its PTX and machine code beside the program.
    pub fn measure(&self, contender: Contender, kernel: &Kernel) -> Result<Figures> {
        let program = self.builder.build(contender, kernel)?;
        let launch = |size| anyhow::Ok(self.simulate(&program, contender, size, false)?.0);
        let one = launch(Size::ONE)?;
        let short = contender.is_plain().then(|| launch(Size::SHORT));
        // Upstream gets some kernels wrong once a team has several chunks, and then takes minutes.
        let many = match contender.is_upstream().then(|| launch(Size::TINY)) {
            Some(Err(error)) if error.to_string().contains("wrong result") => None,
            _ => Some(launch(Size::MANY)?),
        };
        let cubin = match contender.is_openmp() {
            true => machine_code::unpack(&program)?,
            false => module(&program, DEFAULT_ARCH),
        };
        let listing = machine_code::disassemble(self.builder.tools, &cubin)?;
        std::fs::write(program.with_extension("sass"), &listing)?;
        Ok(Figures {
            resources: Resources {
                registers: one
                    .registers
                    .context("the module has no machine code")?
                    .into(),
                shared_bytes: one.shared_bytes.into(),
                stack_bytes: one.stack_bytes,
                blocks_per_sm: one.blocks_per_sm.into(),
                threads: one.block.into_iter().map(u64::from).product(),
            },
            machine_code: machine_code::read(&listing, &one.kernel)?,
            counts: [(Some(&one), Size::ONE), (many.as_ref(), Size::MANY)]
                .map(|(launch, size)| Some(counts(launch?, size))),
            short_instructions: short.transpose()?.map(|it| it.warp_instructions),
            fingerprint: kernel.fingerprint.clone(),
            ptxas: self.builder.ptxas.clone(),
        })
    }

    /// Runs the kernel of `program` once. The program fails if the result is wrong.
    pub fn simulate(
        &self,
        program: &Path,
        contender: Contender,
        size: Size,
        check: bool,
    ) -> Result<(LaunchStats, Run)> {
        let scratch = tempfile::tempdir()?;
        let stats = scratch.path().join("stats.json");
        let simulation = Simulation {
            check,
            stats: Some(stats.clone()),
            ..Simulation::default()
        };
        let mut command = Device::Simulator(self.simulator.clone(), simulation).command(program)?;
        set_work(&mut command, program, contender, &[size], 1);
        let run = measure(&mut command)?;
        let launches = StatsFile::read(&stats)?;
        let [launch] = &launches[..] else {
            bail!("there were {} launches instead of one", launches.len());
        };
        // The device link step may choose another grid, and a twin may follow it.
        ensure!(
            !(contender.is_upstream() && size.is_forced) || launch.grid == [size.teams, 1, 1],
            "libomptarget's grid was {:?}, not {} teams",
            launch.grid,
            size.teams
        );
        Ok((launch.clone(), run))
    }
}

fn counts(launch: &LaunchStats, size: Size) -> Counts {
    Counts {
        warp_instructions: launch.warp_instructions,
        global_sectors: launch.global_sectors,
        barriers: launch.barriers,
        atomics: launch.atomics,
        fences: launch.fences,
        heap_calls: launch.heap_calls,
        global_atomics: launch.global_atomics,
        allocations: launch.allocations,
        copies: launch.copies_in + launch.copies_out,
        estimated_nanoseconds: launch
            .demand
            .map_or(0, |it| crate::estimate::nanoseconds(it, size)),
    }
}
