//! Refuses a program whose lambdas have other numbers on the device than on the host.
//!
//! In a function that is not inline, clang numbers a lambda (`$_0`, `$_1`) when it first needs its
//! name, and the two compiles need different names. A kernel's name has those numbers, so the host
//! would launch another lambda's kernel. Both compiles meet the kernels in the same order, though,
//! and the device's IR records the host's order.
//!
//! ```text
//! define @__omp_offloading_…$_1…   ; the host's first
//! define @__omp_offloading_…$_0…   ; the host's second: refused
//! ```
//!
//! It changes nothing.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::ir::code::Program;
use crate::ir::naming::locate;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let regions = program.host_regions();
    let host_order: BTreeMap<_, _> = regions.into_iter().collect();
    // For kernels that differ only in their lambdas' numbers: the host's position of the latest.
    let mut latest = BTreeMap::new();
    for kernel in program.kernels() {
        let name = kernel.name();
        if let Some(&position) = host_order.get(&name)
            && latest.insert(without_lambda_numbers(&name), position) > Some(position)
        {
            bail!(
                "{} is instantiated for several lambdas, which clang numbers differently for the host \
                 and the GPU, so each launch would run another's code. Declare the function that \
                 defines the lambdas `inline`, or use named function objects.",
                locate(kernel.entry().terminator())
            );
        }
    }
    Ok(())
}

/// A mangled name without the numbers of its lambdas, and the lengths that come before those.
fn without_lambda_numbers(name: &str) -> String {
    let is_digit = |each: char| each.is_ascii_digit();
    let mut parts = name.split("$_");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        result.truncate(result.trim_end_matches(is_digit).len());
        result += "$";
        result += part.trim_start_matches(is_digit);
    }
    result
}
