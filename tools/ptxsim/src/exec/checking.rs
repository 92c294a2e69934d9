//! Tells the race detector of each access, and words what it finds.

use super::Outcome;
use super::atomic::Effect;
use super::region::{Region, Storage};
use super::step::Run;
use crate::check::{Action, Conflict, Observer, Record, Shadow};
use crate::error::{Report, ReportKind};
use crate::lanes::{self, Mask, WARP_SIZE};
use crate::memory::Handle;
use crate::program::{Access, Builtin, Op, Ordering, Pc, Program, Scope, Slot, Update};

impl Run<'_, '_> {
    pub fn check_load(&mut self, access: &Access, region: Region, output: Slot) -> Outcome {
        self.load_taint(access, region, output);
        let mut remaining = region.lanes;
        while remaining != 0 && self.is_contested(region) {
            // Neighbours that read the same address make one record.
            let address = self.scratch[lanes::first(remaining)];
            let lanes = lanes::each(remaining)
                .take_while(|&lane| self.scratch[lane] == address)
                .fold(0, |run, lane| run | 1 << lane);
            remaining &= !lanes;
            self.record(
                access,
                Region { lanes, ..region },
                Action::Read,
                true,
                false,
            )?;
        }
        Ok(())
    }

    pub fn check_store(
        &mut self,
        access: &Access,
        region: Region,
        input: Slot,
        changed: Mask,
        order: usize,
    ) -> Outcome {
        self.store_taint(access, region, input, order)?;
        if self.is_contested(region) {
            for lane in lanes::permuted(region.lanes, order) {
                let action = if lanes::contains(changed, lane) {
                    Action::Write
                } else {
                    Action::Rewrite
                };
                self.record(
                    access,
                    Region {
                        lanes: 1 << lane,
                        ..region
                    },
                    action,
                    false,
                    true,
                )?;
            }
        }
        Ok(())
    }

    pub fn check_atomic(
        &mut self,
        access: &Access,
        update: &Update,
        region: Region,
        outputs: &[Slot],
        effect: Effect,
    ) -> Outcome {
        let action = if effect == Effect::Changed {
            Action::Write
        } else {
            Action::Read
        };
        for index in 0..access.count.into() {
            let element = region.element(access, index);
            self.update_taint(access, update, element, outputs.get(index).copied())?;
            self.record(access, element, action, true, effect != Effect::None)?;
        }
        Ok(())
    }

    fn is_contested(&self, region: Region) -> bool {
        match region.storage {
            Storage::Shared => true,
            Storage::Allocation(handle) => !matches!(
                self.grid.device.memory[handle].owner,
                crate::memory::Owner::Constant(_)
            ),
            Storage::Local | Storage::Parameters => false,
        }
    }

    /// Checks one element for lanes that share its address, and follows the synchronization in it.
    #[inline(always)]
    fn record(
        &mut self,
        access: &Access,
        region: Region,
        action: Action,
        reads: bool,
        writes: bool,
    ) -> Outcome {
        let (leader, warp, ordering) =
            (lanes::first(region.lanes), self.warp.index, access.ordering);
        let (offset, order) = (
            region.offset(self.scratch[leader]),
            &mut self.block.checks.order,
        );
        let shadow: &mut Shadow = match region.storage {
            Storage::Allocation(handle) => self.grid.checks.shadow(handle),
            _ => &mut self.block.checks.shadow,
        };
        let cells = shadow.cells(offset, access.element.bytes() as usize);
        // `red` returns nothing, so it cannot be the read of an acquire pattern.
        if ordering.scope.is_some()
            && reads
            && let Some(released) = cells[0].released()
            && self.program.at(self.group.pc).bounds[0] != self.program.at(self.group.pc).bounds[1]
        {
            order.observe(warp, region.lanes, ordering, released);
        }
        let me = Record::new(order, warp, region.lanes, self.group.pc, ordering.scope);
        let observer = Observer {
            order,
            program: self.program,
            is_shared: region.storage == Storage::Shared,
        };
        if let Err(conflict) = cells
            .iter_mut()
            .try_for_each(|cell| cell.access(me, action, &observer))
        {
            let address = match region.storage {
                Storage::Allocation(handle) => {
                    self.grid.device.memory[handle].range.start + offset as u64
                }
                _ => self.shared_address(offset),
            };
            return Err(self.race(conflict, address));
        }
        if writes && (ordering.scope.is_some() || action == Action::Write) {
            cells[0].publish(order, warp, leader, ordering, reads);
        }
        Ok(())
    }

    /// The generic address of an offset in the block's storage.
    pub fn shared_address(&self, offset: usize) -> u64 {
        let layout = &self.grid.shared_layout;
        let index = layout
            .iter()
            .position(|place| place.contains(&offset))
            .unwrap_or_default();
        crate::address::SHARED
            + crate::address::of_shared_variable(index)
            + (offset - layout[index].start) as u64
    }

    /// Freeing conflicts with every access, as a store to all the bytes would.
    pub fn check_free(&mut self, lane: usize, handle: Handle) -> Outcome {
        let order = &self.block.checks.order;
        let me = Record::new(order, self.warp.index, 1 << lane, self.group.pc, None);
        let observer = Observer {
            order,
            program: self.program,
            is_shared: false,
        };
        let range = self.grid.device.memory[handle].range.clone();
        for (offset, mut cell) in std::mem::take(self.grid.checks.shadow(handle)).into_cells() {
            cell.access(me, Action::Write, &observer)
                .map_err(|conflict| self.race(conflict, range.start + offset as u64))?;
        }
        Ok(())
    }

    #[cold]
    fn race(
        &self,
        Conflict {
            lane,
            earlier,
            earlier_lane,
        }: Conflict,
        address: u64,
    ) -> Box<Report> {
        let what = format!(
            "made {} at {}",
            access_name(self.program, self.group.pc),
            self.describe(address)
        );
        let mut report = self.fault(ReportKind::Race, lane, &what);
        let other = self
            .grid
            .thread_name(earlier.block, earlier.warp() * WARP_SIZE + earlier_lane);
        report.details.push(format!(
            "{other} made {} there earlier",
            access_name(self.program, earlier.pc())
        ));
        report
            .details
            .push(format!("  at {}", self.program.locate(earlier.pc())));
        let means = if earlier.block == self.block.index {
            "barrier, or release and acquire,"
        } else {
            "release and acquire of device scope"
        };
        report.details.push(format!("no {means} orders the two"));
        report
    }
}

fn access_name(program: &Program, pc: Pc) -> String {
    let (noun, access) = match &program.at(pc).op {
        Op::Load(access) => ("read", access),
        Op::Store(access) => ("write", access),
        Op::Atomic(access, _) => ("update", access),
        Op::Builtin(Builtin::Free) => return "a call of free".into(),
        _ => return "a read".into(),
    };
    let Ordering { scope, .. } = access.ordering;
    let strength = match scope {
        None => "a plain",
        Some(Scope::Block) => "a block-scoped atomic",
        Some(Scope::Device) => "an atomic or volatile",
    };
    format!("{strength} {noun} of {} bytes", access.size())
}
