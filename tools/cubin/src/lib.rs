//! What the kernels of a [`Cubin`] need of a GPU, and how many of their blocks a
//! [`Multiprocessor`] holds.

mod alloca;
mod attributes;
mod calls;
mod cubin;
mod occupancy;

pub use calls::Calls;
pub use cubin::{Cubin, Error, Resources};
pub use occupancy::{Block, Limit, Multiprocessor, Occupancy};
