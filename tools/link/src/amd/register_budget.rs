//! Keeps the registers of all that a kernel calls within what its largest block can have.
//!
//! ```text
//! define void @f() "amdgpu-flat-work-group-size"="1,256"   =>   define void @f() "amdgpu-agpr-alloc"="0"
//! ```
//!
//! A kernel gets the most vector registers of any callee plus the most accumulation registers of any,
//! and with a call through a pointer every function counts as a callee. LLVM gives each function its own
//! budget and its own split between the two kinds, so the sum can be too much to launch the kernel.
//!
//! Legal since only matrix instructions and assembly need accumulation registers, and a function that is
//! compiled for the largest block serves any.

use anyhow::Result;
use devicertl_llvm::{Attribute, Call, Callee};

use crate::ir::code::Code;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    let functions = code.definitions();
    let calls = || functions.iter().flat_map(|function| function.calls());
    let needs_accumulators = calls().any(may_use_accumulators);
    let calls_pointer = calls().any(|call| matches!(call.callee(), Callee::Pointer));
    for function in &functions {
        if !needs_accumulators {
            function.add(Attribute::Text("amdgpu-agpr-alloc", "0"));
        }
        if calls_pointer && !function.is_kernel() {
            function.remove_text("amdgpu-flat-work-group-size");
            function.remove_text("amdgpu-waves-per-eu");
        }
    }
    Ok(())
}

fn may_use_accumulators(call: Call<'_>) -> bool {
    let is_matrix = |name: String| name.starts_with("llvm.amdgcn.") && name.contains("mfma");
    matches!(call.callee(), Callee::Assembly { .. }) || is_matrix(call.target_name())
}
