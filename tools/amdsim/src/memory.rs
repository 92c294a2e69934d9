//! Global memory. Its addresses are the host's own, since the host and a running kernel may talk
//! through it.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ptxsim_common::host::{HostMap, PAGE_BYTES};
use ptxsim_common::random::garbage;

/// The most that may be allocated at once.
pub const DEVICE_BYTES: u64 = 16 << 30;
const ALIGNMENT: u64 = 256;
/// The widest load. An allocation is padded to it, since LLVM widens loads to aligned sizes.
const WIDEST_LOAD: u64 = 64;
/// Beyond this an allocation starts as zeros, so that the host need not back pages that stay unused.
const MOST_GARBAGE_BYTES: u64 = 64 << 20;

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    /// The device's own. It starts as garbage.
    Device,
    /// The host's, which it may change while a kernel runs. It starts as zeros.
    Host,
    /// The host's, which it fills before a launch.
    Arguments,
}

/// Consecutive bytes that kernels may access.
pub(crate) struct Region {
    pub range: Range<u64>,
    /// Stores below this address are refused.
    pub writable_from: u64,
    pub pool: Pool,
    /// The bytes from the start to here are valid for as long as the region lives.
    padded_end: u64,
    is_released: AtomicBool,
    /// The address and the layout of the host's allocation, if the region owns one.
    storage: Option<(u64, Layout)>,
}

fn pointer<T>(address: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Region {
    /// `bytes` of zeros, or `None` if the host has no room.
    pub fn zeroed(bytes: u64, alignment: u64, pool: Pool) -> Option<Self> {
        let padded = bytes.checked_next_multiple_of(WIDEST_LOAD)?;
        // With a small alignment the allocator maps fresh pages and does not clear them itself.
        let layout = Layout::from_size_align(padded.checked_add(alignment)? as usize, 1).ok()?;
        // SAFETY: the size is at least `alignment`, so it is not zero.
        let base = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance() as u64;
        let start = base.next_multiple_of(alignment);
        (base != 0).then(|| Self {
            range: start..start + bytes,
            writable_from: start,
            pool,
            padded_end: start + padded,
            is_released: AtomicBool::new(false),
            storage: Some((base, layout)),
        })
    }

    /// # Safety
    /// `range` stays readable, and writable if that is claimed, for as long as kernels use it.
    unsafe fn borrowed(range: Range<u64>, is_writable: bool) -> Self {
        Self {
            writable_from: if is_writable { range.start } else { range.end },
            pool: Pool::Host,
            padded_end: range.end,
            is_released: AtomicBool::new(false),
            storage: None,
            range,
        }
    }

    /// Whether it is from the host's pool. Memory that is only pinned is not.
    #[inline]
    pub fn is_host_allocation(&self) -> bool {
        self.pool == Pool::Host && self.storage.is_some()
    }

    pub fn fill_with_garbage(&self, seed: u64) {
        let bytes = (self.padded_end - self.range.start).min(MOST_GARBAGE_BYTES);
        for offset in (0..bytes).step_by(8) {
            (self.cell::<AtomicU64>(self.range.start + offset))
                .store(garbage(seed, offset), Relaxed);
        }
    }

    #[inline]
    pub fn holds(&self, address: u64) -> bool {
        self.range.contains(&address) && !self.is_released.load(Relaxed)
    }

    /// Whether an access starts inside, and passes the end at most within one aligned `granule`.
    #[inline]
    pub fn allows(&self, address: u64, bytes: u64, granule: u64) -> bool {
        let end = self.range.end.next_multiple_of(granule);
        self.holds(address) && address + bytes <= end.min(self.padded_end)
    }

    /// `Atomic` is one of the atomic integers.
    #[inline]
    fn cell<Atomic>(&self, address: u64) -> &Atomic {
        let bytes = size_of::<Atomic>() as u64;
        let is_inside = self.range.start <= address && address + bytes <= self.padded_end;
        assert!(is_inside && address.is_multiple_of(bytes));
        // SAFETY: the bytes are valid and aligned, as just checked, and any bits make an atomic integer.
        unsafe { &*pointer(address) }
    }

    /// The value of 1 to 4 `bytes`.
    #[inline]
    pub fn load(&self, address: u64, bytes: u64) -> u32 {
        if bytes == 4 && address.is_multiple_of(4) {
            return self.cell::<AtomicU32>(address).load(Acquire);
        }
        let byte = |index| u32::from(self.cell::<AtomicU8>(address + index).load(Acquire));
        (0..bytes).fold(0, |value, index| value | byte(index) << (8 * index))
    }

    /// Stores the low 1 to 4 `bytes` of `value`, and says whether that changed any.
    #[inline]
    pub fn store(&self, address: u64, bytes: u64, value: u32) -> bool {
        let old = self.load(address, bytes);
        if bytes == 4 && address.is_multiple_of(4) {
            self.cell::<AtomicU32>(address).store(value, Release);
        } else {
            for (at, byte) in (address..address + bytes).zip(value.to_le_bytes()) {
                self.cell::<AtomicU8>(at).store(byte, Release);
            }
        }
        (old ^ value) << (32 - 8 * bytes) != 0
    }

    /// Replaces 4 or 8 aligned `bytes` at once, and gives their old value.
    pub fn update(&self, address: u64, bytes: u64, change: impl Fn(u64) -> u64) -> u64 {
        if bytes == 8 {
            return self
                .cell::<AtomicU64>(address)
                .update(AcqRel, Acquire, change);
        }
        let narrow = |old: u32| change(old.into()) as u32;
        (self
            .cell::<AtomicU32>(address)
            .update(AcqRel, Acquire, narrow))
        .into()
    }

    pub fn write(&self, address: u64, bytes: &[u8]) {
        for (at, &byte) in (address..).zip(bytes) {
            self.cell::<AtomicU8>(at).store(byte, Relaxed);
        }
    }

    pub fn read(&self, range: Range<u64>) -> Vec<u8> {
        range.map(|at| self.load(at, 1) as u8).collect()
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Some((base, layout)) = self.storage {
            // SAFETY: `zeroed` allocated it with this layout, and no reference outlives the region.
            unsafe { alloc::dealloc(pointer(base), layout) };
        }
    }
}

/// Everything that kernels can address, on all devices. The host may change it while they run.
pub struct Memory {
    seed: u64,
    regions: Mutex<Regions>,
}

#[derive(Default)]
struct Regions {
    /// By their start.
    allocated: BTreeMap<u64, Arc<Region>>,
    allocated_bytes: u64,
    /// These may overlap.
    pinned: Vec<Arc<Region>>,
    /// The process's mappings as last read, if kernels may use all of them.
    host: Option<HostMap>,
}

impl Memory {
    pub(crate) fn new(seed: u64) -> Self {
        let regions = Mutex::default();
        Self { seed, regions }
    }

    fn regions(&self) -> MutexGuard<'_, Regions> {
        self.regions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The address of `bytes` new bytes, or `None` if there is no room.
    pub fn allocate(&self, bytes: u64, pool: Pool) -> Option<u64> {
        if self.regions().allocated_bytes.checked_add(bytes)? > DEVICE_BYTES {
            return None;
        }
        let region = Region::zeroed(bytes, ALIGNMENT, pool)?;
        if pool == Pool::Device {
            region.fill_with_garbage(self.seed);
        }
        Some(self.add(region).range.start)
    }

    pub(crate) fn add(&self, region: Region) -> Arc<Region> {
        let (region, mut regions) = (Arc::new(region), self.regions());
        regions.allocated_bytes += region.range.end - region.range.start;
        regions.allocated.insert(region.range.start, region.clone());
        region
    }

    /// Frees the allocation that starts at `address`, and says whether there was one.
    pub fn free(&self, address: u64) -> bool {
        let mut regions = self.regions();
        let Some(region) = regions.allocated.remove(&address) else {
            return false;
        };
        regions.allocated_bytes -= region.range.end - region.range.start;
        region.is_released.store(true, Relaxed);
        true
    }

    /// Lets kernels use `range` of the host's memory.
    ///
    /// # Safety
    /// The range stays valid until [`unpin`](Self::unpin), and is writable if a kernel stores to it.
    pub unsafe fn pin(&self, range: Range<u64>) {
        // SAFETY: the caller promises the same.
        let region = unsafe { Region::borrowed(range, true) };
        self.regions().pinned.push(Arc::new(region));
    }

    /// Undoes the last [`pin`](Self::pin) of a range that starts at `address`.
    pub fn unpin(&self, address: u64) {
        let pinned = &mut self.regions().pinned;
        if let Some(index) = pinned.iter().rposition(|it| it.range.start == address) {
            pinned.remove(index).is_released.store(true, Relaxed);
        }
    }

    /// Lets kernels use all of the process's memory, as a GPU with XNACK does.
    ///
    /// # Safety
    /// The process does not unmap memory that a kernel uses.
    pub unsafe fn share_host(&self) {
        self.regions().host = Some(HostMap::read());
    }

    /// The allocation that holds `address`.
    pub fn allocation_at(&self, address: u64) -> Option<Range<u64>> {
        let region = self.allocation_below(address)?;
        region.holds(address).then(|| region.range.clone())
    }

    /// That allocation's pool.
    pub fn pool_at(&self, address: u64) -> Option<Pool> {
        let region = self.allocation_below(address)?;
        region.holds(address).then_some(region.pool)
    }

    /// The pinned range that holds `address`.
    pub fn pinned_at(&self, address: u64) -> Option<Range<u64>> {
        let regions = self.regions();
        let region = regions.pinned.iter().find(|it| it.holds(address))?;
        Some(region.range.clone())
    }

    /// The bytes of `range`, if one allocation holds them all.
    pub fn read(&self, range: Range<u64>) -> Option<Vec<u8>> {
        let region = self.allocation_below(range.start)?;
        (range.end <= region.range.end).then(|| region.read(range))
    }

    /// Stores `bytes` at `address`, if one allocation has room for them there.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Option<()> {
        let region = self.allocation_below(address)?;
        (address + bytes.len() as u64 <= region.range.end).then(|| region.write(address, bytes))
    }

    fn allocation_below(&self, address: u64) -> Option<Arc<Region>> {
        let regions = self.regions();
        Some(regions.allocated.range(..=address).next_back()?.1.clone())
    }

    pub(crate) fn find(&self, address: u64) -> Option<Arc<Region>> {
        let holds = |region: &Arc<Region>| region.holds(address);
        if let Some(region) = self.allocation_below(address).filter(holds) {
            return Some(region);
        }
        let mut regions = self.regions();
        if let Some(region) = regions.pinned.iter().find(|it| holds(it)) {
            return Some(region.clone());
        }
        let host = regions.host.as_mut()?;
        if host.is_writable(address) != Some(true) {
            *host = HostMap::read();
        }
        let is_writable = host.is_writable(address)?;
        // The next page comes too if it can, for an access that straddles the two.
        let page = address / PAGE_BYTES * PAGE_BYTES;
        let pages = 1 + u64::from(host.is_writable(page + PAGE_BYTES) == Some(is_writable));
        // SAFETY: the pages are mapped with these rights, and `share_host`'s caller keeps them so.
        let region = unsafe { Region::borrowed(page..page + pages * PAGE_BYTES, is_writable) };
        Some(Arc::new(region))
    }

    /// Says where `address` lies, for a report.
    pub(crate) fn describe(&self, address: u64) -> String {
        let near = self.allocation_below(address);
        match near.filter(|it| address < it.range.end + PAGE_BYTES) {
            Some(region) => format!(
                "offset {} of the {}-byte allocation at {:#x}",
                address - region.range.start,
                region.range.end - region.range.start,
                region.range.start
            ),
            None => format!("{address:#x}, which no allocation holds"),
        }
    }
}
