//! The memory ordering of read-modify-write instructions.

use super::ffi::Ref;
use super::value::{Function, context_of};

// The values of `LLVMOpcode` and `LLVMAtomicOrdering`.
const ATOMIC_RMW: u32 = 57;
const ACQUIRE: u32 = 4;
const RELEASE: u32 = 5;
const ACQUIRE_RELEASE: u32 = 6;
const SEQUENTIAL: u32 = 7;

impl Function<'_> {
    /// Puts the fences around each `atomicrmw` that give it its ordering even if it is relaxed.
    pub fn fence_ordered_updates(self) {
        let is_update = |&raw: &Ref| llvm!(LLVMGetInstructionOpcode(raw)) == ATOMIC_RMW;
        for update in self.instructions().filter(is_update).collect::<Vec<_>>() {
            let ordering = llvm!(LLVMGetOrdering(update));
            match ordering {
                SEQUENTIAL => fence_before(update, SEQUENTIAL),
                RELEASE | ACQUIRE_RELEASE => fence_before(update, RELEASE),
                _ => {}
            }
            if matches!(ordering, ACQUIRE | ACQUIRE_RELEASE | SEQUENTIAL) {
                fence_before(llvm!(LLVMGetNextInstruction(update)), ACQUIRE);
            }
        }
    }
}

fn fence_before(instruction: Ref, ordering: u32) {
    let context = context_of(instruction);
    let builder = llvm!(LLVMCreateBuilderInContext(context));
    llvm!(LLVMPositionBuilderBefore(builder, instruction));
    llvm!(LLVMBuildFence(builder, ordering, 0, c"".as_ptr()));
    llvm!(LLVMDisposeBuilder(builder));
}
