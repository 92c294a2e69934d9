//! Memory pools, pinned memory and copies.

use std::ffi::c_void;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use amdsim::{DEVICE_BYTES, LDS_BYTES, Memory, Pool};

use crate::agent::Agent;
use crate::runtime::{RUNTIME, lock};
use crate::signal::Signal;
use crate::status::{Answer, Status, Visitor, visit};
use crate::worker::{self, Job};

// The handles of the pools.
const HOST_POOL: u64 = 1;
const ARGUMENT_POOL: u64 = 2;
const DEVICE_POOL: u64 = 3;
const LDS_POOL: u64 = 4;

const PAGE_BYTES: usize = 4096;

fn memory() -> &'static Memory {
    RUNTIME.simulator.memory()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(
    agent: Agent,
    visitor: Visitor,
    data: *mut c_void,
) -> Status {
    match agent.device() {
        None => visit([HOST_POOL, ARGUMENT_POOL], visitor, data),
        Some(_) => visit([DEVICE_POOL, LDS_POOL], visitor, data),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_get_info(pool: u64, attribute: u32, answer: Answer) -> Status {
    const SEGMENT: u32 = 0;
    const FLAGS: u32 = 1;
    const SIZE: u32 = 2;
    const CAN_ALLOCATE: u32 = 5;
    const GRANULE: u32 = 6;
    const IS_OPEN_TO_ALL: u32 = 15;

    const GLOBAL_SEGMENT: u32 = 0;
    const GROUP_SEGMENT: u32 = 3;
    const FOR_ARGUMENTS: u32 = 1;
    const FINE_GRAINED: u32 = 2;
    const COARSE_GRAINED: u32 = 4;

    match (attribute, pool) {
        (SEGMENT, LDS_POOL) => answer.give(GROUP_SEGMENT),
        (SEGMENT, _) => answer.give(GLOBAL_SEGMENT),
        (FLAGS, HOST_POOL) => answer.give(FINE_GRAINED),
        (FLAGS, ARGUMENT_POOL) => answer.give(FINE_GRAINED | FOR_ARGUMENTS),
        (FLAGS, _) => answer.give(COARSE_GRAINED),
        (SIZE, LDS_POOL) => answer.give(u64::from(LDS_BYTES)),
        (SIZE, _) => answer.give(DEVICE_BYTES),
        (CAN_ALLOCATE | IS_OPEN_TO_ALL, _) => answer.give(pool != LDS_POOL),
        (GRANULE, _) => answer.give(PAGE_BYTES),
        _ => Status::INVALID_ARGUMENT,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_memory_pool_get_info(
    _: Agent,
    pool: u64,
    attribute: u32,
    answer: Answer,
) -> Status {
    const ACCESS: u32 = 0;
    match attribute {
        // 0 is "never allowed", and 1 "allowed by default".
        ACCESS => answer.give(u32::from(pool != LDS_POOL)),
        _ => Status::INVALID_ARGUMENT,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(
    pool: u64,
    bytes: u64,
    _flags: u32,
    answer: Answer,
) -> Status {
    let pool = match pool {
        _ if bytes == 0 => return Status::INVALID_ARGUMENT,
        HOST_POOL => Pool::Host,
        ARGUMENT_POOL => Pool::Arguments,
        DEVICE_POOL => Pool::Device,
        _ => return Status::INVALID_ALLOCATION,
    };
    if pool == Pool::Device {
        lock(&RUNTIME.recorder).allocation();
    }
    match memory().allocate(bytes, pool) {
        Some(address) => answer.give(address),
        None => Status::OUT_OF_RESOURCES,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    match address == 0 || memory().free(address) {
        true => Status::SUCCESS,
        false => Status::INVALID_ALLOCATION,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_lock(
    address: u64,
    bytes: u64,
    _agents: *const Agent,
    _count: i32,
    answer: Answer,
) -> Status {
    // SAFETY: the caller keeps the memory until it unlocks it.
    unsafe { memory().pin(address..address + bytes) };
    answer.give(address)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(address: u64) -> Status {
    memory().unpin(address);
    Status::SUCCESS
}

/// The fields of `hsa_amd_pointer_info_t` that every release has.
#[repr(C)]
struct PointerInfo {
    size: u32,
    kind: u32,
    device_start: u64,
    host_start: u64,
    bytes: u64,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_pointer_info(address: u64, answer: Answer) -> Status {
    const UNKNOWN: u32 = 0;
    const ALLOCATED: u32 = 1;
    const LOCKED: u32 = 2;

    let allocated = memory()
        .allocation_at(address)
        .map(|range| (ALLOCATED, range));
    let locked = || memory().pinned_at(address).map(|range| (LOCKED, range));
    let (kind, range) = allocated.or_else(locked).unwrap_or((UNKNOWN, 0..0));
    answer.give(PointerInfo {
        size: size_of::<PointerInfo>() as u32,
        kind,
        device_start: range.start,
        host_start: range.start,
        bytes: range.end - range.start,
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_fill(address: u64, value: u32, count: usize) -> Status {
    match memory().write(address, &value.to_le_bytes().repeat(count)) {
        Some(()) => Status::SUCCESS,
        None => Status::INVALID_ALLOCATION,
    }
}

/// A copy between two ranges that stay valid until it is done.
pub struct Transfer {
    to: u64,
    from: u64,
    bytes: u64,
}

impl Transfer {
    /// Refuses a range that starts in an allocation and runs out of it.
    ///
    /// # Safety
    /// A range that starts in no allocation is valid, and both stay so until the copy is done.
    unsafe fn new(to: u64, from: u64, bytes: u64) -> Option<Self> {
        let overruns =
            |start| (memory().allocation_at(start)).is_some_and(|it| bytes > it.end - start);
        (!overruns(to) && !overruns(from)).then_some(Self { to, from, bytes })
    }

    pub fn run(self) {
        let from = with_exposed_provenance::<u8>(self.from as usize);
        // SAFETY: both ranges are valid, by the check and the promise of `new`.
        unsafe {
            std::ptr::copy(
                from,
                with_exposed_provenance_mut(self.to as usize),
                self.bytes as usize,
            )
        };
        let is_on_device = |address| memory().pool_at(address) == Some(Pool::Device);
        match (is_on_device(self.from), is_on_device(self.to)) {
            (false, true) => lock(&RUNTIME.recorder).copy_to_device(self.bytes),
            (true, false) => lock(&RUNTIME.recorder).copy_from_device(self.bytes),
            _ => {}
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_memory_copy(to: u64, from: u64, bytes: u64) -> Status {
    // SAFETY: the caller passes valid ranges, and the copy is done on return.
    let transfer = unsafe { Transfer::new(to, from, bytes) };
    transfer
        .map(Transfer::run)
        .map_or(Status::INVALID_ARGUMENT, |()| Status::SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_async_copy(
    to: u64,
    _to_agent: Agent,
    from: u64,
    _from_agent: Agent,
    bytes: u64,
    count: u32,
    awaited: *const &'static Signal,
    completion: Option<&'static Signal>,
) -> Status {
    // SAFETY: the caller keeps the ranges until `completion` says that the copy is done.
    let Some(transfer) = (unsafe { Transfer::new(to, from, bytes) }) else {
        return Status::INVALID_ARGUMENT;
    };
    // SAFETY: the caller passes `count` signals.
    let awaited = (0..count as usize).map(|index| unsafe { *awaited.add(index) });
    // libomptarget puts off a copy while an earlier one is pending. Either extreme keeps a run from
    // depending on the host's timing.
    let job = Job::after(awaited, completion, move || transfer.run());
    match RUNTIME.settings.has_late_copies {
        true => worker::hold(job),
        false => worker::run_or_submit(job),
    }
    Status::SUCCESS
}
