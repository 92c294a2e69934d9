//! The file of `--stats`: a JSON array with one object for each launch.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Demand;

const OPENING: &str = "[";
const CLOSING: &str = "\n]\n";
/// Blanks after each object, into which its count of copies can grow.
const ROOM: &str = "            ";

/// One launch. `docs/simulator.md` defines the counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the manual defines each field")]
pub struct LaunchStats {
    pub kernel: String,
    pub process: u32,
    pub device: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub warp_instructions: u64,
    pub thread_instructions: u64,
    pub barriers: u64,
    pub atomics: u64,
    pub global_atomics: u64,
    pub fences: u64,
    pub heap_calls: u64,
    pub global_sectors: u64,
    /// `None` for a module that came as PTX text.
    pub registers: Option<u32>,
    pub shared_bytes: u32,
    pub stack_bytes: u64,
    pub blocks_per_sm: u32,
    pub allocations: u64,
    pub copies_in: u64,
    pub copies_out: u64,
    /// `None` on the AMD simulator, as with the demand.
    pub estimated_microseconds: Option<f64>,
    pub demand: Option<Demand>,
}

/// Where a launch's object starts in the file.
#[derive(Clone, Copy)]
pub struct Entry(u64);

/// The two locks of the file, each on the byte at its own position.
#[derive(Clone, Copy)]
enum Lock {
    /// Shared by all who have the file open.
    Membership,
    /// Held by the one who writes.
    Turn,
}

/// A statistics file that any number of processes may have open.
pub struct StatsFile(File);

impl StatsFile {
    /// Joins those who have `path` open. If there are none, it starts an empty array.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        let stats = Self(options.read(true).write(true).create(true).open(path)?);
        stats.in_turn(|| {
            match stats.set(Lock::Membership, libc::F_OFD_SETLK, libc::F_WRLCK) {
                Ok(()) => {
                    stats.0.set_len(0)?;
                    (stats.0).write_all_at(format!("{OPENING}{CLOSING}").as_bytes(), 0)?;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
            stats.set(Lock::Membership, libc::F_OFD_SETLKW, libc::F_RDLCK)
        })?;
        Ok(stats)
    }

    /// Adds `launch` to the end of the array.
    pub(crate) fn record(&self, launch: &LaunchStats) -> io::Result<Entry> {
        let object = serde_json::to_string(launch)?;
        self.in_turn(|| {
            let end = self.0.metadata()?.len().checked_sub(CLOSING.len() as u64);
            let end = end.ok_or_else(|| io::Error::other("the file was emptied during the run"))?;
            let separator = if end > OPENING.len() as u64 { "," } else { "" };
            let lead = format!("{separator}\n  ");
            (self.0).write_all_at(format!("{lead}{object}{ROOM}{CLOSING}").as_bytes(), end)?;
            Ok(Entry(end + lead.len() as u64))
        })
    }

    /// Writes `launch` over its `entry`. Only its count of copies may have changed, and only grown.
    pub(crate) fn amend(&self, entry: Entry, launch: &LaunchStats) -> io::Result<()> {
        self.0.write_all_at(&serde_json::to_vec(launch)?, entry.0)
    }

    /// The launches in the file at `path`.
    pub fn read(path: &Path) -> io::Result<Vec<LaunchStats>> {
        Ok(serde_json::from_slice(&std::fs::read(path)?)?)
    }

    fn in_turn<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.set(Lock::Turn, libc::F_OFD_SETLKW, libc::F_WRLCK)?;
        let done = work();
        self.set(Lock::Turn, libc::F_OFD_SETLK, libc::F_UNLCK)?;
        done
    }

    /// `File::lock` gives a file only one lock, and cannot make it a shared one without a gap.
    fn set(&self, lock: Lock, command: libc::c_int, kind: libc::c_int) -> io::Result<()> {
        let range = libc::flock {
            l_type: kind as _,
            l_whence: libc::SEEK_SET as _,
            l_start: lock as _,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open, and the locking commands only read `range`.
        while unsafe { libc::fcntl(self.0.as_raw_fd(), command, &range) } != 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_that_overlap_add_up_and_a_later_one_starts_afresh() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "x".repeat(1000)).unwrap();
        let first = StatsFile::open(file.path()).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..50 {
                        let stats = StatsFile::open(file.path()).unwrap();
                        stats.record(&LaunchStats::default()).unwrap();
                    }
                });
            }
        });
        assert_eq!(StatsFile::read(file.path()).unwrap().len(), 200);
        drop(first);
        StatsFile::open(file.path()).unwrap();
        assert_eq!(StatsFile::read(file.path()).unwrap(), []);
    }
}
