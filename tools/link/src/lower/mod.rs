//! Turns clang's code for loops and reductions into calls of the runtime's typed entry points.
//!
//! These passes read the shapes that the front end writes, so they come before any optimization. Code of
//! any other shape keeps clang's entry points.

pub mod atomic_reductions;
pub mod combined_loops;
pub mod dynamic_loops;
pub mod last_flags;
pub mod reductions;
pub mod static_loops;
pub mod thread_teams;
