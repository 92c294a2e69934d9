//! Counts what makes code slow on hardware: scattered accesses, bank conflicts and divergence.

use ptxsim_records::SECTOR_BYTES;

use super::access::uniform;
use super::step::Run;
use super::traffic::Direction;
use crate::address;
use crate::lanes::{self, Mask, WARP_SIZE};
use crate::program::{Access, Builtin, Instruction, Op, Pc, Update};
use crate::types::Space;
use crate::{Counts, Place};

const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;

/// The counts of a launch, for each place of its program.
pub struct Tally<'a> {
    places: &'a [Place],
    /// For each instruction, an index into `places` and `counts`.
    place_of: &'a [u32],
    counts: Vec<Counts>,
}

impl<'a> Tally<'a> {
    pub fn new((places, place_of): &'a (Vec<Place>, Vec<u32>)) -> Self {
        Self {
            places,
            place_of,
            counts: vec![Counts::default(); places.len()],
        }
    }

    fn at(&mut self, pc: Pc) -> &mut Counts {
        &mut self.counts[self.place_of[pc as usize] as usize]
    }

    /// The places that executed anything.
    pub fn finish(self) -> Vec<(Place, Counts)> {
        let all = self.places.iter().zip(self.counts);
        all.filter(|(_, counts)| *counts != Counts::default())
            .map(|(place, counts)| (place.clone(), counts))
            .collect()
    }
}

/// The different addresses of some lanes, ascending.
struct Addresses {
    sorted: [u64; WARP_SIZE],
    count: usize,
}

impl Addresses {
    fn of(row: &lanes::Row, lanes: Mask) -> Self {
        let (mut sorted, mut count) = ([0; WARP_SIZE], 0);
        for lane in lanes::each(lanes) {
            sorted[count] = row[lane];
            count += 1;
        }
        sorted[..count].sort_unstable();
        Self { sorted, count }
    }

    /// The different pieces of `bytes` in which the addresses lie.
    fn pieces(&self, bytes: u64) -> impl Iterator<Item = u64> {
        let runs = self.sorted[..self.count].chunk_by(move |a, b| a / bytes == b / bytes);
        runs.map(move |run| run[0] / bytes)
    }
}

impl Run<'_, '_> {
    /// Runs before each instruction of a profiled launch, with the lanes that its guard lets through.
    pub fn count_instruction(&mut self, instruction: &Instruction, lanes: Mask) {
        let (all, active) = (self.group.lanes, u64::from(lanes.count_ones()));
        let parts = match instruction.op {
            Op::Switch(_) => {
                let indices = self.read(self.program.inputs(instruction)[0]);
                Some(uniform(&indices.map(|index| index as u32 as u64), all).is_none())
            }
            Op::Branch(_) | Op::Repeat(_) | Op::Call { .. } | Op::Return | Op::Exit => {
                instruction.guard.map(|_| lanes != 0 && lanes != all)
            }
            _ => None,
        };
        let Some(tally) = &mut self.grid.tally else {
            return;
        };
        let counts = tally.at(self.group.pc);
        if instruction.counted {
            counts.warp_instructions += 1;
            counts.thread_instructions += u64::from(all.count_ones());
        }
        counts.branches += u64::from(parts.is_some());
        counts.divergent_branches += u64::from(parts == Some(true));
        match instruction.op {
            Op::Barrier(_) => counts.barriers += u64::from(lanes != 0),
            Op::Atomic(..) => counts.atomics += active,
            Op::Builtin(Builtin::Malloc | Builtin::Free) => {
                // The driver's functions have no source, so their callers answer for them.
                let call = self.group.calls.last().copied();
                tally.at(call.unwrap_or(self.group.pc)).heap_calls += active;
            }
            _ => {}
        }
    }

    /// Counts an access whose generic addresses are in `scratch`.
    #[inline(never)]
    pub fn count_access(&mut self, access: &Access, lanes: Mask) {
        let within = |space| match access.space {
            Space::Generic => {
                lanes::filter(lanes, |lane| address::space_of(self.scratch[lane]) == space)
            }
            named if named == space => lanes,
            _ => 0,
        };
        let (global, shared) = (within(Space::Global), within(Space::Shared));
        let stack_bytes = u64::from(within(Space::Local).count_ones()) * access.size();
        self.grid.stats.demand.cache_sectors += stack_bytes.div_ceil(SECTOR_BYTES);
        let mut counts = Counts::default();
        if global != 0 {
            let addresses = Addresses::of(&self.scratch, global);
            let direction = direction(&self.program.at(self.group.pc).op, access);
            (self.grid.traffic).add(&addresses.sorted[..addresses.count], direction);
            match direction {
                Direction::Read => {
                    self.warp.work.loads += 1;
                    self.grid.stats.demand.total.loads += 1;
                }
                Direction::Write => {}
                Direction::Update { .. } => counts.global_atomics = global.count_ones().into(),
            }
            self.grid.stats.global_atomics += counts.global_atomics;
            counts.global_accesses = 1;
            counts.global_sectors = addresses.pieces(SECTOR_BYTES).count() as u64;
            counts.global_bytes_used = addresses.pieces(1).count() as u64 * access.size();
            counts.least_global_sectors = counts.global_bytes_used.div_ceil(SECTOR_BYTES);
            self.grid.stats.global_sectors += counts.global_sectors;
        }
        if let Some(tally) = &mut self.grid.tally {
            if shared != 0 {
                counts.shared_accesses = 1;
                counts.bank_conflicts = bank_conflicts(&self.scratch, shared, access.size());
            }
            *tally.at(self.group.pc) += counts;
        }
    }
}

fn direction(op: &Op, access: &Access) -> Direction {
    match op {
        Op::Atomic(_, update) => Direction::Update {
            is_serial: access.element.is_float() || !matches!(**update, Update::Combine { .. }),
        },
        Op::Store(..) => Direction::Write,
        _ => Direction::Read,
    }
}

/// The passes beyond the first that the banks need for each group of lanes.
///
/// A pass serves one word of each bank, to any number of lanes. Accesses wider than a word go by
/// half or quarter warps, so that each group asks for 128 bytes at most.
fn bank_conflicts(addresses: &lanes::Row, lanes: Mask, size: u64) -> u64 {
    let width = size.max(BANK_BYTES);
    let group_size = BANKS / (width / BANK_BYTES) as usize;
    let conflicts = |first: usize| {
        let group = lanes & lanes::ALL >> (WARP_SIZE - group_size) << first;
        let mut passes = [0u64; BANKS];
        for piece in Addresses::of(addresses, group).pieces(width) {
            passes[piece as usize % group_size] += 1;
        }
        passes.into_iter().fold(1, u64::max) - 1
    };
    (0..WARP_SIZE).step_by(group_size).map(conflicts).sum()
}
