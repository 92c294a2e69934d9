//! Spreading jobs over threads.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// The result of `work` for each of `jobs`, in order. By default each core gets a thread.
pub fn map_in_parallel<'a, Job: Sync, Done: Send>(
    jobs: &'a [Job],
    threads: Option<NonZero<usize>>,
    work: impl Fn(&'a Job) -> Done + Sync,
) -> Vec<Done> {
    let threads = threads.or_else(|| thread::available_parallelism().ok());
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(jobs.get(index)?)))
    };
    let mut done: Vec<_> = thread::scope(|scope| {
        let worker = |_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>());
        let workers: Vec<_> = (0..threads.map_or(1, NonZero::get)).map(worker).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, done)| done).collect()
}
