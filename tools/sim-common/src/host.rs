//! The process's own memory, for devices that share the host's address space.

use std::ops::Range;

/// The granule in which kernels reach host memory.
pub const PAGE_BYTES: u64 = 4096;

/// The readable mappings of the process at one moment, ascending, and whether each is writable.
pub struct HostMap(Vec<(Range<u64>, bool)>);

impl HostMap {
    /// Empty where the system does not tell.
    pub fn read() -> Self {
        let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
        let mapping = |line: &str| {
            let (range, rights) = line.split_once(" r")?;
            let (start, end) = range.split_once('-')?;
            let address = |digits| u64::from_str_radix(digits, 16).ok();
            Some((address(start)?..address(end)?, rights.starts_with('w')))
        };
        Self(
            String::from_utf8_lossy(&maps)
                .lines()
                .filter_map(mapping)
                .collect(),
        )
    }

    /// Whether `address` is writable, if it is readable.
    pub fn is_writable(&self, address: u64) -> Option<bool> {
        let (range, writable) = self
            .0
            .get(self.0.partition_point(|(range, _)| range.end <= address))?;
        range.contains(&address).then_some(*writable)
    }
}
