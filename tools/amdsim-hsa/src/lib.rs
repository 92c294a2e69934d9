//! A `libhsa-runtime64.so` whose GPUs are the [`amdsim`] simulator.
//!
//! It serves the part of the HSA API that libomptarget's plugin for AMD calls. Kernels run one at a
//! time on the `worker` thread, since a kernel may wait for the program's own threads.
//!
//! The exported functions are unsafe as the HSA specification describes: their pointers and handles
//! are valid, and an answer's buffer has the size of its attribute.

mod agent;
mod executable;
mod launch;
mod memory;
mod queue;
mod recorder;
mod runtime;
mod settings;
mod signal;
mod status;
mod worker;

#[global_allocator]
static ALLOCATOR: ptxsim_common::allocator::Unreported = ptxsim_common::allocator::Unreported;
