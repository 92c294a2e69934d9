//! The cache between a gfx942 and the host's memory, as unhelpful as the memory model lets it be.
//!
//! A plain store stays in it until a write-back or the kernel's end. A plain load gives what the memory
//! held at the last invalidation, if the kernel had used the address by then. Accesses with a
//! coherence bit and atomics go past it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::memory::Region;

/// Beyond this many bytes the cache is emptied, which bounds the cost of a fence.
const CAPACITY: usize = 8 << 10;

struct Byte {
    region: Arc<Region>,
    value: u8,
    is_dirty: bool,
}

impl Byte {
    fn write_back(&mut self, address: u64) {
        if std::mem::take(&mut self.is_dirty) {
            self.region.store(address, 1, self.value.into());
        }
    }
}

#[derive(Default)]
pub struct HostCache(BTreeMap<u64, Byte>);

impl HostCache {
    fn byte(&mut self, region: &Arc<Region>, address: u64) -> &mut Byte {
        if self.0.len() >= CAPACITY {
            self.write_back();
            self.0.clear();
        }
        self.0.entry(address).or_insert_with(|| Byte {
            region: region.clone(),
            value: region.load(address, 1) as u8,
            is_dirty: false,
        })
    }

    /// As [`Region::load`].
    pub fn load(&mut self, region: &Arc<Region>, address: u64, bytes: u64) -> u32 {
        (0..bytes).fold(0, |value, index| {
            value | u32::from(self.byte(region, address + index).value) << (8 * index)
        })
    }

    /// As [`Region::store`].
    pub fn store(&mut self, region: &Arc<Region>, address: u64, bytes: u64, value: u32) -> bool {
        let mut has_changed = false;
        for (at, new) in (address..address + bytes).zip(value.to_le_bytes()) {
            let byte = self.byte(region, at);
            has_changed |= byte.value != new;
            (byte.value, byte.is_dirty) = (new, true);
        }
        has_changed
    }

    /// Makes way for an access that goes to the memory itself.
    pub fn evict(&mut self, address: u64, bytes: u64) {
        for (at, mut byte) in self.0.extract_if(address..address + bytes, |_, _| true) {
            byte.write_back(at);
        }
    }

    pub fn write_back(&mut self) {
        self.0.iter_mut().for_each(|(&at, it)| it.write_back(at));
    }

    /// A cache may fetch a line again at once, and this one does.
    pub fn invalidate(&mut self) {
        for (&address, byte) in self.0.iter_mut().filter(|(_, it)| !it.is_dirty) {
            byte.value = byte.region.load(address, 1) as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pool;

    #[test]
    fn neither_side_sees_the_others_write_before_a_fence() {
        let region = Arc::new(Region::zeroed(8, 8, Pool::Host).unwrap());
        let (word, mut cache) = (region.range.start, HostCache::default());
        assert!(cache.store(&region, word, 4, 0x1234));
        cache.invalidate();
        assert_eq!(cache.load(&region, word, 4), 0x1234);
        assert_eq!(region.load(word, 4), 0);
        cache.write_back();
        assert_eq!(region.load(word, 4), 0x1234);

        cache.invalidate();
        region.store(word, 4, 7);
        assert_eq!(cache.load(&region, word, 4), 0x1234);
        cache.invalidate();
        assert_eq!(cache.load(&region, word, 4), 7);

        cache.store(&region, word, 4, 0x0809);
        cache.evict(word, 1);
        assert_eq!(region.load(word, 4), 9);
    }
}
