//! The GPU side of OpenMP offloading, and a library for Rust GPU kernels.
//!
//! ```
//! use devicertl::host::{Launch, Output};
//! use devicertl::{Total, kernel, work};
//!
//! kernel! {
//!     pub fn dot(a: &[f64], b: &[f64], total: Total<f64>) {
//!         let share = work::grid_stride(0..a.len()).map(|i| a[i] * b[i]).sum();
//!         total.reduce(share, |x, y| x + y);
//!     }
//! }
//!
//! // The same code runs on CPU threads, for tests.
//! let mut total = [0.0];
//! let output = Output::new(&mut total);
//! Launch::new(2, 40).run(|| dot(&[2.0; 99], &[0.5; 99], output.total()));
//! assert_eq!(total, [99.0]);
//! ```
//!
//! With the feature `cuda`, the module `launch` starts kernels on a GPU.
//! The crate `devicertl-lower` compiles kernels to PTX, from a `build.rs` or as `devicertl build`.
#![no_std]
// The call of a parallel region has one level of macro for each argument.
#![recursion_limit = "512"]
#![cfg_attr(
    devicertl_lowered,
    feature(
        allow_internal_unstable,
        const_type_name,
        core_intrinsics,
        link_llvm_intrinsics
    ),
    allow(internal_features)
)]
#![cfg_attr(
    all(devicertl_lowered, target_arch = "nvptx64"),
    feature(asm_experimental_arch)
)]
#![cfg_attr(target_arch = "amdgpu", feature(adt_const_params))]
#![cfg_attr(
    all(devicertl_lowered, feature = "openmp"),
    feature(abi_unadjusted, c_variadic)
)]

#[cfg(not(devicertl_lowered))]
extern crate std;

#[cfg(all(feature = "openmp", devicertl_lowered))]
mod abi;
#[cfg(feature = "openmp")]
#[doc(hidden)]
pub mod base;
#[doc(hidden)]
pub mod collective;
#[cfg(all(feature = "openmp", devicertl_lowered))]
mod fortran;
#[doc(hidden)]
pub mod gpu;
mod kernel;
#[cfg(all(feature = "launch", not(devicertl_lowered)))]
pub mod launch;
#[cfg(all(feature = "openmp", any(devicertl_lowered, test)))]
mod libc;
pub mod math;
#[cfg(feature = "openmp")]
#[doc(hidden)]
pub mod openmp;
#[doc(hidden)]
pub mod protocol;

pub use collective::words::Plain;
pub use kernel::*;

/// A GPU made of CPU threads, for testing kernels with `cargo test`.
///
/// A panic in a kernel fails the test, and so does a deadlock at barriers and warp operations.
/// Shared memory starts as garbage. Lanes never run in lockstep, and races go unnoticed unless they
/// change a result: the simulator's checker is the tool for those.
#[cfg(not(devicertl_lowered))]
pub mod host {
    pub use crate::gpu::host::{Host, Launch};
    pub use crate::kernel::output::Output;
}
