//! Signals: counters that the program and the worker wait for.

use std::ffi::c_void;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use crate::queue::Queue;
use crate::status::{Answer, Status};
use crate::worker::{self, Job};

/// Its handle is its address.
pub struct Signal {
    value: AtomicI64,
    /// The queue whose doorbell it is.
    queue: Option<&'static Queue>,
}

/// How a signal's value must compare with a number.
#[derive(Clone, Copy)]
pub struct Condition {
    pub signal: &'static Signal,
    comparison: u32,
    number: i64,
}

impl Condition {
    const EQUAL: u32 = 0;
    const UNEQUAL: u32 = 1;
    const LESS: u32 = 2;

    pub fn is_zero(signal: &'static Signal) -> Self {
        Self {
            signal,
            comparison: Self::EQUAL,
            number: 0,
        }
    }

    pub fn holds(&self) -> bool {
        let value = self.signal.value();
        match self.comparison {
            Self::EQUAL => value == self.number,
            Self::UNEQUAL => value != self.number,
            Self::LESS => value < self.number,
            _ => value >= self.number,
        }
    }
}

impl Signal {
    pub fn new(value: i64, queue: Option<&'static Queue>) -> &'static Self {
        Box::leak(Box::new(Self {
            value: value.into(),
            queue,
        }))
    }

    fn value(&self) -> i64 {
        self.value.load(SeqCst)
    }

    pub fn subtract(&self, amount: i64) {
        self.value.fetch_sub(amount, SeqCst);
        worker::announce_change();
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
    value: i64,
    _count: u32,
    _consumers: u64,
    answer: Answer,
) -> Status {
    answer.give(Signal::new(value, None))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    count: u32,
    consumers: u64,
    _attributes: u64,
    answer: Answer,
) -> Status {
    hsa_signal_create(value, count, consumers, answer)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_scacquire(signal: &Signal) -> i64 {
    worker::note_poll();
    signal.value()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_screlease(signal: &Signal, value: i64) {
    signal.value.store(value, SeqCst);
    match signal.queue {
        Some(queue) => queue.submit_through(value.cast_unsigned()),
        None => worker::announce_change(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_relaxed(signal: &Signal, value: i64) {
    hsa_signal_store_screlease(signal, value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_subtract_screlease(signal: &Signal, amount: i64) {
    signal.subtract(amount);
}

/// The time limit is only a hint, and is not taken.
#[unsafe(no_mangle)]
extern "C" fn hsa_signal_wait_scacquire(
    signal: &'static Signal,
    comparison: u32,
    number: i64,
) -> i64 {
    worker::wait_for(Condition {
        signal,
        comparison,
        number,
    });
    signal.value()
}

/// Says whether it wants to be called again.
type Handler = extern "C" fn(i64, *mut c_void) -> bool;

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    signal: &'static Signal,
    comparison: u32,
    number: i64,
    handler: Handler,
    data: usize,
) -> Status {
    let call = move || {
        if handler(signal.value(), std::ptr::with_exposed_provenance_mut(data)) {
            hsa_amd_signal_async_handler(signal, comparison, number, handler, data);
        }
    };
    let mut job = Job::after([], None, call);
    job.conditions.push(Condition {
        signal,
        comparison,
        number,
    });
    worker::submit(job);
    Status::SUCCESS
}
