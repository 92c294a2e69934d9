//! Writes launches and copies to the statistics, the profile and the journal, as asked for.

use std::io;

use amdsim::{Dispatch, Finished};
use ptxsim_common::ending::{note, stop};
use ptxsim_records::{Event, LaunchStats, Place, Shape};

use crate::settings::Settings;

/// The devices share one pool of memory, so a copy counts for the nearest launch on any of them.
const ALL_DEVICES: u32 = 0;

pub struct Recorder {
    chip: &'static str,
    files: ptxsim_records::Recorder,
    has_launched: bool,
}

impl Recorder {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let (stats, profile) = (settings.stats.as_deref(), settings.profile.as_deref());
        let files = ptxsim_records::Recorder::open(stats, profile);
        Ok(Self {
            chip: settings.options.chip.name(),
            files: files.map_err(|error| format!("cannot write the statistics: {error}"))?,
            has_launched: false,
        })
    }

    pub fn launch_starts(&self) {
        if !self.has_launched {
            note(Event::Launch);
        }
    }

    pub fn launch_ends(&mut self, dispatch: &Dispatch, device: u32, finished: Finished) {
        let Finished {
            kernel,
            descriptor,
            occupancy,
            mut counts,
            ..
        } = finished;
        let registers = Some(descriptor.vector_registers());
        let stack_bytes = finished.stack_bytes.max(descriptor.stack_bytes().into());
        counts.global_atomics = finished.global_atomics;
        let stats = LaunchStats {
            kernel: kernel.clone(),
            process: std::process::id(),
            device,
            grid: dispatch.grid(),
            block: dispatch.block,
            warp_instructions: counts.warp_instructions,
            thread_instructions: counts.thread_instructions,
            barriers: counts.barriers,
            atomics: counts.atomics,
            global_atomics: counts.global_atomics,
            fences: finished.cache_controls,
            global_sectors: counts.global_sectors,
            registers,
            shared_bytes: descriptor.lds_bytes(),
            stack_bytes,
            blocks_per_sm: occupancy.blocks,
            ..LaunchStats::default()
        };
        let shape = Shape {
            chip: Some(self.chip.into()),
            grid: dispatch.grid(),
            block: dispatch.block,
            registers,
            stack_bytes,
            shared_bytes: descriptor.lds_bytes(),
            dynamic_shared_bytes: dispatch.lds_bytes.saturating_sub(descriptor.lds_bytes()),
            blocks_per_sm: occupancy.blocks,
            warps_per_sm: occupancy.waves,
            occupancy_limit: occupancy.limit.into(),
            ..Shape::default()
        };
        let whole = Place {
            function: kernel.clone(),
            ..Place::default()
        };
        self.has_launched = true;
        or_stop(
            self.files
                .launch(ALL_DEVICES, stats, shape, vec![(whole, counts)]),
        );
    }

    pub fn allocation(&mut self) {
        or_stop(self.files.allocation(ALL_DEVICES));
    }

    pub fn copy_to_device(&mut self, bytes: u64) {
        or_stop(self.files.copy_in(ALL_DEVICES, bytes));
    }

    pub fn copy_from_device(&mut self, bytes: u64) {
        or_stop(self.files.copy_out(ALL_DEVICES, bytes));
    }
}

fn or_stop(written: io::Result<()>) {
    if let Err(error) = written {
        stop(format_args!(
            "amdsim: cannot write the statistics or the profile: {error}"
        ));
    }
}
