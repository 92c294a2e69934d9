//! Writes a process's launches, copies and allocations to the statistics and to the profile.
//!
//! A driver is not told which kernel a call is for. So allocations and copies to a device count for
//! its next launch, and copies from it for its last.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use crate::profile::ProfileWriter;
use crate::stats::Entry;
use crate::{Copies, Counts, KernelProfile, LaunchStats, Place, Shape, StatsFile};

/// What a simulator keeps between calls.
pub struct Recorder {
    stats: Option<StatsFile>,
    profile: Option<ProfileWriter>,
    devices: HashMap<u32, Neighbours>,
}

#[derive(Default)]
struct Neighbours {
    /// What will count for the next launch.
    pending: Copies,
    /// The last launch, and its place in the statistics.
    last: Option<(LaunchStats, Option<Entry>)>,
}

impl Recorder {
    /// A writer to the file `stats` and into the folder `profile`, as far as they are given.
    pub fn open(stats: Option<&Path>, profile: Option<&Path>) -> io::Result<Self> {
        Ok(Self {
            stats: stats.map(StatsFile::open).transpose()?,
            profile: profile.map(|folder| ProfileWriter::new(folder.into())),
            devices: HashMap::new(),
        })
    }

    /// Records a launch that has ended on `device`, with the driver's calls that count for it.
    pub fn launch(
        &mut self,
        device: u32,
        mut launch: LaunchStats,
        shape: Shape,
        places: Vec<(Place, Counts)>,
    ) -> io::Result<()> {
        let neighbours = self.devices.entry(device).or_default();
        let copies = std::mem::take(&mut neighbours.pending);
        (launch.allocations, launch.copies_in) = (copies.allocations, copies.copies_in);
        let entry = self.stats.as_ref().map(|file| file.record(&launch));
        let more = KernelProfile {
            name: launch.kernel.clone(),
            launches: 1,
            shape,
            longest_launch: launch.warp_instructions,
            estimated_microseconds: launch.estimated_microseconds,
            copies,
            places,
        };
        neighbours.last = Some((launch, entry.transpose()?));
        (self.profile.as_mut()).map_or(Ok(()), |profile| profile.add_to_kernel(more))
    }

    /// Records an allocation of memory on `device`.
    pub fn allocation(&mut self, device: u32) -> io::Result<()> {
        let more = Copies {
            allocations: 1,
            ..Copies::default()
        };
        self.before_launch(device, more)
    }

    /// Records a copy from the host to `device`.
    pub fn copy_in(&mut self, device: u32, bytes: u64) -> io::Result<()> {
        let more = Copies {
            copies_in: 1,
            bytes_to_device: bytes,
            ..Copies::default()
        };
        self.before_launch(device, more)
    }

    fn before_launch(&mut self, device: u32, more: Copies) -> io::Result<()> {
        self.devices.entry(device).or_default().pending += more;
        (self.profile.as_mut()).map_or(Ok(()), |profile| profile.add_copies(more))
    }

    /// Records a copy from `device` to the host.
    pub fn copy_out(&mut self, device: u32, bytes: u64) -> io::Result<()> {
        let copies = Copies {
            copies_out: 1,
            bytes_from_device: bytes,
            ..Copies::default()
        };
        (self.profile.as_mut()).map_or(Ok(()), |profile| profile.add_copies(copies))?;
        let Some((launch, entry)) = &mut self.devices.entry(device).or_default().last else {
            return Ok(());
        };
        launch.copies_out += 1;
        if let Some((file, entry)) = self.stats.as_ref().zip(*entry) {
            file.amend(entry, launch)?;
        }
        let more = KernelProfile {
            name: launch.kernel.clone(),
            copies,
            ..KernelProfile::default()
        };
        (self.profile.as_mut()).map_or(Ok(()), |profile| profile.add_to_kernel(more))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_count_for_the_nearest_launch_of_their_device() -> io::Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let mut recorder = Recorder::open(Some(file.path()), None)?;
        recorder.copy_out(0, 8)?;
        recorder.allocation(1)?;
        for device in [0, 1] {
            recorder.copy_in(device, 8)?;
            recorder.launch(device, LaunchStats::default(), Shape::default(), Vec::new())?;
        }
        // The count gains digits in an entry that is no longer the last.
        (0..1000).try_for_each(|_| recorder.copy_out(0, 8))?;
        let calls = |it: LaunchStats| [it.allocations, it.copies_in, it.copies_out];
        let calls = Vec::from_iter(StatsFile::read(file.path())?.into_iter().map(calls));
        assert_eq!(calls, [[0, 1, 1000], [1, 1, 0]]);
        Ok(())
    }
}
