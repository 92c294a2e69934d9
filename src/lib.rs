//! The GPU side of OpenMP offloading, and a library for Rust GPU kernels.
//!
//! ```
//! use devicertl::{Grid, Slot, kernel, math::Float, work};
//!
//! kernel! {
//!     /// # Safety
//!     /// As for [`Grid::new`], and nothing else uses `total`.
//!     pub unsafe fn dot(a: &[f64], b: &[f64], total: &Slot<f64>, scratch: &[Slot<u64>]) {
//!         let share = work::grid_stride(0..a.len()).fold(0.0, |sum, i| a[i].mul_add(b[i], sum));
//!         if let Some(sum) = unsafe { Grid::new(scratch) }.reduce(share, |x, y| x + y) {
//!             unsafe { total.write(sum) };
//!         }
//!     }
//! }
//!
//! // The same code runs on CPU threads, for tests.
//! let (mut total, mut scratch) = (0.0, [0; Grid::scratch_words::<f64>(2)]);
//! let (out, scratch) = (Slot::from_mut(&mut total), Slot::from_mut_slice(&mut scratch));
//! devicertl::host::Launch::new(2, 40).run(|| unsafe { dot(&[2.0; 99], &[0.5; 99], out, scratch) });
//! assert_eq!(total, 99.0);
//! ```
//!
//! The crate `devicertl-lower` compiles kernels to PTX, from a `build.rs` or as `devicertl build`.
#![no_std]
// The call of a parallel region has one level of macro for each argument.
#![recursion_limit = "512"]
#![cfg_attr(
    devicertl_lowered,
    feature(allow_internal_unstable, core_intrinsics, link_llvm_intrinsics),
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
#[doc(hidden)]
pub mod collective;
#[doc(hidden)]
pub mod gpu;
mod kernel;
#[cfg(all(feature = "openmp", any(devicertl_lowered, test)))]
mod libc;
pub mod math;
#[cfg(feature = "openmp")]
#[doc(hidden)]
pub mod openmp;

pub use collective::words::Plain;
#[cfg(not(devicertl_lowered))]
#[doc(inline)]
pub use gpu::host;
pub use kernel::*;
