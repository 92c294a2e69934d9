//! Inline assembly.

use llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT as Dialect;

use crate::text::UNNAMED;
use crate::value::raws;
use crate::{Builder, Call, Context, Instruction, Value};

impl<'m> Builder<'m> {
    /// Adds empty assembly that the back end takes to read and write any memory.
    pub fn clobber_memory(&self, context: &Context) -> Call<'m> {
        self.assembly(context, "", "~{memory}", &[])
    }

    /// Adds assembly that has side effects, and no result.
    pub fn assembly(
        &self,
        context: &Context,
        text: &str,
        constraints: &str,
        operands: &[Value<'_>],
    ) -> Call<'m> {
        let types = Vec::from_iter(operands.iter().map(|it| it.ty()));
        let (ty, mut operands) = (context.void().function(&types).raw, raws(operands));
        let code = llvm!(LLVMGetInlineAsm(
            ty,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            1,
            0,
            Dialect,
            0
        ));
        Call(Instruction::new(llvm!(LLVMBuildCall2(
            self.raw,
            ty,
            code,
            operands.as_mut_ptr(),
            operands.len() as u32,
            UNNAMED
        ))))
    }
}
