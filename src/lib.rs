//! The GPU side of OpenMP offloading, and a library for Rust GPU kernels.
#![no_std]
#![cfg_attr(
    any(target_arch = "nvptx64", target_arch = "amdgpu"),
    feature(asm_experimental_arch, link_llvm_intrinsics),
    allow(internal_features)
)]

pub mod collective;
pub mod gpu;
