//! Asynchronous copies to shared memory, which take as long as the ISA allows.
//!
//! A copy reads its source when it starts, and writes its destination twice: garbage at the start,
//! and the data when its thread waits for it. The checker sees both as stores of that thread.

use super::Outcome;
use super::region::Intent;
use super::step::Run;
use crate::check::{Source, Taint};
use crate::error::ReportKind;
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::program::{Access, Op, Pc, Slot};
use crate::random;
use crate::types::{Kind, Type};

const MOST_WORDS: usize = 4;

/// What one execution of `cp.async` has in flight.
struct Copy {
    lanes: Mask,
    /// The store that follows the instruction.
    store: Pc,
    /// The number of each lane's group.
    groups: [u32; WARP_SIZE],
    destinations: Row,
    words: [Row; MOST_WORDS],
    /// The word, the lane and the bits of what was undefined in the source.
    undefined: Vec<(usize, usize, Taint)>,
}

/// A warp's copies in flight, oldest first.
#[derive(Default)]
pub struct Copies {
    pending: Vec<Copy>,
    /// How many groups each lane has committed.
    committed: [u32; WARP_SIZE],
}

impl Copies {
    pub fn commit(&mut self, lanes: Mask) {
        lanes::for_each(lanes, |lane| self.committed[lane] += 1);
    }
}

impl Run<'_, '_> {
    /// Registers beyond the current call's, for an address and the words of a copy.
    fn spare_registers(&mut self) -> [Slot; 1 + MOST_WORDS] {
        let first = self.program.function_at(self.group.pc).registers;
        let end = self.group.base + first + 1 + MOST_WORDS;
        self.grid.resident_bytes += self.warp.reserve(end, 0);
        std::array::from_fn(|index| Slot::register(first + index))
    }

    /// Adds what `lanes` read with `part` to `copy`, from its byte `start` on.
    fn read_part(
        &mut self,
        copy: &mut Copy,
        (part, start): (Access, usize),
        address: Slot,
        mut lanes: Mask,
    ) -> Outcome {
        let [spare, ..] = self.spare_registers();
        let register = self.group.base + spare.index();
        self.compute_addresses(&part, address, lanes);
        while lanes != 0 {
            let region = self.region(&part, Intent::Read, lanes)?;
            lanes &= !region.lanes;
            for index in 0..part.count.into() {
                let (word, shift) = (start / 4 + index, start % 4 * 8);
                let element = region.element(&part, index);
                self.read_element(element, part.element, register);
                if self.grid.checking {
                    self.check_load(&part, element, spare)?;
                }
                for lane in lanes::each(region.lanes) {
                    copy.words[word][lane] |= self.warp.registers[register][lane] << shift;
                    let mut taint = self.warp.register_taint.get(register, lane);
                    if taint.bits != 0 {
                        taint.bits <<= shift;
                        copy.undefined.push((word, lane, taint));
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn start_copy(
        &mut self,
        source: &Access,
        undefined: Slot,
        inputs: &[Slot],
        lanes: Mask,
    ) -> Outcome {
        let (pc, sizes) = (self.group.pc, *self.read(inputs[1]));
        let mut copy = Copy {
            lanes,
            store: pc + 1,
            groups: self.warp.copies.committed,
            destinations: *self.read(inputs[2]),
            words: Default::default(),
            undefined: Vec::new(),
        };
        for (size, alike) in lanes::partition(lanes, |lane| (sizes[lane] as u32).into()) {
            if size > source.size() {
                let what = format!("read {size} bytes for a copy of {}", source.size());
                return Err(self.fault(ReportKind::IllegalInstruction, lanes::first(alike), &what));
            } else if size == source.size() {
                self.read_part(&mut copy, (*source, 0), inputs[0], alike)?;
                continue;
            }
            for start in 0..size {
                let byte = Access {
                    element: Type::new(Kind::Bits, 8),
                    count: 1,
                    least_alignment: if start == 0 { source.size() as u8 } else { 1 },
                    offset: source.offset.wrapping_add(start),
                    ..*source
                };
                self.read_part(&mut copy, (byte, start as usize), inputs[0], alike)?;
            }
        }
        self.warp.copies.pending.push(copy);

        let register = self.group.base + undefined.index();
        let seed = self.grid.device.options.seed;
        let taint = Taint {
            source: Source::InFlight(pc),
            ..Taint::UNWRITTEN
        };
        for lane in lanes::each(lanes) {
            // Each thread's differs, since the checker excuses two stores of the same value.
            self.warp.registers[register][lane] =
                random::garbage(seed, self.warp.thread(lane) as u64);
            if self.grid.checking {
                self.warp.register_taint.set(register, lane, taint);
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn await_copies(&mut self, newest: u32, lanes: Mask) -> Outcome {
        let committed = self.warp.copies.committed;
        let mut pending = std::mem::take(&mut self.warp.copies.pending);
        for copy in &mut pending {
            let is_due = |lane: usize| committed[lane] - copy.groups[lane] > newest;
            let due = lanes::filter(copy.lanes & lanes, is_due);
            copy.lanes &= !due;
            if due != 0 {
                self.finish_copy(copy, due)?;
            }
        }
        pending.retain(|copy| copy.lanes != 0);
        self.warp.copies.pending = pending;
        Ok(())
    }

    fn finish_copy(&mut self, copy: &Copy, lanes: Mask) -> Outcome {
        let Op::Store(access) = &self.program.at(copy.store).op else {
            unreachable!("a store follows the start of each copy")
        };
        let spare = self.spare_registers();
        let first = self.group.base + spare[0].index();
        let rows = [&copy.destinations].into_iter().chain(&copy.words);
        for (row, register) in rows.zip(&mut self.warp.registers[first..]) {
            lanes::copy(lanes, row, register);
        }
        let taints = &mut self.warp.register_taint;
        taints.clear(first..first + spare.len(), lanes);
        for &(word, lane, taint) in &copy.undefined {
            let register = first + 1 + word;
            if lanes::contains(lanes, lane) {
                let bits = taints.get(register, lane).bits | taint.bits;
                taints.set(register, lane, Taint { bits, ..taint });
            }
        }
        // A report names the copy, and not the wait.
        let wait = std::mem::replace(&mut self.group.pc, copy.store);
        self.store(access, &spare[..=access.count.into()], lanes)?;
        self.group.pc = wait;
        Ok(())
    }
}
