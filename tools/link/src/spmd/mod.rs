//! SPMD-ization: all threads of a team follow the kernel's serial code, and thread 0, the main thread,
//! makes its effects. Regions are then plain calls, and the runtime's questions have constant answers.
//!
//! `plan` decides whether a kernel is SPMD-ized. The other passes run only for one that is.

pub mod bind;
pub mod facts;
pub mod guard;
pub mod inline;
pub mod plan;
pub mod prepare;
