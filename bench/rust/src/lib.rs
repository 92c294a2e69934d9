//! The benchmark's kernels in Rust, with the parameters and the block size of their CUDA twins.
#![no_std]

mod arrays;
mod rows;

// Links to the examples' files, so that what is measured is what is shown.
pub mod compaction;
pub mod histogram;
pub mod keys;
pub mod matmul;
pub mod radix_sort;
pub mod rms_norm;
pub mod tensor_matmul;
pub mod transpose;

devicertl::panic_handler!();
