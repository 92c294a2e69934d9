//! Compiles each program's kernels to PTX of their own, since a driver assembles all that it loads.

fn main() -> devicertl_lower::Result<()> {
    for part in ["accuracy", "api", "safety", "tiles", "typed"] {
        let kernels = devicertl_lower::Kernels::new("kernels").feature(part);
        kernels.write_to_out_dir(&format!("{part}.ptx"))?;
    }
    // Some operations are other instructions from this architecture on.
    let kernels = devicertl_lower::Kernels::new("kernels").feature("tiles");
    kernels.arch("sm_80").write_to_out_dir("tiles.sm_80.ptx")
}
