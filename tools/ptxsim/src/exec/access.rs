//! Loads and stores.

use super::Outcome;
use super::region::{Intent, Region, Storage};
use super::step::Run;
use super::warp;
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::memory;
use crate::program::{Access, Slot};
use crate::types::{Kind, Space, Type};

/// Calls `$body` with `$size` as a constant, so that each width gets its own lane loop.
macro_rules! by_size {
    ($size:ident, $body:expr) => {
        match $size {
            1 => by_size!(@ $size = 1, $body),
            2 => by_size!(@ $size = 2, $body),
            4 => by_size!(@ $size = 4, $body),
            _ => by_size!(@ $size = 8, $body),
        }
    };
    (@ $size:ident = $value:literal, $body:expr) => {{
        let $size = $value;
        $body
    }};
}

/// What the lanes of an access did to memory.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// The key of the order in which they went.
    pub order: usize,
    pub wrote: Mask,
    pub changed: Mask,
}

/// The address that all of `lanes` have, if they agree.
#[inline(always)]
pub fn uniform(addresses: &Row, lanes: Mask) -> Option<u64> {
    let first = addresses[lanes::first(lanes)];
    let mut differences = 0;
    lanes::for_each(lanes, |lane| differences |= addresses[lane] ^ first);
    (differences == 0).then_some(first)
}

impl Region {
    /// The same lanes, at a later element of a vector access.
    #[inline]
    pub fn element(self, access: &Access, index: usize) -> Self {
        Self {
            origin: self
                .origin
                .wrapping_sub(index as u64 * access.element.bytes()),
            ..self
        }
    }

    #[inline(always)]
    pub fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.origin) as usize
    }
}

impl Run<'_, '_> {
    #[inline(never)]
    pub fn load(
        &mut self,
        access: &Access,
        outputs: &[Slot],
        base: Slot,
        mut lanes: Mask,
    ) -> Outcome {
        self.compute_addresses(access, base, lanes);
        while lanes != 0 {
            let region = self.region(access, Intent::Read, lanes)?;
            lanes &= !region.lanes;
            for (index, &output) in outputs.iter().enumerate() {
                let element = region.element(access, index);
                self.read_element(element, access.element, self.group.base + output.index());
                if self.grid.checking {
                    if access.ordering.scope.is_none() && self.is_contested(region) {
                        self.open_read(access, region, index, output);
                    }
                    self.check_load(access, element, output)?;
                }
            }
            if access.ordering.scope.is_some() && region.storage != Storage::Local {
                self.note_poll(region.lanes, outputs.first().copied(), false);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn read_element(&mut self, region: Region, ty: Type, register: usize) {
        let (addresses, lanes, size) = (&self.scratch, region.lanes, ty.bytes() as usize);
        let (output, extend) = (&mut self.warp.registers[register], ty.extender());
        let bytes = match region.storage {
            Storage::Local => {
                let stacks = &self.warp.local;
                return match uniform(addresses, lanes).map(|address| region.offset(address)) {
                    Some(offset) => {
                        let words = &stacks[offset / 8];
                        lanes::for_each(lanes, |lane| {
                            output[lane] = extend(words[lane] >> (offset % 8 * 8))
                        });
                    }
                    None => lanes::each(lanes).for_each(|lane| {
                        let offset = region.offset(addresses[lane]);
                        output[lane] = extend(stacks[offset / 8][lane] >> (offset % 8 * 8));
                    }),
                };
            }
            Storage::Shared => &self.block.shared,
            Storage::Parameters => self.grid.launch.arguments,
            Storage::Allocation(handle) => self.grid.device.memory[handle].bytes(),
        };
        if let Some(address) = uniform(addresses, lanes) {
            let value = extend(memory::read(bytes, region.offset(address), size));
            return lanes::for_each(lanes, |lane| output[lane] = value);
        }
        by_size!(
            size,
            for lane in lanes::each(lanes) {
                output[lane] = extend(memory::read(bytes, region.offset(addresses[lane]), size));
            }
        );
    }

    #[inline(never)]
    pub fn store(&mut self, access: &Access, inputs: &[Slot], mut lanes: Mask) -> Outcome {
        self.compute_addresses(access, inputs[0], lanes);
        while lanes != 0 {
            let region = self.region(access, Intent::Write, lanes)?;
            lanes &= !region.lanes;
            let order = if region.storage == Storage::Local {
                0
            } else {
                self.grid.choices.below(WARP_SIZE)
            };
            for (index, &input) in inputs[1..].iter().enumerate() {
                let element = region.element(access, index);
                let changed = self.write_element(element, access.element, input, order);
                if self.grid.checking {
                    self.check_store(
                        access,
                        element,
                        input,
                        Effects {
                            order,
                            wrote: region.lanes,
                            changed,
                        },
                    )?;
                }
                if changed != 0 {
                    self.note_change();
                    if access.ordering.scope.is_some() {
                        self.note_strong_change(access, element, changed);
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the lanes that changed shared or global memory.
    #[inline(always)]
    fn write_element(&mut self, region: Region, ty: Type, input: Slot, order: usize) -> Mask {
        let (addresses, lanes, size) = (&self.scratch, region.lanes, ty.bytes() as usize);
        let values = warp::read(&self.warp.registers, self.program, self.group.base, input);
        let bytes = match region.storage {
            Storage::Allocation(handle) => self.grid.device.memory[handle].bytes_mut(),
            Storage::Shared => &mut self.block.shared,
            Storage::Local | Storage::Parameters => {
                let (stacks, mask) = (&mut self.warp.local, ty.mask());
                let insert = |word: &mut u64, offset: usize, value: u64| {
                    *word =
                        *word & !(mask << (offset % 8 * 8)) | (value & mask) << (offset % 8 * 8);
                };
                match uniform(addresses, lanes).map(|address| region.offset(address)) {
                    Some(offset) => {
                        let words = &mut stacks[offset / 8];
                        lanes::for_each(lanes, |lane| {
                            insert(&mut words[lane], offset, values[lane])
                        });
                    }
                    None => lanes::each(lanes).for_each(|lane| {
                        let offset = region.offset(addresses[lane]);
                        insert(&mut stacks[offset / 8][lane], offset, values[lane]);
                    }),
                }
                return 0;
            }
        };
        let mut changed = 0;
        by_size!(
            size,
            for lane in lanes::permuted(lanes, order) {
                let offset = region.offset(addresses[lane]);
                changed |= Mask::from(memory::write(bytes, offset, size, values[lane])) << lane;
            }
        );
        changed
    }

    /// Reads through a generic pointer for a built-in function, which uses what it reads.
    pub fn fetch(&mut self, lane: usize, address: u64, bits: u32) -> Outcome<u64> {
        let access = crate::decode::plain(Space::Generic, Type::new(Kind::Bits, bits), 0);
        self.scratch[lane] = address;
        let region = self.region(&access, Intent::Read, 1 << lane)?;
        // A built-in function has no local variables, so its frame register is free.
        let spare = self.group.base + Slot::FRAME.index();
        self.read_element(region, access.element, spare);
        if self.grid.checking {
            self.check_load(&access, region, Slot::FRAME)?;
            self.require_defined(Slot::FRAME, u64::MAX, 1 << lane, "passed")?;
        }
        Ok(self.warp.registers[spare][lane])
    }
}
