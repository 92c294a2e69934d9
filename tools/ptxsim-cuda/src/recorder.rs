//! Writes launches and copies to the statistics, the profile and the journal, as asked for.

use std::io;

use ptxsim::{Counts, Launch, Place, Stats};
use ptxsim_cubin::Occupancy;
use ptxsim_records::{Copies, Event, KernelProfile, LaunchStats, ProfileWriter, Shape, StatsFile};

use crate::driver::Ordinal;
use crate::fault::{note, stop};
use crate::function::Function;
use crate::settings::Settings;

pub struct Recorder {
    sm: u32,
    stats: Option<StatsFile>,
    profile: Option<ProfileWriter>,
    /// For each device.
    neighbours: Vec<Neighbours>,
    has_launched: bool,
}

/// The driver is not told which kernel a copy is for, so the nearest launch stands for it.
#[derive(Clone, Default)]
struct Neighbours {
    /// Bytes that have come to the device since the last launch, and go to the next.
    incoming: u64,
    /// The last kernel, to which copies from the device go.
    last_kernel: Option<String>,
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
        let stats = settings.stats.as_ref().map(|path| {
            StatsFile::open(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))
        });
        Ok(Self {
            sm: settings.options.sm,
            stats: stats.transpose()?,
            profile: settings.profile.clone().map(ProfileWriter::new),
            neighbours: vec![Neighbours::default(); settings.visible.len()],
            has_launched: false,
        })
    }

    pub fn launch_starts(&mut self) {
        if !std::mem::replace(&mut self.has_launched, true) {
            note(Event::Launch);
        }
    }

    pub fn launch_ends(&mut self, finished: Finished<'_>) {
        if let Some(file) = &self.stats {
            or_stop("the statistics", file.record(&finished.launch_stats()));
        }
        if let Some(profile) = &mut self.profile {
            let name = finished.function.kernel.name().to_owned();
            let neighbours = &mut self.neighbours[finished.function.gpu];
            neighbours.last_kernel = Some(name.clone());
            let more = KernelProfile {
                name,
                launches: 1,
                shape: finished.shape(self.sm),
                longest_launch: finished.stats.warp_instructions,
                copies: Copies {
                    bytes_to_device: std::mem::take(&mut neighbours.incoming),
                    bytes_from_device: 0,
                },
                places: finished.places,
            };
            or_stop("the profile", profile.add_to_kernel(more));
        }
    }

    pub fn copy_to(&mut self, gpu: Ordinal, bytes: usize) {
        if let Some(profile) = &mut self.profile {
            let copies = Copies {
                bytes_to_device: bytes as u64,
                bytes_from_device: 0,
            };
            self.neighbours[gpu].incoming += copies.bytes_to_device;
            or_stop("the profile", profile.add_copies(copies));
        }
    }

    pub fn copy_from(&mut self, gpu: Ordinal, bytes: usize) {
        if let Some(profile) = &mut self.profile {
            let copies = Copies {
                bytes_to_device: 0,
                bytes_from_device: bytes as u64,
            };
            or_stop("the profile", profile.add_copies(copies));
            if let Some(name) = self.neighbours[gpu].last_kernel.clone() {
                let more = KernelProfile {
                    name,
                    copies,
                    ..KernelProfile::default()
                };
                or_stop("the profile", profile.add_to_kernel(more));
            }
        }
    }
}

fn or_stop(what: &str, written: io::Result<()>) {
    if let Err(error) = written {
        stop(format_args!("ptxsim: cannot write {what}: {error}"));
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
            fences: self.stats.fences,
            heap_calls: self.stats.heap_calls,
            global_sectors: self.stats.global_sectors,
            registers: self.registers(),
            shared_bytes: self.shared_bytes(),
            stack_bytes: self.stack_bytes(),
            blocks_per_sm: self.occupancy.blocks,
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
        }
    }
}
