//! What one instruction asks of global memory and of LDS, for the statistics.

use ptxsim_records::{Counts, SECTOR_BYTES};

use super::access::Location;
use crate::LANES;

/// LDS has this many banks of 4 bytes, and serves half a wave at a time.
const BANKS: usize = 32;

#[derive(Default)]
pub struct Traffic {
    global: Vec<u64>,
    /// The offsets of each half of the wave.
    lds: [Vec<u64>; 2],
}

impl FromIterator<(usize, Location)> for Traffic {
    fn from_iter<I: IntoIterator<Item = (usize, Location)>>(lanes: I) -> Self {
        let mut traffic = Self::default();
        for (lane, location) in lanes {
            match location {
                Location::Global(address) => traffic.global.push(address),
                Location::Lds(offset) => traffic.lds[lane / (LANES / 2)].push(offset),
                Location::Stack(_) => {}
            }
        }
        traffic
    }
}

/// The numbers of the different pieces of `unit` bytes that accesses of `bytes` at `starts` touch.
fn touched(starts: &[u64], bytes: u64, unit: u64) -> Vec<u64> {
    let of_one = |&start: &u64| start / unit..=(start + bytes - 1) / unit;
    let mut numbers: Vec<_> = starts.iter().flat_map(of_one).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

impl Traffic {
    /// Adds an instruction that moves `bytes` for each lane.
    pub fn count(&self, bytes: u64, counts: &mut Counts) {
        if !self.global.is_empty() {
            let unit = 1
                << (self.global.iter())
                    .fold(bytes, |all, it| all | it)
                    .trailing_zeros();
            let used = touched(&self.global, bytes, unit).len() as u64 * unit;
            counts.global_accesses += 1;
            counts.global_sectors += touched(&self.global, bytes, SECTOR_BYTES).len() as u64;
            counts.least_global_sectors += used.div_ceil(SECTOR_BYTES);
            counts.global_bytes_used += used;
        }
        counts.shared_accesses += u64::from(self.lds.iter().any(|half| !half.is_empty()));
        for half in self.lds.iter().filter(|half| !half.is_empty()) {
            let (words, mut per_bank) = (touched(half, bytes, 4), [0; BANKS]);
            words
                .iter()
                .for_each(|&word| per_bank[word as usize % BANKS] += 1);
            let passes = per_bank.into_iter().max().unwrap_or(0);
            counts.bank_conflicts += (passes - words.len().div_ceil(BANKS)) as u64;
        }
    }
}
