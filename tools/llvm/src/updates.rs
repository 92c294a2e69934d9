//! Relaxed read-modify-write instructions, and the arithmetic that they do.

use llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic as Relaxed;

use crate::text::UNNAMED;
use crate::{Builder, Instruction, Opcode, Update, Value};

impl Instruction<'_> {
    /// The operation of an `atomicrmw`.
    pub fn update(self) -> Option<Update> {
        (self.opcode() == Opcode::LLVMAtomicRMW).then(|| llvm!(LLVMGetAtomicRMWBinOp(self.raw)))
    }

    /// Gives an `atomicrmw` another operation.
    pub fn set_update(self, update: Update) {
        llvm!(LLVMSetAtomicRMWBinOp(self.raw, update));
    }

    /// Whether an access is volatile.
    pub fn is_volatile(self) -> bool {
        llvm!(LLVMGetVolatile(self.raw)) != 0
    }

    /// Whether it is floating-point arithmetic with the flag `reassoc`.
    pub fn allows_reassociation(self) -> bool {
        llvm!(LLVMCanValueUseFastMathFlags(self.raw)) != 0
            && llvm!(LLVMGetFastMathFlags(self.raw)) & llvm_sys::LLVMFastMathAllowReassoc != 0
    }

    /// Gives this atomic access the `syncscope` of `model`.
    pub fn scope_like(self, model: Instruction<'_>) {
        let scope = llvm!(LLVMGetAtomicSyncScopeID(model.raw));
        llvm!(LLVMSetAtomicSyncScopeID(self.raw, scope));
    }
}

impl<'m> Builder<'m> {
    /// A relaxed `atomicrmw` for all threads.
    pub fn relaxed_update(
        &self,
        update: Update,
        [address, value]: [Value<'_>; 2],
    ) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildAtomicRMW(
            self.raw,
            update,
            address.raw,
            value.raw,
            Relaxed,
            0
        )))
    }

    /// The same in the scope of `model`.
    pub fn update(
        &self,
        update: Update,
        operands: [Value<'_>; 2],
        model: Instruction<'_>,
    ) -> Instruction<'m> {
        let made = self.relaxed_update(update, operands);
        made.scope_like(model);
        made
    }

    /// An integer or a float with the other sign.
    pub fn negate(&self, value: Value<'_>) -> Value<'m> {
        Value::new(match value.ty().is_floating() {
            true => llvm!(LLVMBuildFNeg(self.raw, value.raw, UNNAMED)),
            false => llvm!(LLVMBuildNeg(self.raw, value.raw, UNNAMED)),
        })
    }
}
