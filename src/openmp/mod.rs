//! OpenMP's execution model on any [`Gpu`](crate::gpu::Gpu). Nothing here knows clang's names or codes.

pub mod affinity;
mod buckets;
pub mod conditional;
pub mod context;
pub mod copyprivate;
pub(crate) mod facts;
mod field;
mod intern;
pub mod kernel;
pub mod lock;
pub mod loops;
pub mod memory;
pub mod packed;
pub mod parallel;
pub mod plain;
pub mod reduction;
pub mod spmdized;
pub mod tasks;
pub mod team;
pub mod thread_state;
pub mod threadprivate;
mod variables;
