//! The arithmetic instructions that a back end may leave to a library.

use std::marker::PhantomData;

use super::ffi::Ref;
use super::value::{Function, Symbol, context_of, spell};

/// What an [`Operation`] computes.
#[derive(Clone, Copy)]
pub(crate) enum Arithmetic {
    FloatRemainder,
    ToFloat { is_signed: bool },
    ToInteger { is_signed: bool },
}

/// One such instruction, or a call of the intrinsic that is its saturating form.
pub(crate) struct Operation<'m> {
    pub kind: Arithmetic,
    raw: Ref,
    module: PhantomData<&'m ()>,
}

fn kind_of(instruction: Ref) -> Option<Arithmetic> {
    // The values of `LLVMOpcode`.
    const FREM: u32 = 19;
    const FP_TO_UI: u32 = 33;
    const FP_TO_SI: u32 = 34;
    const UI_TO_FP: u32 = 35;
    const SI_TO_FP: u32 = 36;
    const CALL: u32 = 45;
    Some(match llvm!(LLVMGetInstructionOpcode(instruction)) {
        FREM => Arithmetic::FloatRemainder,
        FP_TO_UI => Arithmetic::ToInteger { is_signed: false },
        FP_TO_SI => Arithmetic::ToInteger { is_signed: true },
        UI_TO_FP => Arithmetic::ToFloat { is_signed: false },
        SI_TO_FP => Arithmetic::ToFloat { is_signed: true },
        CALL => match Symbol::new(llvm!(LLVMGetCalledValue(instruction))).name() {
            name if name.starts_with("llvm.fptoui.sat.") => {
                Arithmetic::ToInteger { is_signed: false }
            }
            name if name.starts_with("llvm.fptosi.sat.") => {
                Arithmetic::ToInteger { is_signed: true }
            }
            _ => return None,
        },
        _ => return None,
    })
}

impl<'m> Function<'m> {
    pub fn operations(self) -> Vec<Operation<'m>> {
        let operation = |raw| {
            let (kind, module) = (kind_of(raw)?, PhantomData);
            Some(Operation { kind, raw, module })
        };
        self.instructions().filter_map(operation).collect()
    }
}

impl Operation<'_> {
    pub fn operand_type(&self) -> String {
        let operand = llvm!(LLVMGetOperand(self.raw, 0));
        spell(llvm!(LLVMTypeOf(operand)))
    }

    pub fn result_type(&self) -> String {
        spell(llvm!(LLVMTypeOf(self.raw)))
    }

    /// Puts a call in its place. `callee` has the types of its operands and result.
    pub fn replace_with_call(self, callee: Function<'_>) {
        let count = llvm!(LLVMCountParams(callee.raw));
        let operand = |index| llvm!(LLVMGetOperand(self.raw, index));
        let operands: Vec<Ref> = (0..count).map(operand).collect();
        let context = context_of(self.raw);
        let builder = llvm!(LLVMCreateBuilderInContext(context));
        llvm!(LLVMPositionBuilderBefore(builder, self.raw));
        let ty = llvm!(LLVMGlobalGetValueType(callee.raw));
        let (operands, name) = (operands.as_ptr(), c"".as_ptr());
        let call = llvm!(LLVMBuildCall2(
            builder, ty, callee.raw, operands, count, name
        ));
        llvm!(LLVMDisposeBuilder(builder));
        llvm!(LLVMReplaceAllUsesWith(self.raw, call));
        llvm!(LLVMInstructionEraseFromParent(self.raw));
    }
}
