//! The GPU side of OpenMP offloading, and a library for Rust GPU kernels.
#![no_std]
