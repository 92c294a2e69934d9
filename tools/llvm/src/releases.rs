//! Atomic accesses and fences that release.

use llvm_sys::LLVMAtomicOrdering::{
    self, LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingAcquireRelease as AcquireRelease,
    LLVMAtomicOrderingRelease as Release, LLVMAtomicOrderingSequentiallyConsistent as Sequential,
};

use crate::ordering::fence;
use crate::{Builder, Instruction, Opcode};

impl Instruction<'_> {
    /// Whether it is a fence or an atomic write that publishes the thread's earlier writes.
    pub fn releases(self) -> bool {
        let is_write = self.is_atomic() && self.opcode() != Opcode::LLVMLoad;
        is_write && matches!(self.ordering(), Release | AcquireRelease | Sequential)
    }

    /// Whether this atomic access or fence has the `syncscope` of that name.
    pub fn has_scope(self, name: &str) -> bool {
        let context = llvm!(LLVMGetTypeContext(self.ty().raw));
        let scope = llvm!(LLVMGetSyncScopeID(
            context,
            name.as_ptr().cast(),
            name.len()
        ));
        llvm!(LLVMGetAtomicSyncScopeID(self.raw)) == scope
    }

    /// The fence that [releases](Self::releases) for it. An access gets a new one in front of it, and
    /// only acquires from then on, if it did before.
    pub fn split_off_release(self) -> Self {
        if self.opcode() == Opcode::LLVMFence {
            return self;
        }
        let (ordering, scope) = (self.ordering(), llvm!(LLVMGetAtomicSyncScopeID(self.raw)));
        let rest = match ordering == Release || self.opcode() == Opcode::LLVMStore {
            true => LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic,
            false => Acquire,
        };
        fence(Builder::before(self), Release, scope);
        if self.opcode() == Opcode::LLVMAtomicCmpXchg {
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.raw, rest));
            if llvm!(LLVMGetCmpXchgFailureOrdering(self.raw)) == Sequential {
                llvm!(LLVMSetCmpXchgFailureOrdering(self.raw, Acquire));
            }
        } else {
            llvm!(LLVMSetOrdering(self.raw, rest));
        }
        self.previous().expect("the fence is there")
    }

    fn ordering(self) -> LLVMAtomicOrdering {
        match self.opcode() {
            Opcode::LLVMAtomicCmpXchg => llvm!(LLVMGetCmpXchgSuccessOrdering(self.raw)),
            _ => llvm!(LLVMGetOrdering(self.raw)),
        }
    }
}
