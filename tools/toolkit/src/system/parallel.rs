//! Spreading jobs over threads.

use rayon::prelude::*;
use std::num::NonZero;

/// The result of `work` for each of `jobs`, in order. By default each core gets a thread.
pub fn map_in_parallel<'a, Job: Sync, Done: Send>(
    jobs: &'a [Job],
    threads: Option<NonZero<usize>>,
    work: impl Fn(&'a Job) -> Done + Sync,
) -> Vec<Done> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZero::get));
    let pool = pool.build().expect("the system has threads to spare");
    // Callers put first what matters most, and a bridge starts the jobs in that order.
    let numbered = jobs.iter().enumerate().par_bridge();
    let mut done: Vec<_> =
        pool.install(|| numbered.map(|(index, job)| (index, work(job))).collect());
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, done)| done).collect()
}
