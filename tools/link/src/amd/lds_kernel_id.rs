//! Passes the kernel's number to each function that looks up a variable of LDS by it.
//!
//! ```text
//! define void @f() "amdgpu-no-lds-kernel-id" {        define void @f() {
//!   call i32 @llvm.amdgcn.lds.kernel.id()        =>     call i32 @llvm.amdgcn.lds.kernel.id()
//! ```
//!
//! The optimizer finds that a function needs no such number before the layout of LDS makes it need one.
//! LLVM 22 then takes that back, but not behind a call through a pointer.
//!
//! Legal since the attribute only lets a caller leave a register unset.

use anyhow::Result;

use crate::analysis::calls::with_callers;
use crate::ir::code::Code;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    let users = code.calls_of("llvm.amdgcn.lds.kernel.id");
    for function in with_callers(users.iter().map(|call| call.function())) {
        function.remove_text("amdgpu-no-lds-kernel-id");
    }
    Ok(())
}
