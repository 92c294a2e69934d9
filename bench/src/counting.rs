//! Measuring without a GPU: resources from ptxas, counts from the simulator, time to build.

use crate::figures::{Contender, Counts, Figures, Grid, Kernel, Scaling, Size};
use crate::process::{Run, measure};
use crate::programs::{Builder, program, set_launch, upstream_is_wrong};
use crate::resources::{Usage, disassemble, unpack};
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::{DEFAULT_ARCH, Device, Simulation, Simulator, step};
use serde::Deserialize;
use std::path::Path;

/// A build's time is the least of this many.
const BUILD_RUNS: usize = 3;

/// An entry of the simulator's statistics file.
#[derive(Clone, Copy, Deserialize)]
pub struct Launch {
    grid: [u32; 3],
    block: [u32; 3],
    pub thread_instructions: u64,
    #[serde(flatten)]
    counts: Counts,
}

pub struct Counter<'a> {
    pub builder: Builder<'a>,
    pub simulator: Simulator,
    pub times_builds: bool,
    /// Whether to measure [`Scaling`].
    pub scales: bool,
}

impl Counter<'_> {
    /// Adds the figures of `contender` for those of `kernels` that it has.
    pub fn measure(
        &self,
        contender: Contender,
        kernels: &[Kernel],
        grid: &mut Grid<Figures>,
    ) -> Result<()> {
        let kernels: Vec<_> = kernels
            .iter()
            .copied()
            .filter(|&kernel| contender.has(kernel))
            .collect();
        if kernels.is_empty() {
            return Ok(());
        }
        if contender.build().is_none() {
            let (usage, log) = step(&format!("building {contender}"), || {
                self.hand_written(contender)
            })?;
            for kernel in kernels {
                let figures = step(&format!("{kernel} with {contender}"), || {
                    self.figures(contender, kernel, &usage, &log)
                })?;
                grid.insert(kernel, contender, figures);
            }
            return Ok(());
        }
        let together = (self.scales && contender.is_ours())
            .then(|| self.together(contender))
            .transpose()?;
        for kernel in kernels {
            let figures = step(&format!("{kernel} with {contender}"), || {
                self.openmp(contender, kernel, together.as_ref())
            })?;
            grid.insert(kernel, contender, figures);
        }
        Ok(())
    }

    fn hand_written(&self, contender: Contender) -> Result<(Usage, String)> {
        let tools = self.builder.tools;
        let ptx = self.builder.hand_written(contender)?;
        let cubin = ptx.with_extension("cubin");
        let run = measure(
            tools
                .cuda("ptxas")
                .args(["-v", "-arch", DEFAULT_ARCH, "-o"])
                .arg(&cubin)
                .arg(&ptx),
        )?;
        disassemble(tools, &cubin)?;
        Ok((Usage::of(tools, &cubin)?, run.messages))
    }

    fn together(&self, contender: Contender) -> Result<Usage> {
        let product =
            program(&self.builder.folder, contender, Kernel::Dot).with_file_name("together");
        self.builder.openmp(contender, "together.c", &product)?;
        Usage::of(self.builder.tools, &unpack(&product)?)
    }

    fn openmp(
        &self,
        contender: Contender,
        kernel: Kernel,
        together: Option<&Usage>,
    ) -> Result<Figures> {
        let compilation = self.builder.kernel(contender, kernel)?;
        let program = program(&self.builder.folder, contender, kernel);
        let cubin = unpack(&program)?;
        disassemble(self.builder.tools, &cubin)?;
        let usage = Usage::of(self.builder.tools, &cubin)?;
        let mut figures = self.figures(contender, kernel, &usage, &compilation.messages)?;
        if self.times_builds {
            let mut least = compilation.processor_time;
            for _ in 1..BUILD_RUNS {
                least = least.min(self.builder.kernel(contender, kernel)?.processor_time);
            }
            figures.build_seconds = Some(least.as_millis() as f64 / 1e3);
        }
        if let Some(together) = together {
            let instructions =
                |size| anyhow::Ok(self.count(&program, kernel, size)?.warp_instructions as f64);
            let tenth = Size::new(Size::LARGE.teams, Size::LARGE.per_thread / 10);
            let teams = Size::GPU.teams;
            figures.scaling = Some(Scaling {
                beside_others: together.resources(kernel)?,
                ten_times_elements: instructions(Size::LARGE)? / instructions(tenth)?,
                ten_times_teams: instructions(Size::new(teams, 1))?
                    / instructions(Size::new(teams / 10, 1))?,
            });
        }
        Ok(figures)
    }

    fn figures(
        &self,
        contender: Contender,
        kernel: Kernel,
        usage: &Usage,
        log: &str,
    ) -> Result<Figures> {
        let program = program(&self.builder.folder, contender, kernel);
        let wrong = upstream_is_wrong(contender, |size| self.count(&program, kernel, size))?;
        Ok(Figures {
            resources: usage.resources(kernel)?,
            spill_bytes: usage.spill_bytes(kernel, log)?,
            small: self.count(&program, kernel, Size::SMALL)?,
            large: (!wrong)
                .then(|| self.count(&program, kernel, Size::LARGE))
                .transpose()?,
            ..Figures::default()
        })
    }

    fn count(&self, program: &Path, kernel: Kernel, size: Size) -> Result<Counts> {
        Ok(self
            .simulate(program, kernel, size, Simulation::default())?
            .0
            .counts)
    }

    /// Runs `kernel` once. The program fails if the result is wrong.
    pub fn simulate(
        &self,
        program: &Path,
        kernel: Kernel,
        size: Size,
        simulation: Simulation,
    ) -> Result<(Launch, Run)> {
        let stats = self.builder.folder.join("launch.json");
        // A file from an earlier run must not stand in for a run that launched nothing.
        std::fs::write(&stats, "[]")?;
        let simulation = Simulation {
            stats: Some(stats.clone()),
            ..simulation
        };
        let mut command = Device::Simulator(self.simulator.clone(), simulation).command(program)?;
        set_launch(&mut command, kernel, size, 1);
        let run = measure(&mut command)?;
        let launches: Vec<Launch> =
            serde_json::from_slice(&std::fs::read(&stats)?).context("bad statistics")?;
        let [launch @ Launch { grid, block, .. }] = launches[..] else {
            bail!("there were {} launches instead of one", launches.len());
        };
        ensure!(
            (grid, block) == ([size.teams, 1, 1], [Size::BLOCK, 1, 1]),
            "the launch was {grid:?} by {block:?}, which differs from the other contenders'"
        );
        Ok((launch, run))
    }
}
