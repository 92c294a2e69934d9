//! A `libcuda.so` whose devices are the [`ptxsim`] simulator.
//!
//! It serves the part of the CUDA driver API that loads modules, moves memory and launches
//! kernels. A module is PTX text, or a cubin that kept its PTX (`ptxas -lineinfo`). `queue` knows
//! in which orders streams may run, and `work` decides when they do.
//!
//! `settings` reads the environment variables that `docs/simulator.md` lists, `fault` decides what
//! follows a report, and `recorder` writes down each launch.

mod api;
mod driver;
mod error;
mod fault;
mod function;
mod handles;
mod host_access;
mod image;
mod mapped;
mod queue;
mod recorder;
mod settings;
mod work;

#[global_allocator]
static ALLOCATOR: ptxsim_common::allocator::Unreported = ptxsim_common::allocator::Unreported;
