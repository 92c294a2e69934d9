//! A stack for the kernels whose need `nvlink` cannot work out.
//!
//! The driver gives a kernel the stack that the image states for it, or its own limit if that is
//! more. For one with recursion the image states none, and for `alloca` nothing extra, which leaves
//! a default of 1024 bytes for all its frames.

use std::path::Path;

use anyhow::Result;
use devicertl_toolkit::cubin::Cubin;

use crate::ir::naming::describe;

/// Beyond its deepest chain of different functions, such a kernel gets room for this many rounds of
/// recursion, within the two bounds below.
const ROUNDS: u32 = 256;
/// The driver sets the stack aside for every thread that could be resident, from the kernel's first
/// launch on. On an H100 these come to 2.2 and 4.4 GB.
const LEAST_ALLOWANCE_BYTES: u32 = 8 << 10;
const MOST_ALLOWANCE_BYTES: u32 = 16 << 10;
const ALIGNMENT: u32 = 16;

/// Writes a stack size for each of those kernels into the image at `path`.
pub fn provide(path: &Path) -> Result<()> {
    let mut image = std::fs::read(path)?;
    let cubin = Cubin::parse(&*image)?;
    let with_alloca = cubin.kernels_with_alloca();
    let mut provided = Vec::new();
    for (name, resources) in &cubin.kernels {
        if resources.stack_bytes.is_none() || with_alloca.contains(name.as_str()) {
            let calls = cubin.calls_of(name);
            let allowance = (calls.cycle_bytes.saturating_mul(ROUNDS))
                .clamp(LEAST_ALLOWANCE_BYTES, MOST_ALLOWANCE_BYTES);
            let bytes = calls.deepest_bytes.saturating_add(allowance) / ALIGNMENT * ALIGNMENT;
            cubin.set_stack_bytes(&mut image, name, bytes);
            provided.push((bytes, name));
        }
    }
    let Some((bytes, name)) = provided.iter().min() else {
        return Ok(());
    };
    let others = match provided.len() - 1 {
        0 => String::new(),
        count => format!(", as in {count} more of the kernels"),
    };
    eprintln!(
        "devicertl: note: the stack has no known bound in {}{others}. It gets {bytes} bytes for each \
         thread; if that overflows, set LIBOMPTARGET_STACK_SIZE to more.",
        describe(name)
    );
    Ok(std::fs::write(path, image)?)
}
