//! The device side of the examples. Their host sides are in `../src/bin`.
#![no_std]
#![forbid(unsafe_code)]

pub mod compaction;
pub mod dot;
pub mod histogram;
pub mod keys;
pub mod matmul;
pub mod prefix_sum;
pub mod radix_sort;
pub mod rms_norm;
pub mod softmax;
pub mod tensor_matmul;
pub mod transpose;

devicertl::panic_handler!();
