//! Writes launches and copies to the statistics, the profile and the journal, as asked for.

use std::io;

use ptxsim::{Counts, Launch, Place, Stats};
use ptxsim_cubin::Occupancy;
use ptxsim_records::{Costs, Demand, Event, LaunchStats, Shape};

use crate::driver::Ordinal;
use crate::fault::{note, stop};
use crate::function::Function;
use crate::settings::Settings;

pub struct Recorder {
    sm: u32,
    files: ptxsim_records::Recorder,
    has_launched: bool,
}

/// A launch that has run to its end.
pub struct Finished<'a> {
    pub function: &'a Function,
    pub launch: &'a Launch<'a>,
    pub occupancy: Occupancy,
    pub stats: Stats,
    pub places: Vec<(Place, Counts)>,
}

impl Recorder {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let stats = settings.stats.as_deref();
        let files = ptxsim_records::Recorder::open(stats, settings.profile.as_deref());
        let path = stats.unwrap_or("the statistics".as_ref()).display();
        Ok(Self {
            sm: settings.options.sm,
            files: files.map_err(|error| format!("cannot write {path}: {error}"))?,
            has_launched: false,
        })
    }

    pub fn launch_starts(&mut self) {
        if !std::mem::replace(&mut self.has_launched, true) {
            note(Event::Launch);
        }
    }

    pub fn launch_ends(&mut self, finished: Finished<'_>) {
        let (stats, shape) = (finished.launch_stats(), finished.shape(self.sm));
        or_stop(
            self.files
                .launch(stats.device, stats, shape, finished.places),
        );
    }

    pub fn allocation(&mut self, gpu: Ordinal) {
        or_stop(self.files.allocation(gpu as u32));
    }

    pub fn copy_to(&mut self, gpu: Ordinal, bytes: usize) {
        or_stop(self.files.copy_in(gpu as u32, bytes as u64));
    }

    pub fn copy_from(&mut self, gpu: Ordinal, bytes: usize) {
        or_stop(self.files.copy_out(gpu as u32, bytes as u64));
    }
}

fn or_stop(written: io::Result<()>) {
    if let Err(error) = written {
        stop(format_args!(
            "ptxsim: cannot write the statistics or the profile: {error}"
        ));
    }
}

impl Finished<'_> {
    fn registers(&self) -> Option<u32> {
        self.function.resources().map(|it| it.registers)
    }

    fn shared_bytes(&self) -> u32 {
        let resources = self.function.resources();
        resources.map_or(self.function.own_shared_bytes, |it| it.shared_bytes)
    }

    /// What the linker worked out, unless recursion or `alloca` took more.
    fn stack_bytes(&self) -> u64 {
        match self.function.resources().and_then(|it| it.stack_bytes) {
            Some(bytes) if !self.function.kernel.can_overflow() => bytes.into(),
            sized => self.stats.stack_bytes.max(sized.unwrap_or(0).into()),
        }
    }

    fn demand(&self) -> Demand {
        Demand {
            blocks_per_sm: self.occupancy.blocks.into(),
            ..self.stats.demand
        }
    }

    fn launch_stats(&self) -> LaunchStats {
        LaunchStats {
            kernel: self.function.kernel.name().into(),
            process: std::process::id(),
            device: self.function.gpu as u32,
            grid: self.launch.grid,
            block: self.launch.block,
            warp_instructions: self.stats.warp_instructions,
            thread_instructions: self.stats.thread_instructions,
            barriers: self.stats.barriers,
            atomics: self.stats.atomics,
            global_atomics: self.stats.global_atomics,
            fences: self.stats.fences,
            heap_calls: self.stats.heap_calls,
            global_sectors: self.stats.global_sectors,
            registers: self.registers(),
            shared_bytes: self.shared_bytes(),
            stack_bytes: self.stack_bytes(),
            blocks_per_sm: self.occupancy.blocks,
            estimated_microseconds: Some(Costs::H200.estimate(&self.demand()).microseconds),
            demand: Some(self.demand()),
            ..LaunchStats::default()
        }
    }

    fn shape(&self, sm: u32) -> Shape {
        let variables = self.function.kernel.shared_variables();
        Shape {
            sm,
            chip: None,
            grid: self.launch.grid,
            block: self.launch.block,
            registers: self.registers(),
            stack_bytes: self.stack_bytes(),
            spill_bytes: self.function.machine_code.map(|code| code.spill_bytes),
            shared_bytes: self.shared_bytes(),
            shared_variables: variables.map(|(name, size)| (name.into(), size)).collect(),
            dynamic_shared_bytes: self.launch.dynamic_shared,
            blocks_per_sm: self.occupancy.blocks,
            warps_per_sm: self.occupancy.warps,
            occupancy_limit: self.occupancy.limit.to_string(),
            bound: Some(Costs::H200.estimate(&self.demand()).bound),
        }
    }
}
