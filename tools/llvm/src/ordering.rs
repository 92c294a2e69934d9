//! The memory ordering of read-modify-write instructions.

use llvm_sys::LLVMAtomicOrdering::{
    self, LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingAcquireRelease as AcquireRelease,
    LLVMAtomicOrderingRelease as Release, LLVMAtomicOrderingSequentiallyConsistent as Sequential,
};

use crate::text::UNNAMED;
use crate::{Builder, Function, Instruction, Opcode};

impl Function<'_> {
    /// Puts the fences around each `atomicrmw` that give it its ordering even if it is relaxed.
    pub fn fence_ordered_updates(self) {
        let is_update = |each: &Instruction| each.opcode() == Opcode::LLVMAtomicRMW;
        for update in self.instructions().filter(is_update).collect::<Vec<_>>() {
            let ordering = llvm!(LLVMGetOrdering(update.raw));
            let scope = llvm!(LLVMGetAtomicSyncScopeID(update.raw));
            match ordering {
                Sequential => fence(Builder::before(update), Sequential, scope),
                Release | AcquireRelease => fence(Builder::before(update), Release, scope),
                _ => {}
            }
            if matches!(ordering, Acquire | AcquireRelease | Sequential) {
                fence(Builder::after(update), Acquire, scope);
            }
        }
    }
}

impl Instruction<'_> {
    /// Whether this atomic access orders no other.
    pub fn is_relaxed(self) -> bool {
        let orderings = match self.opcode() {
            Opcode::LLVMAtomicCmpXchg => [
                llvm!(LLVMGetCmpXchgSuccessOrdering(self.raw)),
                llvm!(LLVMGetCmpXchgFailureOrdering(self.raw)),
            ],
            _ => [llvm!(LLVMGetOrdering(self.raw)); 2],
        };
        !(orderings.iter()).any(|it| matches!(it, Acquire | Release | AcquireRelease | Sequential))
    }

    /// Makes this plain load or store an atomic one that orders nothing.
    pub fn make_relaxed(self) {
        llvm!(LLVMSetOrdering(
            self.raw,
            LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic
        ));
    }
}

pub(crate) fn fence(builder: Builder<'_>, ordering: LLVMAtomicOrdering, scope: u32) {
    llvm!(LLVMBuildFenceSyncScope(
        builder.raw,
        ordering,
        scope,
        UNNAMED
    ));
}
