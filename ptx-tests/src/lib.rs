//! The harness for the conformance programs: one suite for the simulator and for GPUs.
//!
//! A [`TestProgram`] is read from a file or a folder, compiled by a [`Builder`] in one of four
//! [`Build`]s, and run once for each of its [`Case`]s. [`trials`] arranges that for all of them.

mod build;
mod builder;
mod case;
mod manifest;
mod passes;
mod program;
mod rust;
mod trials;

pub use build::Build;
pub use builder::Builder;
pub use case::{Case, Finished, run_limited};
pub use manifest::Manifest;
pub use program::{Area, TestProgram};
pub use trials::{Options, trial, trials};
