//! What all other modules need of the host: the cache, processes and threads.

pub mod cache;
pub mod parallel;
pub mod process;
