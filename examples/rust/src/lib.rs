//! What the examples' host sides share.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaModule, CudaStream, DriverError, LaunchConfig};

/// The result of a call to the driver.
pub type Result<T> = std::result::Result<T, DriverError>;

/// Loads the kernels, which `build.rs` compiled, on the first GPU.
pub fn load() -> Result<(Arc<CudaStream>, Arc<CudaModule>)> {
    let context = CudaContext::new(0)?;
    let module =
        context.load_module(include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx")).into())?;
    Ok((context.default_stream(), module))
}

/// A one-dimensional launch.
pub fn linear(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (blocks, 1, 1),
        block_dim: (threads, 1, 1),
        shared_mem_bytes: 0,
    }
}
