//! Follows undefined bits through registers and memory until something depends on them.

use super::Outcome;
use super::collective::Party;
use super::region::{Region, Storage};
use super::step::Run;
use crate::alu::{MAX_INPUTS, Operation};
use crate::check::{Source, Taint};
use crate::error::{Report, ReportKind};
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::memory::Owner;
use crate::program::{Access, Builtin, Exchange, Instruction, Op, Slot, Update};
use crate::types::Type;

const WORD: u64 = Type::U32.mask();

impl Run<'_, '_> {
    fn tainted_lanes(&self, slot: Slot) -> Mask {
        if slot.is_constant() {
            0
        } else {
            self.warp
                .register_taint
                .lanes(self.group.base + slot.index())
        }
    }

    pub fn taint_of(&self, base: usize, slot: Slot, lane: usize) -> Taint {
        if slot.is_constant() {
            Taint::CLEAN
        } else {
            self.warp.register_taint.get(base + slot.index(), lane)
        }
    }

    /// Reports if any of `bits` is undefined in a register that the instruction depends on.
    #[inline]
    pub fn require_defined(&self, slot: Slot, bits: u64, lanes: Mask, verb: &str) -> Outcome {
        for lane in lanes::each(self.tainted_lanes(slot) & lanes) {
            let taint = self.taint_of(self.group.base, slot, lane);
            if taint.bits & bits != 0 {
                return Err(self.undefined_use(taint, lane, verb));
            }
        }
        Ok(())
    }

    #[cold]
    fn undefined_use(&self, taint: Taint, lane: usize, verb: &str) -> Box<Report> {
        let (kind, origin, pc) = match taint.source {
            Source::Absent(pc) => (
                ReportKind::AbsentLane,
                "was shuffled from a lane that took no part".into(),
                pc,
            ),
            Source::InFlight(pc) => (
                ReportKind::Uninitialized,
                "is the destination of an asynchronous copy that was not waited for".into(),
                pc,
            ),
            Source::Unwritten(pc) => (
                ReportKind::Uninitialized,
                "was read from shared memory that nothing had written".into(),
                pc.unwrap_or(self.group.pc),
            ),
            Source::Fresh(address, pc) => (
                ReportKind::Unwritten,
                format!(
                    "was read from {}, where nothing had written",
                    self.describe(address)
                ),
                pc.unwrap_or(self.group.pc),
            ),
        };
        let mut report = self.fault(kind, lane, &format!("{verb} an undefined value"));
        report.details.extend([
            format!("the value {origin}"),
            format!("  at {}", self.program.locate(pc)),
        ]);
        report
    }

    /// Runs before each instruction, once the warp has held an undefined value.
    pub fn follow_taint(&mut self, instruction: &Instruction, lanes: Mask) -> Outcome {
        if let Some(guard) = instruction.guard {
            self.require_defined(guard.predicate, 1, self.group.lanes, "branched on")?;
        }
        let (outputs, inputs) = (
            self.program.outputs(instruction),
            self.program.inputs(instruction),
        );
        let require = |slots: &[Slot], bits: u64, verb| {
            slots
                .iter()
                .try_for_each(|&slot| self.require_defined(slot, bits, lanes, verb))
        };
        match &instruction.op {
            Op::Compute(operation) => {
                self.compute_taint(operation, outputs[0], inputs, lanes);
                return Ok(());
            }
            Op::Load(access) | Op::Store(access) => {
                return require(&inputs[..1], access.address_mask, "formed an address from");
            }
            Op::Atomic(access, update) => {
                require(&inputs[..1], access.address_mask, "formed an address from")?;
                // A swap only copies, and one of 32 bits may carry its neighbours along.
                if matches!(**update, Update::Combine { .. }) {
                    require(
                        &inputs[1..],
                        access.element.mask(),
                        "updated memory atomically with",
                    )?;
                }
            }
            Op::Call { callee: None, .. } => {
                return require(&inputs[inputs.len() - 1..], u64::MAX, "called");
            }
            Op::Call { .. } => return Ok(()),
            Op::Collective(collective) => {
                require(&inputs[..1], WORD, "took a mask from")?;
                match collective.exchange {
                    Exchange::Shuffle(_) => return require(&inputs[2..], WORD, "chose a lane by"),
                    Exchange::MatchAny(ty) | Exchange::MatchAll(ty) => {
                        require(&inputs[1..], ty.mask(), "matched")?
                    }
                    Exchange::Product(_) | Exchange::Rows { .. } => return Ok(()),
                    Exchange::Reduce(_) => require(&inputs[1..], WORD, "reduced")?,
                    _ => require(&inputs[1..], 1, "voted with")?,
                }
            }
            Op::Barrier(_) => require(&inputs[..2], WORD, "chose a barrier by")
                .and_then(|()| require(&inputs[2..], 1, "voted with"))?,
            Op::StartCopy(source) => {
                require(&inputs[..1], source.address_mask, "formed an address from")?;
                require(&inputs[1..2], WORD, "took a size from")?;
            }
            Op::Switch(_) => require(inputs, WORD, "branched on")?,
            Op::Builtin(Builtin::AssertFail) | Op::Sleep => {}
            _ => require(inputs, u64::MAX, "passed")?,
        }
        for output in outputs {
            let register = self.group.base + output.index();
            self.warp
                .register_taint
                .clear(register..register + 1, lanes);
        }
        Ok(())
    }

    fn compute_taint(&mut self, operation: &Operation, output: Slot, inputs: &[Slot], lanes: Mask) {
        let (base, register) = (self.group.base, self.group.base + output.index());
        let affected = inputs
            .iter()
            .fold(0, |affected, &slot| affected | self.tainted_lanes(slot))
            & lanes;
        if affected != 0 {
            let mut results = [Taint::CLEAN; WARP_SIZE];
            let mut undefined = [Row::default(); MAX_INPUTS];
            for (index, (&slot, ty)) in inputs.iter().zip(&operation.inputs).enumerate() {
                for lane in lanes::each(self.tainted_lanes(slot) & lanes) {
                    let taint = self.taint_of(base, slot, lane);
                    undefined[index][lane] = taint.bits & ty.mask();
                    if undefined[index][lane] != 0 {
                        // Selecting by an undefined predicate is a computation too.
                        let computed = taint.computed
                            || results[lane].computed
                            || !operation.moves_bits
                            || *ty == Type::PRED;
                        let lowest = if operation.carries_upward {
                            undefined[index][lane].trailing_zeros()
                        } else {
                            0
                        };
                        results[lane] = Taint {
                            bits: results[lane].bits | u64::MAX << lowest,
                            computed,
                            ..taint
                        };
                    }
                }
            }
            if operation.moves_bits {
                let reach = self.reach(operation, inputs, &undefined, affected);
                lanes::each(affected).for_each(|lane| results[lane].bits &= reach[lane]);
            }
            lanes::each(affected)
                .for_each(|lane| self.warp.register_taint.set(register, lane, results[lane]));
        }
        self.warp
            .register_taint
            .clear(register..register + 1, lanes & !affected);
    }

    /// The result's bits that change when the undefined bits of one input, or of all, are flipped.
    fn reach(
        &self,
        operation: &Operation,
        inputs: &[Slot],
        undefined: &[Row; MAX_INPUTS],
        lanes: Mask,
    ) -> Row {
        let evaluate = |flipped: u32| {
            let mut rows = [Row::default(); MAX_INPUTS];
            for (index, &slot) in inputs.iter().enumerate() {
                let (values, flips) = (
                    self.read(slot),
                    if flipped >> index & 1 != 0 {
                        u64::MAX
                    } else {
                        0
                    },
                );
                lanes::for_each(lanes, |lane| {
                    rows[index][lane] = values[lane] ^ undefined[index][lane] & flips
                });
            }
            let mut result = Row::default();
            operation.apply(&mut result, &rows.each_ref(), lanes);
            result
        };
        let involved = (0..inputs.len())
            .filter(|&index| undefined[index] != Row::default())
            .fold(0u32, |set, index| set | 1 << index);
        let (actual, mut reach) = (evaluate(0), Row::default());
        for flipped in (1..=involved)
            .filter(|&set| set == involved || set.is_power_of_two() && set & involved != 0)
        {
            let result = evaluate(flipped);
            lanes::for_each(lanes, |lane| reach[lane] |= result[lane] ^ actual[lane]);
        }
        reach
    }

    pub fn shuffle_taint(
        &mut self,
        parties: &[Party],
        present: Mask,
        sources: &[usize; WARP_SIZE],
    ) {
        if self.warp.register_taint.is_clean()
            && lanes::each(present).all(|lane| lanes::contains(present, sources[lane]))
        {
            return;
        }
        let mut offered = [Taint {
            bits: WORD,
            computed: false,
            source: Source::Absent(parties[0].pc),
        }; WARP_SIZE];
        for party in parties {
            let slot = self.program.inputs(self.program.at(party.pc))[1];
            lanes::each(party.lanes)
                .for_each(|lane| offered[lane] = self.taint_of(party.base, slot, lane));
        }
        for party in parties {
            let outputs = self.program.outputs(self.program.at(party.pc));
            for lane in lanes::each(party.lanes) {
                for (output, taint) in outputs.iter().zip([offered[sources[lane]], Taint::CLEAN]) {
                    self.warp
                        .register_taint
                        .set(party.base + output.index(), lane, taint);
                }
            }
        }
    }

    /// The taint of the 8-byte word that holds a lane's element, and the element's first bit in it.
    #[inline(always)]
    fn stored_taint(&self, region: Region, lane: usize) -> (Taint, u32) {
        let offset = region.offset(self.scratch[lane]);
        let word = match region.storage {
            Storage::Local => self.warp.local_taint.get(offset / 8, lane),
            Storage::Shared => self.block.checks.taint[offset / 8],
            Storage::Allocation(handle) => {
                (self.grid.checks).taint(&self.grid.device.memory[handle], offset)
            }
            Storage::Parameters => Taint::CLEAN,
        };
        (word, self.position_in_word(region, offset))
    }

    #[inline(always)]
    fn position_in_word(&self, region: Region, offset: usize) -> u32 {
        let start = if let Storage::Allocation(handle) = region.storage {
            self.grid.device.memory[handle].range.start
        } else {
            0
        };
        (start as usize + offset) as u32 % 8 * 8
    }

    #[inline(always)]
    fn put_taint(&mut self, region: Region, lane: usize, ty: Type, taint: Taint) {
        let (word, position) = self.stored_taint(region, lane);
        let (word, offset) = (
            word.with_field(position, ty, taint),
            region.offset(self.scratch[lane]),
        );
        match region.storage {
            Storage::Local => self.warp.local_taint.set(offset / 8, lane, word),
            Storage::Shared => self.block.checks.taint[offset / 8] = word,
            Storage::Allocation(handle) => {
                (self.grid.checks).set_taint(&mut self.grid.device.memory[handle], offset, word)
            }
            Storage::Parameters => {}
        }
    }

    fn may_hold_taint(&self, region: Region) -> bool {
        match region.storage {
            Storage::Local => !self.warp.local_taint.is_clean(),
            Storage::Shared => true,
            Storage::Allocation(handle) => {
                let unwritten = self.grid.device.memory[handle].unwritten.as_ref();
                self.grid.checks.has_taint() || unwritten.is_some_and(|it| !it.is_empty())
            }
            Storage::Parameters => false,
        }
    }

    pub fn load_taint(&mut self, access: &Access, region: Region, output: Slot) {
        let register = self.group.base + output.index();
        self.warp
            .register_taint
            .clear(register..register + 1, region.lanes);
        if self.may_hold_taint(region) {
            for lane in lanes::each(region.lanes) {
                let (word, position) = self.stored_taint(region, lane);
                let taint = word.field(position, access.element, self.group.pc);
                if taint.bits != 0 && !(access.is_atomic_word && taint.bits != WORD) {
                    self.warp.register_taint.set(register, lane, taint);
                }
            }
        }
    }

    /// Storing a computed value where the host can see it is a use. Storing a copy is not.
    pub fn store_taint(
        &mut self,
        access: &Access,
        region: Region,
        input: Slot,
        order: usize,
    ) -> Outcome {
        if self.tainted_lanes(input) & region.lanes == 0 && !self.may_hold_taint(region) {
            return Ok(());
        }
        if let Storage::Allocation(handle) = region.storage
            && self.tainted_lanes(input) & region.lanes == 0
            && !self.grid.checks.has_taint()
            && let Some(unwritten) = &mut self.grid.device.memory[handle].unwritten
        {
            // The usual case: defined values fill a fresh array.
            let size = access.element.bytes() as usize;
            for lane in lanes::each(region.lanes) {
                unwritten.write(region.offset(self.scratch[lane]), size);
            }
            return Ok(());
        }
        let is_result = matches!(region.storage, Storage::Allocation(handle) if self.grid.device.memory[handle].owner != Owner::Heap);
        for lane in lanes::permuted(region.lanes, order) {
            let taint = self.taint_of(self.group.base, input, lane);
            if is_result && taint.computed && taint.bits & access.element.mask() != 0 {
                return Err(self.undefined_use(taint, lane, "stored to global memory a result of"));
            }
            self.put_taint(region, lane, access.element, taint);
        }
        Ok(())
    }

    /// An atomic uses the old value, unless it is an exchange. A 32-bit one may be meant for only
    /// the bytes that are defined.
    pub fn update_taint(
        &mut self,
        access: &Access,
        update: &Update,
        region: Region,
        output: Option<Slot>,
    ) -> Outcome {
        if !self.may_hold_taint(region) {
            return Ok(());
        }
        let lane = lanes::first(region.lanes);
        let (word, position) = self.stored_taint(region, lane);
        let old = word.field(position, access.element, self.group.pc);
        if old.bits == 0 || access.is_atomic_word && old.bits & WORD != WORD {
            return Ok(());
        }
        let (Update::Exchange, Some(output)) = (update, output) else {
            return Err(self.undefined_use(old, lane, "atomically updated"));
        };
        self.warp
            .register_taint
            .set(self.group.base + output.index(), lane, old);
        self.put_taint(region, lane, access.element, Taint::CLEAN);
        Ok(())
    }
}
