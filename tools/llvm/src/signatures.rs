//! Giving functions and calls another type.

use std::ptr::null_mut;

use crate::text::UNNAMED;
use crate::value::raws;
use crate::{Builder, Call, Function, Instruction, Module, Type, Value};

impl<'m> Type<'m> {
    /// This type of function, with each parameter's type changed.
    pub fn map_parameters(self, change: impl Fn(Self) -> Self) -> Self {
        let mut types = vec![null_mut(); self.parameter_count()];
        llvm!(LLVMGetParamTypes(self.raw, types.as_mut_ptr()));
        types
            .iter_mut()
            .for_each(|ty| *ty = change(Self::new(*ty)).raw);
        let is_variadic = llvm!(LLVMIsFunctionVarArg(self.raw));
        Self::new(llvm!(LLVMFunctionType(
            self.result().raw,
            types.as_mut_ptr(),
            types.len() as u32,
            is_variadic
        )))
    }
}

impl Call<'_> {
    /// Replaces it by a call of the same callee as a function of type `ty`, with as many `arguments`.
    pub fn replace_signature(self, ty: Type<'_>, arguments: &[Value<'_>]) {
        let (builder, mut values) = (Builder::before(*self), raws(arguments));
        let (callee, count) = (self.called_value().raw, values.len() as u32);
        let call = llvm!(LLVMBuildCall2(
            builder.raw,
            ty.raw,
            callee,
            values.as_mut_ptr(),
            count,
            UNNAMED
        ));
        let instruction_call_conv = llvm!(LLVMGetInstructionCallConv(self.raw));
        llvm!(LLVMSetInstructionCallConv(call, instruction_call_conv));
        let tail_call_kind = llvm!(LLVMGetTailCallKind(self.raw));
        llvm!(LLVMSetTailCallKind(call, tail_call_kind));
        // The result's attributes, each argument's, and the call's own.
        for place in (0..=count).chain([u32::MAX]) {
            let mut attributes =
                vec![null_mut(); llvm!(LLVMGetCallSiteAttributeCount(self.raw, place)) as usize];
            llvm!(LLVMGetCallSiteAttributes(
                self.raw,
                place,
                attributes.as_mut_ptr()
            ));
            for attribute in attributes {
                llvm!(LLVMAddCallSiteAttribute(call, place, attribute));
            }
        }
        self.replace_with(Instruction::new(call).value());
    }
}

impl Module<'_> {
    /// Makes a function of type `ty` that takes over the name, the body and the uses of `old`. The body
    /// still uses the parameters of `old`, which the caller replaces before it deletes that.
    pub fn move_body<'m>(&'m self, old: Function<'m>, ty: Type<'_>) -> Function<'m> {
        let name = old.name();
        old.set_name("");
        let new = self.add_function(&name, ty);
        new.add_attributes_of(old);
        let linkage = llvm!(LLVMGetLinkage(old.raw));
        llvm!(LLVMSetLinkage(new.raw, linkage));
        let visibility = llvm!(LLVMGetVisibility(old.raw));
        llvm!(LLVMSetVisibility(new.raw, visibility));
        let unnamed_address = llvm!(LLVMGetUnnamedAddress(old.raw));
        llvm!(LLVMSetUnnamedAddress(new.raw, unnamed_address));
        llvm!(LLVMSetFunctionCallConv(new.raw, old.convention()));
        let comdat = llvm!(comdat::LLVMGetComdat(old.raw));
        llvm!(comdat::LLVMSetComdat(new.raw, comdat));
        let subprogram = llvm!(debuginfo::LLVMGetSubprogram(old.raw));
        llvm!(debuginfo::LLVMSetSubprogram(new.raw, subprogram));
        new.set_alignment(old.alignment());
        for (from, to) in old.parameters().into_iter().zip(new.parameters()) {
            to.set_name(&from.name());
        }
        for block in Vec::from_iter(old.blocks()) {
            llvm!(LLVMRemoveBasicBlockFromParent(block.raw));
            llvm!(LLVMAppendExistingBasicBlock(new.raw, block.raw));
        }
        old.replace_uses(new.value());
        new
    }
}
