//! Keeps LLVM from rewriting the runtime's calls by what it believes of them.
//!
//! ```text
//! !{i32 7, !"openmp", i32 51}          =>   !{i32 7, !"disabled-openmp", i32 51}
//! declare @__kmpc_for_static_init_4    =>   declare @__kmpc_for_static_init_4 convergent
//! ```
//!
//! The flags turn on OpenMPOpt, which miscompiles valid programs and can take minutes. clang also leaves
//! `convergent` off some entry points that have barriers. Legal since both only forbid optimizations.

use anyhow::Result;
use devicertl_llvm::Attribute;

use crate::ir::code::Program;
use crate::ir::names::clang;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    program.disable_flag("openmp");
    program.disable_flag("openmp-device");
    for function in program.functions() {
        if !function.is_defined() && function.name().starts_with(clang::PREFIX) {
            function.add(Attribute::Flag("convergent"));
        }
    }
    Ok(())
}
