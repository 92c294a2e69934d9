//! Keeps a long branch from overwriting its function's return address.
//!
//! ```text
//! define @large() { … }   =>   define @large() { call void asm sideeffect "", "~{s30},~{s31}"() … }
//! ```
//!
//! For a branch over 128 KiB, LLVM 22 takes a pair of registers that no instruction names. In a function
//! that calls none, that can be the pair with the return address. Once it is named, the function saves it.
//!
//! Legal since the assembly is empty.

use anyhow::Result;
use devicertl_llvm::{Attribute, Builder};

use crate::ir::code::Code;

/// Unoptimized code can take 100 bytes for each, so this is a fifth of the shortest function at risk.
const MOST_SAFE_INSTRUCTIONS: usize = 256;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    for function in code.definitions() {
        if !function.is_kernel() && function.instructions().count() > MOST_SAFE_INSTRUCTIONS {
            Builder::at_start(function)
                .assembly(code.context(), "", "~{s30},~{s31}", &[])
                .add(Attribute::HiddenEffect);
        }
    }
    Ok(())
}
