//! Compiles the kernels to PTX: for every GPU, and for those whose tensor cores they can use.

use devicertl_lower::{Kernels, Result};

fn main() -> Result<()> {
    let kernels = Kernels::new("kernels");
    kernels.write_to_out_dir("kernels.ptx")?;
    kernels.arch("sm_80").write_to_out_dir("kernels.sm_80.ptx")
}
