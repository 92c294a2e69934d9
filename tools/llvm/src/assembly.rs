//! Inline assembly.

use std::ptr::null_mut;

use llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT as Dialect;

use crate::text::UNNAMED;
use crate::{Builder, Call, Context, Instruction};

impl<'m> Builder<'m> {
    /// Adds empty assembly that the back end takes to read and write any memory.
    pub fn clobber_memory(&self, context: &Context) -> Call<'m> {
        let (ty, clobbers) = (context.void().function(&[]).raw, "~{memory}");
        let (text, constraints) = (c"".as_ptr(), clobbers.as_ptr().cast());
        let code = llvm!(LLVMGetInlineAsm(
            ty,
            text,
            0,
            constraints,
            clobbers.len(),
            1,
            0,
            Dialect,
            0
        ));
        Call(Instruction::new(llvm!(LLVMBuildCall2(
            self.raw,
            ty,
            code,
            null_mut(),
            0,
            UNNAMED
        ))))
    }
}
