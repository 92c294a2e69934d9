//! The stacks of a wave's lanes. They keep the shadow of what is spilled to them.

use super::registers::{Row, Shadowed};
use crate::ReportKind;
use crate::report::{Fault, Result};

pub struct Stack {
    /// As far as it has been used.
    words: Vec<Row>,
    limit: u32,
    seed: u64,
}

impl Stack {
    pub fn new(limit: u32, seed: u64) -> Self {
        Self {
            words: Vec::new(),
            limit,
            seed,
        }
    }

    pub fn bytes_used(&self) -> u64 {
        4 * self.words.len() as u64
    }

    /// Makes `bytes` at `offset` ready for [`load`](Self::load) and [`store`](Self::store).
    #[inline]
    pub fn reach(&mut self, offset: u64, bytes: u64) -> Result<()> {
        // The hardware hands out a wave's stack in units of 1 KiB, which is 16 bytes for each lane.
        if offset + bytes > u64::from(self.limit).next_multiple_of(16) {
            let limit = self.limit;
            let deed =
                format!("used {bytes} bytes at offset {offset} of its stack, which has {limit}");
            return Err(Fault::new(ReportKind::StackOverflow, deed));
        }
        while self.bytes_used() < offset + bytes {
            self.words
                .push(Row::garbage(self.seed, self.words.len(), 0));
        }
        Ok(())
    }

    /// The value of 1 to 4 `bytes`.
    #[inline]
    pub fn load(&self, lane: usize, offset: u64, bytes: u64) -> Shadowed<u32> {
        let word = |at: u64| self.words[at as usize / 4].get(lane);
        if bytes == 4 && offset.is_multiple_of(4) {
            return word(offset);
        }
        (offset..offset + bytes)
            .rev()
            .fold(Shadowed::default(), |value, at| {
                value.with(word(at), |value, word| {
                    value << 8 | word >> (at % 4 * 8) & 0xff
                })
            })
    }

    /// Stores the low 1 to 4 `bytes` of `value`.
    #[inline]
    pub fn store(&mut self, lane: usize, offset: u64, bytes: u64, value: Shadowed<u32>) {
        if bytes == 4 && offset.is_multiple_of(4) {
            return self.words[offset as usize / 4].set(lane, value);
        }
        for (index, at) in (offset..offset + bytes).enumerate() {
            let (row, shift) = (&mut self.words[at as usize / 4], at % 4 * 8);
            let insert =
                |old: u32, new: u32| old & !(0xff << shift) | (new >> (8 * index) & 0xff) << shift;
            row.set(lane, row.get(lane).with(value, insert));
        }
    }

    pub fn hash_into(&self, state: u64) -> u64 {
        self.words
            .iter()
            .fold(state, |state, row| row.hash_into(state))
    }
}
