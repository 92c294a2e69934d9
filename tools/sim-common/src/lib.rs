//! What the PTX simulator and the AMD simulator have in common.

pub mod allocator;
pub mod bodies;
pub mod ending;
pub mod host;
pub mod random;
