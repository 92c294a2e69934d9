//! The functions that the CUDA driver supplies to device code.

use super::Outcome;
use super::step::Run;
use crate::error::ReportKind;
use crate::lanes::{self, Mask, WARP_SIZE};
use crate::memory::Owner;
use crate::program::{Builtin, Slot};

const HEAP_ALIGN: u64 = 16;

impl Run<'_, '_> {
    #[inline(never)]
    pub fn builtin(
        &mut self,
        builtin: Builtin,
        outputs: &[Slot],
        inputs: &[Slot],
        lanes: Mask,
    ) -> Outcome {
        // Printed lines keep the order of their lanes under every seed, as they do on hardware.
        let order = if matches!(builtin, Builtin::Printf) {
            0
        } else {
            self.grid.choices.below(WARP_SIZE)
        };
        for lane in lanes::permuted(lanes, order) {
            let argument =
                |index: usize| inputs.get(index).map_or(0, |&slot| self.read(slot)[lane]);
            let [first, second, third, fourth] = [0, 1, 2, 3].map(argument);
            let result = match builtin {
                Builtin::Printf => self.printf(lane, first, second)?,
                Builtin::Malloc => self.malloc(first),
                Builtin::Free => self.free(lane, first).map(|()| 0)?,
                Builtin::AssertFail => {
                    let mut text = |address| {
                        self.fetch_string(lane, address, usize::MAX)
                            .map(|it| String::from_utf8_lossy(&it).into_owned())
                    };
                    let (condition, file, function) = (text(first)?, text(second)?, text(fourth)?);
                    let what = format!(
                        "failed the assertion `{condition}` at {file}:{} in {function}",
                        third as u32
                    );
                    return Err(self.fault(ReportKind::Assertion, lane, &what));
                }
            };
            if let Some(&output) = outputs.first() {
                self.register(output)[lane] = result;
            }
        }
        // These take thousands of cycles on hardware, in which the other warps move on.
        self.budget = 0;
        Ok(())
    }

    fn malloc(&mut self, size: u64) -> u64 {
        self.grid.stats.heap_calls += 1;
        let device = &mut *self.grid.device;
        if size.max(1) > (device.heap_limit as u64).saturating_sub(device.memory.heap_used()) {
            return 0;
        }
        let address =
            device
                .memory
                .allocate(size.max(1), HEAP_ALIGN, Owner::Heap, device.garbage_byte());
        self.note_change();
        address.unwrap_or(0)
    }

    fn free(&mut self, lane: usize, address: u64) -> Outcome {
        self.grid.stats.heap_calls += 1;
        if address == 0 {
            return Ok(());
        }
        let memory = &self.grid.device.memory;
        let Ok(handle) = memory.starting_at(address, &Owner::Heap) else {
            let what = match memory.freed_around(address) {
                Some(_) => format!("freed {address:#x} a second time"),
                None => format!(
                    "freed {}, which malloc did not return",
                    self.describe(address)
                ),
            };
            return Err(self.fault(ReportKind::BadFree, lane, &what));
        };
        if self.grid.checking {
            self.check_free(lane, handle)?;
        }
        self.grid.device.memory.release(handle);
        self.note_change();
        Ok(())
    }

    /// At most `limit` bytes of a C string. A null pointer reads as `(null)`.
    pub fn fetch_string(&mut self, lane: usize, address: u64, limit: usize) -> Outcome<Vec<u8>> {
        if address == 0 {
            return Ok(b"(null)".into());
        }
        let mut text = Vec::new();
        while text.len() < limit {
            match self.fetch(lane, address.wrapping_add(text.len() as u64), 8)? as u8 {
                0 => break,
                byte => text.push(byte),
            }
        }
        Ok(text)
    }
}
