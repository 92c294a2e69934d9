//! Choosing a GPU or a simulator, and running a program on it.

pub mod device;
pub mod driver;
pub mod ending;
pub mod hsa;
pub mod program;
