//! A warp's storage, and the groups into which its lanes have diverged.

use std::cmp::Ordering;

use super::copies::Copies;
use super::spin::Spin;
use super::{Grid, coordinates, volume};
use crate::check::TaintRows;
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::program::{Pc, Program, Slot};
use crate::random;
use crate::types::low_bits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    #[default]
    Nothing,
    /// At a warp collective, for these members.
    Members(Mask),
    /// At a block's barrier; `threads` is 0 for the whole block.
    Barrier { number: u32, threads: u32 },
}

/// Lanes that are at the same instruction by the same chain of calls.
#[derive(Clone, Default)]
pub struct Group {
    pub lanes: Mask,
    /// The positions of the open calls, outermost first.
    pub calls: Vec<Pc>,
    /// A waiting group stays at the instruction in which it waits.
    pub pc: Pc,
    /// Where the innermost call's registers start. Lanes in different functions overlap there,
    /// which is harmless because each uses only its own column.
    pub base: usize,
    /// What the machine code's frames of the open calls take beyond the simulated ones.
    pub stack_surplus: i64,
    pub wait: Wait,
    /// It seems to spin, and lets later lanes of its warp go first.
    pub gives_way: bool,
    /// The loop in which it last gave way.
    pub spin_loop: Option<Pc>,
    /// The evidence that it spins. Each group has its own, or one that gives way would clear another's.
    pub suspicion: u32,
}

impl Group {
    pub fn position(&self) -> impl DoubleEndedIterator<Item = Pc> {
        self.calls.iter().copied().chain([self.pc])
    }

    pub fn is_ready(&self) -> bool {
        self.wait == Wait::Nothing
    }

    /// Moves `lanes` into a group of their own.
    pub fn split(&mut self, lanes: Mask) -> Self {
        self.lanes &= !lanes;
        Self {
            lanes,
            spin_loop: None,
            ..self.clone()
        }
    }

    pub fn resume(&mut self) {
        self.wait = Wait::Nothing;
        self.pc += 1;
    }
}

#[derive(Default)]
pub struct Warp {
    pub index: usize,
    /// Its number among all resident warps.
    pub seat: usize,
    pub thread_ids: [Row; 3],
    pub registers: Vec<Row>,
    /// Local memory, one row for each 8 bytes of every lane's stack.
    pub local: Vec<Row>,
    garbage: Row,
    pub live: Mask,
    /// All groups but the one that is running.
    pub groups: Vec<Group>,
    pub spin: Spin,
    /// What it has executed since its block started.
    pub work: ptxsim_records::Work,
    pub copies: Copies,
    pub register_taint: TaintRows,
    pub local_taint: TaintRows,
}

impl Warp {
    pub fn new(index: usize, seat: usize, block: [u32; 3]) -> Self {
        let id = |axis: usize, lane: usize| {
            coordinates((index * WARP_SIZE + lane) as u32, block)[axis].into()
        };
        let thread_ids = std::array::from_fn(|axis| std::array::from_fn(|lane| id(axis, lane)));
        Self {
            index,
            seat,
            thread_ids,
            ..Self::default()
        }
    }

    pub fn start(&mut self, grid: &mut Grid<'_>, seed: u64) {
        self.work = Default::default();
        let kernel = grid.kernel.function();
        let threads = volume(grid.launch.block) as usize - self.index * WARP_SIZE;
        self.live = low_bits(threads as u32) as Mask;
        self.groups.push(Group {
            lanes: self.live,
            pc: kernel.entry,
            stack_surplus: grid.stack_surplus(grid.kernel.index),
            ..Group::default()
        });
        self.garbage = [random::garbage(seed, self.index as u64); WARP_SIZE];
        self.local.clear();
        grid.resident_bytes += self.reserve(kernel.registers, kernel.local_bytes);
        self.registers[Slot::FRAME.index()] = [0; WARP_SIZE];
        self.registers[Slot::STACK.index()] = [kernel.local_bytes; WARP_SIZE];
        self.spin = Spin::default();
        self.copies = Copies::default();
        self.register_taint.reset();
        self.local_taint.reset();
    }

    /// Grows the storage with garbage to at least these sizes. Returns the bytes that took.
    #[inline]
    pub fn reserve(&mut self, registers: usize, local_bytes: u64) -> u64 {
        let mut added = 0;
        for (rows, count) in [
            (&mut self.registers, registers),
            (&mut self.local, local_bytes.div_ceil(8) as usize),
        ] {
            if rows.len() < count {
                let before = rows.capacity();
                rows.resize(count, self.garbage);
                added += rows.capacity() - before;
            }
        }
        (added * size_of::<Row>()) as u64
    }

    #[inline]
    pub fn can_run(&self) -> bool {
        self.groups.iter().any(Group::is_ready)
    }

    pub fn thread(&self, lane: usize) -> usize {
        self.index * WARP_SIZE + lane
    }

    #[inline(always)]
    pub fn read<'r>(&'r self, program: &'r Program, base: usize, slot: Slot) -> &'r Row {
        read(&self.registers, program, base, slot)
    }

    /// Removes the earliest group that wants to run, joined by every ready group at its position.
    pub fn take_earliest(&mut self) -> Option<Group> {
        let compare = |a: &Group, b: &Group| -> Ordering { a.position().cmp(b.position()) };
        let candidates = self
            .groups
            .iter()
            .enumerate()
            .filter(|(_, group)| group.is_ready() && !group.gives_way);
        let (index, _) = candidates.min_by(|(_, a), (_, b)| compare(a, b))?;
        let mut earliest = self.groups.swap_remove(index);
        self.groups.retain(|other| {
            let joins =
                other.is_ready() && other.pc == earliest.pc && other.calls == earliest.calls;
            if joins {
                earliest.lanes |= other.lanes;
                earliest.spin_loop = earliest.spin_loop.or(other.spin_loop);
                earliest.suspicion = earliest.suspicion.max(other.suspicion);
            }
            !joins
        });
        Some(earliest)
    }

    /// A digest of all that decides what `group` does next, given the same shared and global memory.
    pub fn fingerprint(&self, program: &Program, group: &Group) -> u64 {
        let registers = &self.registers[..group.base + program.function_at(group.pc).registers];
        let mut digest = group.position().fold(group.lanes.into(), |digest, pc| {
            random::mix(digest, pc.into())
        });
        for row in registers.iter().chain(&self.local) {
            let mut sum = 0u64;
            lanes::for_each(group.lanes, |lane| {
                sum = sum.wrapping_add(random::mix(lane as u64, row[lane].rotate_left(17)))
            });
            digest = random::mix(digest, sum);
        }
        digest
    }
}

/// For when other fields of the warp are borrowed.
#[inline(always)]
pub fn read<'r>(registers: &'r [Row], program: &'r Program, base: usize, slot: Slot) -> &'r Row {
    let (rows, base) = if slot.is_constant() {
        (&program.constants[..], 0)
    } else {
        (registers, base)
    };
    &rows[base + slot.index()]
}
