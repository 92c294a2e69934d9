//! The statistics file: a JSON array with one object per launch.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use ptxsim::{Launch, Stats};

const CLOSING: &str = "\n]\n";

/// The file is complete after every launch, since the process may end at any time.
pub struct StatsFile {
    file: File,
    /// Where the closing bracket's line starts.
    end: u64,
}

impl StatsFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut stats = Self {
            file: File::create(path)?,
            end: 0,
        };
        stats.insert("[")?;
        Ok(stats)
    }

    /// `kernel` is a PTX identifier, so it needs no escaping.
    pub fn record(&mut self, kernel: &str, launch: &Launch<'_>, stats: &Stats) -> io::Result<()> {
        let separator = if self.end > 1 { "," } else { "" };
        let Launch { grid, block, .. } = launch;
        let counts = [
            ("warp_instructions", stats.warp_instructions),
            ("thread_instructions", stats.thread_instructions),
            ("barriers", stats.barriers),
            ("atomics", stats.atomics),
            ("fences", stats.fences),
            ("heap_calls", stats.heap_calls),
        ];
        let counts = counts
            .map(|(name, count)| format!(r#""{name}": {count}"#))
            .join(", ");
        let fields =
            format!(r#""kernel": "{kernel}", "grid": {grid:?}, "block": {block:?}, {counts}"#);
        self.insert(&format!("{separator}\n  {{{fields}}}"))
    }

    fn insert(&mut self, text: &str) -> io::Result<()> {
        self.file
            .write_all_at(format!("{text}{CLOSING}").as_bytes(), self.end)?;
        self.end += text.len() as u64;
        Ok(())
    }
}
