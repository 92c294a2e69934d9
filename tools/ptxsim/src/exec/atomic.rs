//! `atom` and `red`, one lane after another.

use super::Outcome;
use super::access::Effects;
use super::region::{Intent, Region, Storage};
use super::step::Run;
use super::warp;
use crate::error::ReportKind;
use crate::lanes::{self, Mask, WARP_SIZE};
use crate::memory;
use crate::program::{Access, Slot, Update};

/// The most elements of one access.
const ELEMENTS: usize = 8;

impl Run<'_, '_> {
    #[inline(never)]
    pub fn atomic(
        &mut self,
        access: &Access,
        update: &Update,
        outputs: &[Slot],
        inputs: &[Slot],
        mut lanes: Mask,
    ) -> Outcome {
        self.grid.stats.atomics += u64::from(lanes.count_ones());
        self.compute_addresses(access, inputs[0], lanes);
        let order = self.grid.choices.below(WARP_SIZE);
        while lanes != 0 {
            let region = self.region(access, Intent::Update, lanes)?;
            if region.storage == Storage::Local {
                let what = "used an atomic instruction on local memory, which hardware refuses";
                return Err(self.fault(ReportKind::IllegalInstruction, lanes::first(lanes), what));
            }
            lanes &= !region.lanes;
            let mut effects = Effects {
                order,
                wrote: 0,
                changed: 0,
            };
            for lane in lanes::permuted(region.lanes, order) {
                if let Some(changed) =
                    self.update_lane(access, update, region, outputs, &inputs[1..], lane)
                {
                    effects.wrote |= 1 << lane;
                    effects.changed |= Mask::from(changed) << lane;
                }
            }
            if self.grid.checking {
                self.check_atomic(access, update, region, outputs, effects)?;
            }
            self.note_poll(region.lanes, outputs.first().copied(), effects.changed == 0);
            if effects.changed != 0 {
                self.note_change();
                self.note_strong_change(access, region, effects.changed);
            }
        }
        Ok(())
    }

    /// Says whether memory changed, or nothing if a comparison failed.
    #[inline(always)]
    fn update_lane(
        &mut self,
        access: &Access,
        update: &Update,
        region: Region,
        outputs: &[Slot],
        inputs: &[Slot],
        lane: usize,
    ) -> Option<bool> {
        let (size, count, base) = (
            access.element.bytes() as usize,
            usize::from(access.count),
            self.group.base,
        );
        let offset = |element: usize| region.offset(self.scratch[lane]) + element * size;
        let operand = |index: usize| {
            warp::read(&self.warp.registers, self.program, base, inputs[index])[lane]
                & access.element.mask()
        };
        let bytes = match region.storage {
            Storage::Allocation(handle) => self.grid.device.memory[handle].bytes_mut(),
            _ => &mut self.block.shared,
        };
        let mut old = [0; ELEMENTS];
        for (element, value) in old[..count].iter_mut().enumerate() {
            *value = memory::read(bytes, offset(element), size);
        }
        let mut effect = None;
        if !matches!(update, Update::CompareAndSwap)
            || (0..count).all(|element| old[element] == operand(element))
        {
            let mut changed = false;
            for (element, &old) in old[..count].iter().enumerate() {
                let new = match update {
                    Update::Exchange => operand(element),
                    Update::CompareAndSwap => operand(count + element),
                    Update::Combine { in_shared, .. } if region.storage == Storage::Shared => {
                        in_shared(old, operand(element))
                    }
                    Update::Combine { in_global, .. } => in_global(old, operand(element)),
                };
                changed |= memory::write(bytes, offset(element), size, new);
            }
            effect = Some(changed);
        }
        for (output, old) in outputs.iter().zip(old) {
            self.warp.registers[base + output.index()][lane] = old;
        }
        effect
    }
}
