//! A `libcuda.so` whose one device is the [`ptxsim`] simulator.
//!
//! It serves the part of the CUDA driver API that loads modules, moves memory and launches
//! kernels. Every call has finished when it returns, which is one of the orders that streams
//! allow. A module is PTX text, or a cubin that kept its PTX (`ptxas -lineinfo`).
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `PTXSIM_CHECK=1` | Check for races, divergence and uninitialized values. |
//! | `PTXSIM_SEED=N` | Vary the order of lanes, warps and blocks. |
//! | `PTXSIM_STATS=FILE` | Write each launch's counts, as a JSON array. |
//! | `PTXSIM_UNIFIED=1` | Let kernels use all of the process's memory, as some GPUs can. |
//! | `PTXSIM_SM=90` | The device's compute capability. |
//!
//! A report, a trap or a module that cannot be simulated ends the process with status 70. An error
//! code would let the program carry on, on the host for instance, and exit as if all were well.

mod api;
mod driver;
mod error;
mod handles;
mod image;
mod settings;
mod stats;
