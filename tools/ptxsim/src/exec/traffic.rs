//! Follows a launch's use of global memory as a whole, for the estimate of its time.

use ptxsim_records::SECTOR_BYTES;
use rustc_hash::FxHashMap;

/// The sectors that one slice of the second-level cache serves in a row.
const SLICE_SECTORS: u64 = 16;

/// What an access does.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Read,
    Write,
    /// An atomic update. The lanes of a warp merge those of one address, unless it `is_serial`.
    Update {
        is_serial: bool,
    },
}

#[derive(Default)]
pub struct Traffic {
    /// For each run of 64 sectors, a bit for each that was read, and for each that was written.
    touched: FxHashMap<u64, [u64; 2]>,
    /// For each sector, its atomic requests, and the updates that had to wait for each other.
    updated: FxHashMap<u64, [u64; 2]>,
}

impl Traffic {
    /// Adds one access of a warp, whose `addresses` ascend.
    pub fn add(&mut self, addresses: &[u64], direction: Direction) {
        const RUN_BYTES: u64 = u64::BITS as u64 * SECTOR_BYTES;
        for run in addresses.chunk_by(|a, b| a / RUN_BYTES == b / RUN_BYTES) {
            let bit = |address: &u64| 1u64 << (address % RUN_BYTES / SECTOR_BYTES);
            let bits = run.iter().map(bit).fold(0, |all, each| all | each);
            let [read, written] = self.touched.entry(run[0] / RUN_BYTES).or_default();
            *read |= if direction == Direction::Write {
                0
            } else {
                bits
            };
            *written |= if direction == Direction::Read {
                0
            } else {
                bits
            };
        }
        if let Direction::Update { is_serial } = direction {
            for sector in addresses.chunk_by(|a, b| a / SECTOR_BYTES == b / SECTOR_BYTES) {
                let [requests, serial] = self.updated.entry(sector[0] / SECTOR_BYTES).or_default();
                let most_alike = sector.chunk_by(u64::eq).map(<[u64]>::len).max();
                *requests += 1;
                *serial += most_alike.filter(|_| is_serial).unwrap_or(0) as u64;
            }
        }
    }

    /// The different sectors that were read, and those that were written.
    pub fn memory_sectors(&self) -> u64 {
        let words = self.touched.values().flatten();
        words.map(|bits| u64::from(bits.count_ones())).sum()
    }

    /// The atomic requests to the busiest slice.
    pub fn slice_atomics(&self) -> u64 {
        let mut slices = FxHashMap::<u64, u64>::default();
        for (sector, [requests, _]) in &self.updated {
            *slices.entry(sector / SLICE_SECTORS).or_default() += requests;
        }
        slices.into_values().max().unwrap_or(0)
    }

    /// The longest chain of updates of one sector.
    pub fn serial_atomics(&self) -> u64 {
        let chains = self.updated.values().map(|&[_, serial]| serial);
        chains.max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sector_moves_once_each_way_and_only_updates_that_cannot_merge_form_a_chain() {
        let mut traffic = Traffic::default();
        for _ in 0..3 {
            traffic.add(&[0, 4, 2040, 2048], Direction::Read);
            traffic.add(&[0], Direction::Write);
            traffic.add(&[4096, 4096, 4128], Direction::Update { is_serial: false });
        }
        let figures = |it: &Traffic| [it.memory_sectors(), it.slice_atomics(), it.serial_atomics()];
        assert_eq!(figures(&traffic), [3 + 1 + 2 * 2, 6, 0]);
        traffic.add(&[0, 0, 0, 4], Direction::Update { is_serial: true });
        assert_eq!(figures(&traffic), [8, 6, 3]);
    }
}
