//! One turn of one wave, instruction by instruction.

use super::Launch;
use super::registers::{RegisterFile, Shadowed};
use super::wave::{State, Wave};
use crate::chip::lanes_of;
use crate::decode::{Action, Condition, EXEC, Field, Instruction, M0, Operand, Registers, SCALARS};
use crate::memory::Region;
use crate::report::{Fault, Result};
use crate::{LANES, ReportKind};

/// The bits of the mode register that choose the rounding, and those that set how subnormals are treated.
const ROUNDING_BITS: u32 = 0x0f;
const FLOAT_MODE_BITS: u64 = 0xff;

fn scalar(first: u16) -> Operand {
    Operand::Scalar(Registers { first, count: 1 })
}

impl Launch<'_> {
    /// Runs up to `length` instructions. The turn ends early if the wave sleeps, waits or ends.
    pub(super) fn run_turn(&mut self, wave: &mut Wave, lds: &Region, length: u64) -> Result<()> {
        let mut code = self.code_at(wave.next);
        while self.turn.instructions < length && wave.state == State::Ready && !self.turn.slept {
            code = (code.filter(|code| code.has_code_at(wave.next)))
                .or_else(|| self.code_at(wave.next));
            let Some(code) = code else {
                let deed = format!("went to {:#x}, where there is no code", wave.next);
                return Err(Fault::new(ReportKind::Illegal, deed));
            };
            wave.current = wave.next;
            let instruction = code.instruction(wave.current)?;
            wave.next += instruction.bytes;
            check_registers(instruction, &wave.registers)?;
            let exec = wave.registers.exec();
            self.turn.instructions += 1;
            self.totals.counts.warp_instructions += 1;
            self.totals.counts.thread_instructions += u64::from(exec.count_ones());
            self.perform(&instruction.action, wave, lds, exec)?;
            wave.registers
                .get(Operand::pair(EXEC), 0)
                .decide("its active lanes")?;
        }
        Ok(())
    }

    fn perform(&mut self, action: &Action, wave: &mut Wave, lds: &Region, exec: u64) -> Result<()> {
        let registers = &mut wave.registers;
        match *action {
            Action::Compute(ref computation) if wave.is_indexing => {
                self.alu.run_indexed(computation, registers, wave.mode)?;
            }
            Action::Compute(ref computation) => self.alu.run(computation, registers, wave.mode),
            Action::ComputeTwo(ref both) => {
                self.alu.run_both(both, registers, wave.mode);
                if both[1]
                    .value
                    .is_some_and(|it| it.operand == Operand::pair(EXEC))
                {
                    self.count_branch(![0, exec].contains(&registers.exec()));
                }
            }
            Action::MoveRelative {
                to,
                from,
                moves_source,
            } => {
                move_relative(registers, to, from, moves_source)?;
            }
            Action::ReadLane { to, from, lane } => {
                let first_active = Shadowed::certain(exec.trailing_zeros().into());
                let lane = lane.map_or(first_active, |lane| registers.get(lane, 0));
                let (row, lane) = (registers.row(from), lane.map(|it| it as usize % LANES));
                let (real, shadow) = (row.get(lane.real).real, row.get(lane.shadow).shadow);
                registers.scalars[usize::from(to)] = Shadowed { real, shadow };
            }
            Action::WriteLane { to, from, lane } => {
                let lane = registers
                    .get(lane, 0)
                    .map(|it| it as usize % LANES)
                    .decide("a lane's number")?;
                let value = registers.get(from, 0).map(|it| it as u32);
                registers.row_mut(to).set(lane, value);
            }
            Action::Permute {
                to,
                address,
                from,
                offset,
                pulls,
            } => {
                let values = permuted(registers, address, from, offset, pulls);
                lanes_of(exec).for_each(|lane| registers.row_mut(to).set(lane, values[lane]));
            }
            Action::Access(ref access) => self.access(access, wave, lds)?,
            Action::LoadScalars { to, base, offsets } => {
                let parts = offsets.iter().map(|&offset| registers.get(offset, 0));
                let address = parts.fold(registers.get(base, 0), |sum, it| {
                    sum.with(it, u64::wrapping_add)
                });
                self.load_scalars(registers, to, address.decide("an address")?)?;
            }
            Action::Branch {
                target,
                condition: None,
            } => wave.next = target,
            Action::Branch {
                target,
                condition: Some(Condition { register, is_zero }),
            } => {
                let holds = registers
                    .get(Operand::pair(register), 0)
                    .map(|it| (it == 0) == is_zero);
                if holds.decide("a branch's condition")? {
                    wave.next = target;
                }
                if register != EXEC {
                    self.count_branch(false);
                }
            }
            Action::Jump { target, link } => {
                let target = registers.get(target, 0).decide("the address of a jump")?;
                if let Some(link) = link {
                    registers.set_scalars(link, Shadowed::certain(wave.next));
                }
                wave.next = target;
            }
            Action::StartIndexing { index, operands } => {
                let set =
                    |old: u64, index: u64| old & !0xf0ff | u64::from(operands) << 12 | index & 0xff;
                let m0 = registers
                    .get(scalar(M0), 0)
                    .with(registers.get(index, 0), set);
                registers.set(scalar(M0), 0, m0);
                wave.is_indexing = true;
            }
            Action::StopIndexing => wave.is_indexing = false,
            Action::SetMode { field, from } => {
                let bits = registers
                    .get(from, 0)
                    .map(|it| it << field.shift & field.mask());
                wave.mode = with_mode_bits(wave.mode, field, bits.decide("its mode")?)?;
            }
            Action::GetMode { field, to } => {
                let bits = (u64::from(wave.mode) & field.mask()) >> field.shift;
                registers.set(scalar(to), 0, Shadowed::certain(bits));
            }
            Action::ReadClock(to) => {
                let time = self.start_time + self.totals.counts.warp_instructions;
                registers.set_scalars(to, Shadowed::certain(time));
                // Time passes, so a wave that waits for it is not stuck.
                self.changes += 1;
            }
            Action::Barrier => {
                wave.state = State::AtBarrier;
                (self.turn.polled, self.turn.met_barrier) = (true, true);
                self.totals.counts.barriers += 1;
            }
            Action::Sleep => (self.turn.polled, self.turn.slept) = (true, true),
            Action::WaitForMemory => wave.write_back = None,
            Action::WriteBack => {
                wave.write_back = Some(wave.current);
                self.host_cache.write_back();
                self.totals.cache_controls += 1;
            }
            Action::Invalidate => {
                self.host_cache.invalidate();
                self.totals.cache_controls += 1;
            }
            Action::Trap => return Err(Fault::new(ReportKind::Trap, "stopped the kernel")),
            Action::End => {
                wave.state = State::Ended;
                self.totals.stack_bytes = self.totals.stack_bytes.max(wave.stack.bytes_used());
                self.changes += 1;
            }
            Action::Nothing => {}
        }
        Ok(())
    }

    fn count_branch(&mut self, diverges: bool) {
        self.totals.counts.branches += 1;
        self.totals.counts.divergent_branches += u64::from(diverges);
    }
}

#[inline]
fn check_registers(instruction: &Instruction, registers: &RegisterFile) -> Result<()> {
    for (file, letter) in ['v', 'a'].into_iter().enumerate() {
        let (needed, count) = (instruction.registers_needed[file], registers.counts[file]);
        if needed > count {
            let deed = format!(
                "used {letter}{}, and its kernel asked for {count} such registers",
                needed - 1
            );
            return Err(Fault::new(ReportKind::OutOfBounds, deed));
        }
    }
    Ok(())
}

fn move_relative(
    registers: &mut RegisterFile,
    mut to: Registers,
    mut from: Registers,
    moves_source: bool,
) -> Result<()> {
    let index = registers.get(scalar(M0), 0).decide("a register's number")?;
    let moved = if moves_source { &mut from } else { &mut to };
    // LLVM lets an index be out of range where it does not use the result.
    if u64::from(moved.first + moved.count) + index <= SCALARS as u64 {
        moved.first += index as u16;
        registers.set_scalars(to, registers.get(Operand::Scalar(from), 0));
    }
    Ok(())
}

/// What each lane gets from `ds_bpermute` or `ds_permute`. An inactive lane gives 0.
fn permuted(
    registers: &RegisterFile,
    address: u16,
    from: u16,
    offset: u32,
    pulls: bool,
) -> [Shadowed<u32>; LANES] {
    let (exec, mut values) = (registers.exec(), [Shadowed::default(); LANES]);
    let given = |lane: usize| match exec >> lane & 1 {
        1 => registers.row(from).get(lane),
        _ => Shadowed::default(),
    };
    for lane in lanes_of(exec) {
        let other = registers.row(address).get(lane);
        let other = other.map(|it| it.wrapping_add(offset) as usize / 4 % LANES);
        if pulls {
            values[lane] = Shadowed {
                real: given(other.real).real,
                shadow: given(other.shadow).shadow,
            };
        } else {
            values[other.real].real = given(lane).real;
            values[other.shadow].shadow = given(lane).shadow;
        }
    }
    values
}

fn with_mode_bits(mode: u32, field: Field, bits: u64) -> Result<u32> {
    let mode = mode & !field.mask() as u32 | bits as u32;
    if mode & ROUNDING_BITS != 0 || field.mask() & !FLOAT_MODE_BITS != 0 {
        let deed =
            "set a mode other than that for subnormal numbers, which the simulator does not have";
        return Err(Fault::new(ReportKind::Unsupported, deed));
    }
    Ok(mode)
}
