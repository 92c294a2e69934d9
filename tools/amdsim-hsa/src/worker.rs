//! The thread that runs kernels, copies and handlers: always the oldest that has nothing to wait for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use ptxsim_common::ending::stop;

use crate::runtime::lock;
use crate::signal::{Condition, Signal};

static JOBS: Mutex<Vec<Job>> = Mutex::new(Vec::new());
/// Told of each new job and each change to a signal.
static CHANGE: Condvar = Condvar::new();

/// A host that has looked at signals this often without a wait is taken to be waiting.
const POLLS_OF_A_WAIT: u32 = 64;
static POLLS: AtomicU32 = AtomicU32::new(0);

pub struct Job {
    /// Whether it starts only once the host has waited.
    is_held: bool,
    pub conditions: Vec<Condition>,
    /// The jobs of one queue run in order.
    pub queue: Option<u64>,
    /// Lowered by 1 when the job is done.
    completion: Option<&'static Signal>,
    work: Box<dyn FnOnce() + Send>,
}

impl Job {
    /// A job that starts when the `awaited` signals have been 0.
    pub fn after(
        awaited: impl IntoIterator<Item = &'static Signal>,
        completion: Option<&'static Signal>,
        work: impl FnOnce() + Send + 'static,
    ) -> Self {
        let conditions = awaited.into_iter().map(Condition::is_zero).collect();
        Self {
            is_held: false,
            conditions,
            queue: None,
            completion,
            work: Box::new(work),
        }
    }

    fn run(self) {
        // Without the worker, the program would wait for ever.
        if catch_unwind(AssertUnwindSafe(self.work)).is_err() {
            stop("amdsim: the simulator itself has failed");
        }
        self.completion.inspect(|signal| signal.subtract(1));
    }
}

/// Runs `job` on the calling thread if it has nothing to wait for.
pub fn run_or_submit(job: Job) {
    match job.conditions.iter().all(Condition::holds) {
        true => job.run(),
        false => submit(job),
    }
}

pub fn submit(job: Job) {
    lock(&JOBS).push(job);
    announce_change();
}

/// Submits `job` to start no earlier than the host's next wait.
pub fn hold(job: Job) {
    submit(Job {
        is_held: true,
        ..job
    });
}

fn release_held() {
    POLLS.store(0, Relaxed);
    lock(&JOBS).iter_mut().for_each(|job| job.is_held = false);
    CHANGE.notify_all();
}

/// Call this when the host reads a signal.
pub fn note_poll() {
    if POLLS.fetch_add(1, Relaxed) >= POLLS_OF_A_WAIT {
        release_held();
    }
}

/// Call this after changing a signal.
pub fn announce_change() {
    // A condition that has held once is met, even if the signal is used again before the job's turn.
    for job in lock(&JOBS).iter_mut() {
        job.conditions.retain(|condition| !condition.holds());
    }
    CHANGE.notify_all();
}

pub fn wait_for(condition: Condition) {
    release_held();
    drop(CHANGE.wait_while(lock(&JOBS), |_| !condition.holds()));
}

pub fn start() -> std::io::Result<()> {
    let serve = || {
        loop {
            next_job().run();
        }
    };
    std::thread::Builder::new()
        .name("amdsim".into())
        .spawn::<_, ()>(serve)
        .map(drop)
}

fn next_job() -> Job {
    let mut jobs = lock(&JOBS);
    loop {
        let is_ready = |&index: &usize| {
            let Job {
                conditions, queue, ..
            } = &jobs[index];
            !jobs[index].is_held
                && conditions.is_empty()
                && (queue.is_none() || jobs[..index].iter().all(|it| it.queue != *queue))
        };
        match (0..jobs.len()).find(is_ready) {
            Some(index) => return jobs.remove(index),
            None => jobs = CHANGE.wait(jobs).unwrap_or_else(PoisonError::into_inner),
        }
    }
}
