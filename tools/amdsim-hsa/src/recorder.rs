//! Writes launches and copies to the statistics, the profile and the journal, as asked for.

use std::io;

use amdsim::{Dispatch, Finished};
use ptxsim_common::ending::{note, stop};
use ptxsim_records::{
    Copies, Event, KernelProfile, LaunchStats, Place, ProfileWriter, Shape, StatsFile,
};

use crate::settings::Settings;

pub struct Recorder {
    chip: &'static str,
    stats: Option<StatsFile>,
    profile: Option<ProfileWriter>,
    /// The bytes that have come to a device since the last launch. They count for the next.
    incoming: u64,
    /// The last kernel, for which copies from a device count.
    last_kernel: Option<String>,
}

impl Recorder {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let stats = settings.stats.as_deref().map(StatsFile::open).transpose();
        Ok(Self {
            chip: settings.options.chip.name(),
            stats: stats.map_err(|error| format!("cannot write the statistics: {error}"))?,
            profile: settings.profile.clone().map(ProfileWriter::new),
            incoming: 0,
            last_kernel: None,
        })
    }

    pub fn launch_starts(&self) {
        if self.last_kernel.is_none() {
            note(Event::Launch);
        }
    }

    pub fn launch_ends(&mut self, dispatch: &Dispatch, device: u32, finished: Finished) {
        let Finished {
            kernel,
            descriptor,
            occupancy,
            counts,
            ..
        } = finished;
        let registers = Some(descriptor.vector_registers());
        let stack_bytes = finished.stack_bytes.max(descriptor.stack_bytes().into());
        if let Some(file) = &self.stats {
            or_stop(file.record(&LaunchStats {
                kernel: kernel.clone(),
                process: std::process::id(),
                device,
                grid: dispatch.grid(),
                block: dispatch.block,
                warp_instructions: counts.warp_instructions,
                thread_instructions: counts.thread_instructions,
                barriers: counts.barriers,
                atomics: counts.atomics,
                fences: finished.cache_controls,
                global_sectors: counts.global_sectors,
                registers,
                shared_bytes: descriptor.lds_bytes(),
                stack_bytes,
                blocks_per_sm: occupancy.blocks,
                ..LaunchStats::default()
            }));
        }
        let bytes_to_device = std::mem::take(&mut self.incoming);
        if let Some(profile) = &mut self.profile {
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
            or_stop(profile.add_to_kernel(KernelProfile {
                name: kernel.clone(),
                launches: 1,
                shape,
                longest_launch: counts.warp_instructions,
                copies: Copies {
                    bytes_to_device,
                    ..Copies::default()
                },
                places: vec![(whole, counts)],
            }));
        }
        self.last_kernel = Some(kernel);
    }

    pub fn copy_to_device(&mut self, bytes_to_device: u64) {
        self.incoming += bytes_to_device;
        if let Some(profile) = &mut self.profile {
            or_stop(profile.add_copies(Copies {
                bytes_to_device,
                ..Copies::default()
            }));
        }
    }

    pub fn copy_from_device(&mut self, bytes_from_device: u64) {
        let copies = Copies {
            bytes_from_device,
            ..Copies::default()
        };
        if let Some(profile) = &mut self.profile {
            or_stop(profile.add_copies(copies));
            if let Some(name) = self.last_kernel.clone() {
                or_stop(profile.add_to_kernel(KernelProfile {
                    name,
                    copies,
                    ..KernelProfile::default()
                }));
            }
        }
    }
}

fn or_stop(written: io::Result<()>) {
    if let Err(error) = written {
        stop(format_args!(
            "amdsim: cannot write the statistics or the profile: {error}"
        ));
    }
}
