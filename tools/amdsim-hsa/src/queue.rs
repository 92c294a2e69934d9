//! Queues: rings of packets, which the program submits by storing their number in a doorbell signal.

use std::ffi::c_void;
use std::ptr::{from_ref, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use amdsim::{Dispatch, Pool};
use ptxsim_common::ending::stop;

use crate::agent::Agent;
use crate::runtime::{RUNTIME, lock};
use crate::signal::Signal;
use crate::status::{Answer, Status};
use crate::worker::{self, Job};

const PACKET_BYTES: u64 = 64;
// The types of packet, in the low byte of the header.
const DISPATCH: u8 = 2;
const WAIT_FOR_ALL: u8 = 3;

type ErrorCallback = extern "C" fn(Status, &Header, *mut c_void);

/// `hsa_queue_t`, which the program reads, and then the way back to the rest.
#[repr(C)]
pub struct Header {
    kind: u32,
    features: u32,
    ring: u64,
    doorbell: &'static Signal,
    packets: u32,
    reserved: u32,
    id: u64,
    queue: &'static Queue,
}

pub struct Queue {
    header: OnceLock<Header>,
    pub device: u32,
    on_error: Option<(ErrorCallback, usize)>,
    /// How many packets the program has reserved, how many it has submitted, and how many are done with.
    reserved: AtomicU64,
    submitted: Mutex<u64>,
    retired: AtomicU64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct DispatchPacket {
    header: u32,
    block: [u16; 4],
    threads: [u32; 3],
    stack_bytes: u32,
    lds_bytes: u32,
    kernel: u64,
    arguments: u64,
    reserved: u64,
    completion: Option<&'static Signal>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct WaitPacket {
    header: u64,
    awaited: [Option<&'static Signal>; 5],
    reserved: u64,
    completion: Option<&'static Signal>,
}

impl Queue {
    fn header(&self) -> &Header {
        self.header.wait()
    }

    /// Hands the worker the packets up to number `last`.
    pub fn submit_through(&'static self, last: u64) {
        let mut submitted = lock(&self.submitted);
        while *submitted <= last {
            let mut job = self.job(*submitted);
            job.queue = Some(self.header().id);
            worker::submit(job);
            *submitted += 1;
        }
    }

    fn job(&'static self, id: u64) -> Job {
        let header = self.header();
        let address = header.ring + id % u64::from(header.packets) * PACKET_BYTES;
        let packet = with_exposed_provenance::<u8>(address as usize);
        let retire = move || self.retired.store(id + 1, SeqCst);
        // SAFETY: the slot is in the ring, which is never freed.
        match unsafe { *packet } {
            DISPATCH => {
                // SAFETY: the program has written a packet of this type, with a signal of ours or none.
                let packet = unsafe { *packet.cast::<DispatchPacket>() };
                let dispatch = Dispatch {
                    kernel: packet.kernel,
                    arguments: packet.arguments,
                    threads: packet.threads,
                    block: [0, 1, 2].map(|axis| packet.block[axis].into()),
                    lds_bytes: packet.lds_bytes,
                    stack_bytes: packet.stack_bytes,
                    packet: address,
                    queue: from_ref(header).addr() as u64,
                    id,
                };
                Job::after([], packet.completion, move || {
                    crate::launch::run(&dispatch, self);
                    retire();
                })
            }
            WAIT_FOR_ALL => {
                // SAFETY: the program has written a packet of this type, with signals of ours or none.
                let packet = unsafe { *packet.cast::<WaitPacket>() };
                Job::after(
                    packet.awaited.into_iter().flatten(),
                    packet.completion,
                    retire,
                )
            }
            other => stop(format_args!(
                "amdsim: packets of type {other} are not supported"
            )),
        }
    }

    /// Tells the program that a kernel has failed.
    pub fn raise(&self, status: Status) {
        if let Some((callback, data)) = self.on_error {
            callback(status, self.header(), with_exposed_provenance_mut(data));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: Agent,
    packets: u32,
    kind: u32,
    callback: Option<ErrorCallback>,
    data: usize,
    _stack_bytes: u32,
    _lds_bytes: u32,
    answer: Answer,
) -> Status {
    const TAKES_KERNELS: u32 = 1;
    let Some(device) = agent.device().filter(|_| packets.is_power_of_two()) else {
        return Status::INVALID_ARGUMENT;
    };
    let bytes = u64::from(packets) * PACKET_BYTES;
    let Some(ring) = RUNTIME.simulator.memory().allocate(bytes, Pool::Arguments) else {
        return Status::OUT_OF_RESOURCES;
    };
    let queue = &*Box::leak(Box::new(Queue {
        header: OnceLock::new(),
        device,
        on_error: callback.map(|callback| (callback, data)),
        reserved: AtomicU64::new(0),
        submitted: Mutex::new(0),
        retired: AtomicU64::new(0),
    }));
    answer.give(queue.header.get_or_init(|| Header {
        kind,
        features: TAKES_KERNELS,
        ring,
        doorbell: Signal::new(-1, Some(queue)),
        packets,
        reserved: 0,
        id: ring,
        queue,
    }))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_add_write_index_relaxed(header: &Header, count: u64) -> u64 {
    header.queue.reserved.fetch_add(count, SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_scacquire(header: &Header) -> u64 {
    header.queue.retired.load(SeqCst)
}
