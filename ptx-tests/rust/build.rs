//! Compiles the kernels to PTX.

fn main() -> devicertl_lower::Result<()> {
    devicertl_lower::Kernels::new("kernels").write_to_out_dir("kernels.ptx")
}
