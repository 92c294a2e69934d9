//! What must be decided over the whole program, before it is cut into units.

pub mod internalize;
pub mod kernel_facts;
pub mod loop_bodies;
pub mod split;
