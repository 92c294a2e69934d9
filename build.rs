//! Refuses a build for a GPU that bypasses the bitcode step.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let arch = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    let is_lowered = env::var_os("CARGO_CFG_DEVICERTL_LOWERED").is_some();
    if ["nvptx64", "amdgpu"].contains(&&*arch) && !is_lowered {
        println!(
            "cargo::error=rustc alone miscompiles barriers and shared memory: build this crate \
             with `devicertl build`, or with `devicertl_lower::Kernels` in a build script"
        );
    }
}
