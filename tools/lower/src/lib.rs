//! Compiles Rust for a GPU and repairs what rustc gets wrong there.
//!
//! rustc knows neither shared memory nor that a barrier must not be duplicated. This crate runs the
//! pinned compiler with its optimiser off, rewrites the IR with that compiler's own LLVM, optimises,
//! and checks the result. The compiler and LLVM are found at run time, so any Rust can build it.
//!
//! [`Kernels`] turns a crate of kernels into PTX. [`Toolchain::build_runtime`] makes the bitcode
//! libraries that clang links.

mod bulk;
mod cargo;
mod error;
mod kernels;
mod output;
pub mod ptx;
mod rewrite;
mod runtime;
mod spins;
mod target;
mod toolchain;

pub use bulk::expand_bulk_operations;
pub use error::{Error, Result};
pub use kernels::{Kernels, Library};
pub use runtime::{CLANG_23_FOLDER, Runtime, digest};
pub use spins::wake_sites;
pub use target::Target;
pub use toolchain::{RUST_VERSION, Toolchain};
