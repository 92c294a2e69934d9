//! The instruction loop: one group of a warp at a time, the earliest first.

use ptxsim_records::MULTIPROCESSORS;

use super::block::Commons;
use super::warp::{self, Group, Warp};
use super::{Grid, Outcome};
use crate::address::{LOCAL_STRIDE, LOCALS};
use crate::alu::{MAX_INPUTS, Operation};
use crate::error::{Report, ReportKind};
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::limits::MAX_BLOCK_THREADS;
use crate::program::{Instruction, Op, Pc, Program, Slot, Special};

/// Instructions in a warp's turn under seed 0. Other seeds draw from this down to one.
const SLICE: u32 = 1024;
/// Reading a clock takes long, so that a loop which waits for some time ends soon.
const CLOCK_READ_NANOSECONDS: u64 = 1000;
const LONGEST_SLEEP_NANOSECONDS: u64 = 1_000_000;
/// Call sites named in a report.
const BACKTRACE_DEPTH: usize = 8;

/// A warp during its turn.
pub struct Run<'r, 'a> {
    pub grid: &'r mut Grid<'a>,
    pub block: &'r mut Commons,
    pub warp: &'r mut Warp,
    pub program: &'a Program,
    pub group: Group,
    /// The group runs until it is at or past this position. 0 ends it after this instruction.
    pub stop: Pc,
    /// Other groups are ready, so they may have to be joined or let ahead.
    pub has_company: bool,
    pub budget: u32,
    /// How often the budget may still be renewed for a group that was let ahead.
    pub renewals: u32,
    /// An operation's result, or the generic addresses of an access.
    pub scratch: Row,
}

impl<'r, 'a> Run<'r, 'a> {
    pub fn slice(grid: &'r mut Grid<'a>, block: &'r mut Commons, warp: &'r mut Warp) -> Outcome {
        let budget = if grid.probing {
            SLICE
        } else {
            SLICE >> grid.choices.below(SLICE.ilog2() as usize + 1)
        };
        let (program, group, renewals) = (grid.program, Group::default(), WARP_SIZE as u32);
        let mut run = Self {
            grid,
            block,
            warp,
            program,
            group,
            stop: 0,
            has_company: false,
            budget,
            renewals,
            scratch: Row::default(),
        };
        run.recall_spinners();
        while run.budget > 0
            && let Some(group) = run.warp.take_earliest()
        {
            run.group = group;
            run.look_ahead();
            run.run_group()?;
            if run.group.lanes != 0 {
                run.warp.groups.push(std::mem::take(&mut run.group));
            }
        }
        let (longest, own) = (&mut run.grid.stats.demand.longest_warp, run.warp.work);
        longest.instructions = longest.instructions.max(own.instructions);
        longest.loads = longest.loads.max(own.loads);
        Ok(())
    }

    /// Finds the first place in the current call where other lanes wait to be joined.
    fn look_ahead(&mut self) {
        let depth = self.group.calls.len();
        (self.stop, self.has_company) = (Pc::MAX, false);
        for other in self.warp.groups.iter().filter(|other| other.is_ready()) {
            self.has_company = true;
            if !other.gives_way && other.calls.starts_with(&self.group.calls) {
                self.stop = self
                    .stop
                    .min(other.calls.get(depth).copied().unwrap_or(other.pc));
            }
        }
        self.warp
            .spin
            .note_running(&mut self.group, self.has_company);
    }

    /// Ends the group's run after this instruction, so that the earliest group is chosen anew.
    #[inline]
    pub fn reschedule(&mut self) {
        self.stop = 0;
    }

    fn run_group(&mut self) -> Outcome {
        let program = self.program;
        let (mut executed, width) = (0, u64::from(self.group.lanes.count_ones()));
        let outcome = loop {
            let instruction = program.at(self.group.pc);
            executed += u64::from(instruction.counted);
            self.budget -= 1;
            if let Err(report) = self.step(instruction) {
                break Err(report);
            }
            if self.group.pc >= self.stop || self.budget == 0 {
                break Ok(());
            }
        };
        self.warp.work.instructions += executed;
        self.grid.stats.warp_instructions += executed;
        self.grid.stats.thread_instructions += executed * width;
        outcome
    }

    #[inline(always)]
    fn step(&mut self, instruction: &'a Instruction) -> Outcome {
        let mut lanes = self.group.lanes;
        if let Some(guard) = instruction.guard {
            let truths = lanes::truths(lanes, self.read(guard.predicate));
            lanes = if guard.negated {
                lanes & !truths
            } else {
                truths
            };
        }
        if self.grid.is_watched {
            self.watch(instruction, lanes)?;
        }
        if lanes == 0 {
            self.group.pc += 1;
            return Ok(());
        }
        let (outputs, inputs) = (
            self.program.outputs(instruction),
            self.program.inputs(instruction),
        );
        match &instruction.op {
            Op::Compute(operation) => self.compute(operation, outputs[0], inputs, lanes),
            Op::Special(special) => self.special(*special, outputs[0], lanes),
            Op::Load(access) => self.load(access, outputs, inputs[0], lanes)?,
            Op::Store(access) => self.store(access, inputs, lanes)?,
            Op::Atomic(access, update) => self.atomic(access, update, outputs, inputs, lanes)?,
            Op::Fence(ordering) => {
                self.grid.stats.fences += 1;
                if self.grid.checking {
                    self.block
                        .checks
                        .order
                        .fence(self.warp.index, lanes, *ordering);
                }
            }
            Op::StartCopy(source) => self.start_copy(source, outputs[0], inputs, lanes)?,
            Op::CommitCopies => self.warp.copies.commit(lanes),
            Op::AwaitCopies(newest) => self.await_copies(*newest, lanes)?,
            Op::ActiveMask => self.fill(outputs[0], lanes, |_| lanes.into()),
            Op::Sleep => {
                let duration = u64::from(self.read(inputs[0])[lanes::first(lanes)] as u32);
                self.grid.stats.nanoseconds += duration.min(LONGEST_SLEEP_NANOSECONDS);
                self.warp.spin.note_sleep();
            }
            Op::Nothing => {}
            Op::Allocate(align) => self.allocate(*align, outputs[0], inputs[0], lanes)?,
            Op::Builtin(builtin) => self.builtin(*builtin, outputs, inputs, lanes)?,
            Op::Trap => return Err(self.fault(ReportKind::Trap, lanes::first(lanes), "trapped")),
            Op::Unsupported(reason) => return Err(self.unsupported(reason, lanes)),
            _ => return self.transfer(instruction, inputs, lanes),
        }
        self.group.pc += 1;
        Ok(())
    }

    /// Runs before each instruction, for the lanes that its guard lets through.
    #[inline(never)]
    fn watch(&mut self, instruction: &Instruction, lanes: Mask) -> Outcome {
        if self.grid.tally.is_some() {
            self.count_instruction(instruction, lanes);
        }
        match self.grid.checking {
            true => self.follow_values(instruction, lanes),
            false => Ok(()),
        }
    }

    /// The instructions that choose where their lanes go next.
    #[inline(always)]
    fn transfer(&mut self, instruction: &'a Instruction, inputs: &[Slot], lanes: Mask) -> Outcome {
        if lanes != self.group.lanes {
            let mut skipping = self.group.split(self.group.lanes & !lanes);
            skipping.pc += 1;
            self.park(skipping);
        }
        match &instruction.op {
            Op::Branch(target) => self.group.pc = *target,
            Op::Repeat(head) => self.repeat(*head),
            Op::Switch(targets) => self.switch(targets, inputs[0])?,
            Op::Call {
                callee,
                caller_registers,
            } => self.call(*callee, *caller_registers, inputs)?,
            Op::Barrier(barrier) => self.barrier(*barrier, inputs)?,
            Op::Collective(_) => self.collective(inputs[0])?,
            Op::Return => self.return_to_caller(),
            _ => self.exit()?,
        }
        Ok(())
    }

    /// Sets aside lanes that have left the running group.
    pub fn park(&mut self, group: Group) {
        self.warp.groups.push(group);
        self.reschedule();
    }

    #[inline(always)]
    pub fn read(&self, slot: Slot) -> &Row {
        self.warp.read(self.program, self.group.base, slot)
    }

    #[inline(always)]
    pub fn register(&mut self, slot: Slot) -> &mut Row {
        &mut self.warp.registers[self.group.base + slot.index()]
    }

    #[inline(always)]
    fn fill(&mut self, output: Slot, lanes: Mask, value: impl Fn(usize) -> u64) {
        let row = self.register(output);
        lanes::for_each(lanes, |lane| row[lane] = value(lane));
    }

    #[inline(always)]
    fn compute(&mut self, operation: &Operation, output: Slot, inputs: &[Slot], lanes: Mask) {
        let (registers, base) = (&mut self.warp.registers, self.group.base);
        let mut rows = [&self.program.constants[Slot::ZERO.index()]; MAX_INPUTS];
        for (row, &slot) in rows.iter_mut().zip(inputs) {
            *row = warp::read(registers, self.program, base, slot);
        }
        operation.apply(&mut self.scratch, &rows, lanes);
        lanes::copy(lanes, &self.scratch, &mut registers[base + output.index()]);
    }

    /// The generic address of lane 0's stack, and the distance to the next lane's.
    #[inline]
    pub fn local_windows(&self) -> (u64, u64) {
        if !self.grid.checking {
            return (LOCALS.start, 0);
        }
        let owner =
            u64::from(self.block.index) * u64::from(MAX_BLOCK_THREADS) + self.warp.thread(0) as u64;
        (
            LOCALS.start + owner % ((LOCALS.end - LOCALS.start) / LOCAL_STRIDE) * LOCAL_STRIDE,
            LOCAL_STRIDE,
        )
    }

    #[inline(never)]
    fn special(&mut self, special: Special, output: Slot, lanes: Mask) {
        let launch = &self.grid.launch;
        let uniform = match special {
            Special::Thread(axis) => {
                let row = &mut self.warp.registers[self.group.base + output.index()];
                return lanes::copy(lanes, &self.warp.thread_ids[axis], row);
            }
            Special::Lane => return self.fill(output, lanes, |lane| lane as u64),
            Special::LaneMask(parts) => {
                let [below, at, above] = parts.map(u64::from);
                return self.fill(output, lanes, |lane| {
                    (below * ((1 << lane) - 1)) | (at << lane) | (above * (!1 << lane))
                });
            }
            Special::LocalWindow => {
                let (start, stride) = self.local_windows();
                return self.fill(output, lanes, |lane| start + lane as u64 * stride);
            }
            Special::BlockSize(axis) => launch.block[axis].into(),
            Special::GridSize(axis) => launch.grid[axis].into(),
            Special::Block(axis) => self.block.coordinates[axis].into(),
            Special::Warp => self.warp.index as u64,
            Special::Multiprocessor => (self.block.index % MULTIPROCESSORS).into(),
            Special::Launch => self.grid.device.launches,
            Special::DynamicShared => launch.dynamic_shared.into(),
            Special::TotalShared => {
                u64::from(launch.dynamic_shared + self.grid.kernel.static_shared_bytes())
            }
            Special::Time(shift) => {
                self.grid.stats.nanoseconds += CLOCK_READ_NANOSECONDS;
                self.grid.progress += 1;
                (self.grid.device.nanoseconds + self.grid.elapsed()) >> shift
            }
        };
        self.fill(output, lanes, |_| uniform);
    }

    fn switch(&mut self, targets: &[Pc], index: Slot) -> Outcome {
        let indices = *self.read(index);
        for (index, lanes) in
            lanes::partition(self.group.lanes, |lane| (indices[lane] as u32).into())
        {
            let Some(&target) = targets.get(index as usize) else {
                let what = format!("jumped to entry {index} of a table of {}", targets.len());
                return Err(self.fault(ReportKind::IllegalInstruction, lanes::first(lanes), &what));
            };
            let group = self.group.split(lanes);
            self.park(Group {
                pc: target,
                ..group
            });
        }
        Ok(())
    }

    fn exit(&mut self) -> Outcome {
        let lanes = std::mem::take(&mut self.group.lanes);
        self.warp.live &= !lanes;
        if self.grid.checking {
            let order = &mut self.block.checks.order;
            order.exit(self.warp.index, lanes, self.warp.live);
        }
        if self.warp.live == 0 {
            let checks = &mut self.grid.checks;
            checks.open_reads[self.warp.seat].discard_all(&mut checks.discards);
        }
        self.grid.progress += 1;
        self.reschedule();
        self.complete_collectives()
    }

    #[cold]
    fn unsupported(&self, reason: &str, lanes: Mask) -> Box<Report> {
        let what = format!("cannot go on: {reason}");
        self.fault(ReportKind::Unsupported, lanes::first(lanes), &what)
    }

    /// A report on what one lane of the running group did at the current instruction.
    #[cold]
    pub fn fault(&self, kind: ReportKind, lane: usize, what: &str) -> Box<Report> {
        let mut details = vec![format!(
            "{} {what}",
            self.grid
                .thread_name(self.block.index, self.warp.thread(lane))
        )];
        details.extend(backtrace(self.program, &self.group));
        self.grid.report(kind, details)
    }
}

pub fn backtrace(program: &Program, group: &Group) -> impl Iterator<Item = String> {
    let line = |(depth, pc)| {
        format!(
            "  {} {}",
            if depth == 0 { "at" } else { "called from" },
            program.locate(pc)
        )
    };
    group
        .position()
        .rev()
        .take(BACKTRACE_DEPTH)
        .enumerate()
        .map(line)
}
