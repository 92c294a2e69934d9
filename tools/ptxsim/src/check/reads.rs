//! Plain reads whose values have not been used yet.
//!
//! Compilers hoist a load out of the condition that guards it, and discard the value in the threads
//! that should not have read. Such a read races harmlessly, so a race with a plain read is held back
//! until the value is used. For that, each register says which open reads it was computed from.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cell::{Conflict, Record};
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::program::Pc;

/// A set of a warp's open reads.
pub type ReadSet = u64;

/// The reads that stay open through a sweep.
const KEPT_READS: usize = 24;
/// Beyond this many, discarded reads are remembered only by their instruction.
const REMEMBERED_DISCARDS: usize = 1 << 20;

#[derive(Clone)]
pub struct Race {
    pub conflict: Conflict,
    /// The generic address of a byte that both accesses touched.
    pub address: u64,
    /// The open calls of the later access.
    pub calls: Vec<Pc>,
}

#[derive(Default)]
struct Read {
    /// Its lanes are those that have not used the value.
    record: Record,
    addresses: Row,
    size: u8,
    serial: u64,
    races: Vec<Race>,
}

/// The reads whose values were dropped unused.
#[derive(Default)]
pub struct Discards {
    /// By instant, address and size.
    lanes: FxHashMap<([u32; 4], u64, u8), Mask>,
    sites: FxHashSet<Pc>,
}

impl Discards {
    fn insert(&mut self, read: &Read, lanes: Mask) {
        if self.lanes.len() >= REMEMBERED_DISCARDS {
            self.sites.insert(read.record.pc());
            return;
        }
        for (address, lanes) in lanes::partition(lanes, |lane| read.addresses[lane]) {
            *self
                .lanes
                .entry((read.record.instant(), address, read.size))
                .or_default() |= lanes;
        }
    }

    /// The lanes of `record` that dropped what they read at `address`.
    pub fn lanes(&self, record: &Record, address: u64) -> Mask {
        if self.sites.contains(&record.pc()) {
            return lanes::ALL;
        }
        let of_size = |size: u8| {
            self.lanes
                .get(&(record.instant(), address - address % u64::from(size), size))
        };
        [1, 2, 4, 8]
            .into_iter()
            .find_map(of_size)
            .copied()
            .unwrap_or(0)
    }
}

/// The open reads of one warp.
#[derive(Default)]
pub struct OpenReads {
    open: ReadSet,
    /// The open reads, and the closed ones that registers may still name.
    taken: ReadSet,
    reads: Vec<Read>,
    opened: u64,
    /// For each register, what each lane's value depends on.
    sources: Vec<Row>,
    /// For each register, at least the union over its lanes.
    unions: Vec<ReadSet>,
}

fn members(mut set: ReadSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(index)
    })
}

#[inline]
fn union(sources: &Row, lanes: Mask) -> ReadSet {
    let mut all = 0;
    lanes::for_each(lanes, |lane| all |= sources[lane]);
    all
}

impl OpenReads {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.open == 0
    }

    /// What a register's lanes depend on, unless that is surely nothing.
    #[inline]
    pub fn sources(&self, register: usize) -> Option<&Row> {
        (self.unions.get(register)? & self.open != 0).then(|| &self.sources[register])
    }

    #[inline]
    pub fn forget(&mut self, register: usize, lanes: Mask) {
        if self.sources(register).is_some() {
            self.assign(register, lanes, &[0; WARP_SIZE]);
        }
    }

    #[inline]
    pub fn assign(&mut self, register: usize, lanes: Mask, sources: &Row) {
        if self.unions.len() <= register {
            self.unions.resize(register + 1, 0);
            self.sources.resize(register + 1, Row::default());
        }
        let kept = if lanes == lanes::ALL {
            0
        } else {
            self.unions[register]
        };
        self.unions[register] = kept | union(sources, lanes);
        lanes::copy(lanes, sources, &mut self.sources[register]);
    }

    /// Opens the read that has just filled `register` from `size` bytes at each of `addresses`.
    pub fn open(
        &mut self,
        record: Record,
        addresses: impl Fn(usize) -> u64,
        size: u8,
        register: usize,
        discards: &mut Discards,
    ) {
        if self.taken == ReadSet::MAX {
            self.sweep(discards);
        }
        let index = self.taken.trailing_ones() as usize;
        if self.reads.len() == index {
            self.reads.push(Read::default());
        }
        self.open |= 1 << index;
        self.taken |= 1 << index;
        self.opened += 1;
        let read = &mut self.reads[index];
        (read.record, read.size, read.serial) = (record, size, self.opened);
        read.races.clear();
        lanes::for_each(record.lanes, |lane| read.addresses[lane] = addresses(lane));
        self.assign(register, record.lanes, &[1 << index; WARP_SIZE]);
    }

    /// Closes the reads that no register depends on, and others until there is room. Those count as
    /// used, so the ones that have raced stay longest, and then the last of each instruction: a
    /// loop that sums an array must not crowd out a load that was hoisted above it.
    fn sweep(&mut self, discards: &mut Discards) {
        let mut held = Row::default();
        for sources in (0..self.unions.len()).filter_map(|register| self.sources(register)) {
            held.iter_mut()
                .zip(sources)
                .for_each(|(held, sources)| *held |= sources);
        }
        let mut candidates = Vec::new();
        for index in members(self.open) {
            let read = &mut self.reads[index];
            let dropped = lanes::filter(read.record.lanes, |lane| held[lane] >> index & 1 == 0);
            if dropped != 0 {
                discards.insert(read, dropped);
                read.record.lanes &= !dropped;
            }
            if read.record.lanes != 0 {
                candidates.push((read.record.pc(), Reverse(read.serial), index));
            }
        }
        candidates.sort_unstable();
        let by_site = candidates
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|site| site.iter().enumerate());
        let has_raced = |index: usize| self.raced(index) & self.reads[index].record.lanes != 0;
        let mut ranked: Vec<_> = by_site
            .map(|(age, &(_, serial, index))| (!has_raced(index), age, serial, index))
            .collect();
        ranked.sort_unstable();
        self.open = ranked
            .iter()
            .take(KEPT_READS)
            .fold(0, |open, &(.., index)| open | 1 << index);
        self.taken = self.open;
        for (all, sources) in self
            .unions
            .iter_mut()
            .zip(&mut self.sources)
            .filter(|(all, _)| **all != 0)
        {
            sources.iter_mut().for_each(|sources| *sources &= self.open);
            *all = union(sources, lanes::ALL);
        }
    }

    fn raced(&self, index: usize) -> Mask {
        self.reads[index]
            .races
            .iter()
            .filter_map(|race| race.conflict.plain_read())
            .fold(0, |all, read| all | read.lanes)
    }

    /// `lanes` use a register. Returns a race that was waiting for that.
    #[inline]
    pub fn consume(&mut self, register: usize, lanes: Mask) -> Option<Race> {
        for index in members(union(self.sources(register)?, lanes) & self.open) {
            let (read, sources) = (&mut self.reads[index], &self.sources[register]);
            let users = lanes::filter(lanes, |lane| sources[lane] >> index & 1 != 0);
            if let Some(race) = read.races.iter().find_map(|race| {
                Some(Race {
                    conflict: race.conflict.with_readers(users)?,
                    ..race.clone()
                })
            }) {
                return Some(race);
            }
            read.record.lanes &= !users;
            if read.record.lanes == 0 {
                self.open &= !(1 << index);
            }
        }
        None
    }

    /// Holds `race` back for the lanes in which its read is open, and returns those.
    pub fn defer(&mut self, reader: &Record, race: &Race) -> Mask {
        let mut deferred = 0;
        for index in members(self.open) {
            let Read {
                record,
                addresses,
                size,
                ..
            } = &self.reads[index];
            if record.instant() == reader.instant() {
                let overlaps =
                    |lane: usize| race.address.wrapping_sub(addresses[lane]) < u64::from(*size);
                let lanes = lanes::filter(record.lanes & reader.lanes, overlaps);
                deferred |= lanes;
                if let Some(conflict) = race.conflict.with_readers(lanes & !self.raced(index)) {
                    self.reads[index].races.push(Race {
                        conflict,
                        ..race.clone()
                    });
                }
            }
        }
        deferred
    }

    /// The warp has ended, and will use nothing more.
    pub fn discard_all(&mut self, discards: &mut Discards) {
        for index in members(std::mem::take(&mut self.open)) {
            discards.insert(&self.reads[index], self.reads[index].record.lanes);
        }
    }
}
