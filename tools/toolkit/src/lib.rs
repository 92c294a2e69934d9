//! What `cargo xtask`, the test harness and the `devicertl` command share: finding and installing
//! the tools, building the runtime and the simulator, and compiling and running programs.

mod compile;
mod inspect;
mod run;
mod system;
mod tools;

pub use compile::compiler::{
    Compiler, DEFAULT_ARCH, DEPENDENCY_FLAGS, Language, OLDEST_SM, PTXAS_ATTRIBUTE,
    UNCACHEABLE_FLAGS, debug_flags, debug_mode_flags, decode_ptxas_flags, front_end_flags,
    link_step_flags, ptx_version_flags, ptxas_flags, requested_archs, runtime_flags,
};
pub use compile::dependencies::DeviceDependencies;
pub use compile::project::Project;
pub use compile::runtime::{Runtime, RuntimeKind, Vendor};
pub use inspect::binary::Binary;
pub use inspect::image::{Image, ImageKind, compute_capability};
pub use inspect::kernel::{Kernel, Mode};
pub use inspect::lending::Trailer;
pub use inspect::link_inputs::{Definition, LinkInputs};
pub use inspect::symbols::{demangle, qualified_name, target_region, target_region_symbol};
pub use ptxsim_cubin as cubin;
pub use ptxsim_records as records;
pub use ptxsim_records::Residency;
pub use run::device::{Device, DeviceKind, RunOptions, Simulation, Simulator};
pub use run::driver::{Driver, Gpu};
pub use run::ending::Ending;
pub use run::hsa::HsaDriver;
pub use run::program::Program;
pub use system::cache;
pub use system::parallel::map_in_parallel;
pub use system::process::{exit_code, output, prepend, quote, step};
pub use tools::clang::Clang;
pub use tools::cuda::Cuda;
pub use tools::release::Release;
pub use tools::{Tools, apt, ocml};
