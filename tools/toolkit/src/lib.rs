//! What `cargo xtask`, the test harness and the `devicertl` command share: finding and installing
//! the tools, building the runtime and the simulator, and compiling and running programs.

pub mod apt;
mod binary;
pub mod cache;
mod clang;
mod compiler;
mod cuda;
mod device;
mod driver;
mod hsa;
mod image;
mod kernel;
mod lending;
mod link_inputs;
pub mod ocml;
mod parallel;
mod process;
mod program;
mod project;
mod release;
mod run;
mod runtime;
mod symbols;
mod tools;

pub use binary::Binary;
pub use clang::Clang;
pub use compiler::{
    Compiler, DEFAULT_ARCH, Language, OLDEST_SM, PTXAS_ATTRIBUTE, debug_flags, debug_mode_flags,
    decode_ptxas_flags, front_end_flags, link_step_flags, ptxas_flags, requested_archs,
    runtime_flags,
};
pub use cuda::Cuda;
pub use device::{Device, DeviceKind, RunOptions, Simulation, Simulator};
pub use driver::{Driver, Gpu};
pub use hsa::HsaDriver;
pub use image::{Image, ImageKind, compute_capability};
pub use kernel::{Kernel, Mode};
pub use lending::Trailer;
pub use link_inputs::{Definition, LinkInputs};
pub use parallel::map_in_parallel;
pub use process::{exit_code, output, prepend, quote, step};
pub use program::Program;
pub use project::Project;
pub use ptxsim_cubin as cubin;
pub use ptxsim_records as records;
pub use ptxsim_records::Residency;
pub use release::Release;
pub use run::Ending;
pub use runtime::{Runtime, RuntimeKind, Vendor};
pub use symbols::{demangle, target_region};
pub use tools::Tools;
