//! Reading objects, libraries and programs, and the device images in them.

pub mod binary;
pub mod image;
pub mod kernel;
pub mod lending;
pub mod link_inputs;
pub mod symbols;
