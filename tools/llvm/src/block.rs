//! Basic blocks.

use std::marker::PhantomData;

use llvm_sys::prelude::LLVMBasicBlockRef;

use crate::text::UNNAMED;
use crate::value::chain;
use crate::{Builder, Function, Instruction, Opcode, Symbol, Value};

/// Instructions that run one after another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'m> {
    pub(crate) raw: LLVMBasicBlockRef,
    module: PhantomData<&'m ()>,
}

impl<'m> Block<'m> {
    pub(crate) fn new(raw: LLVMBasicBlockRef) -> Self {
        let module = PhantomData;
        Self { raw, module }
    }

    /// It as an operand of a branch.
    pub fn value(self) -> Value<'m> {
        Value::new(llvm!(LLVMBasicBlockAsValue(self.raw)))
    }

    /// The function that it is in.
    pub fn function(self) -> Function<'m> {
        Function(Symbol::new(llvm!(LLVMGetBasicBlockParent(self.raw))))
    }

    /// Its instructions. Collect them before changing any.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        let first = llvm!(LLVMGetFirstInstruction(self.raw));
        let all = chain(first, |each| llvm!(LLVMGetNextInstruction(each)));
        all.map(Instruction::new)
    }

    /// The `phi` instructions that it starts with.
    pub fn phis(self) -> Vec<Instruction<'m>> {
        let is_phi = |each: &Instruction| each.opcode() == Opcode::LLVMPHI;
        self.instructions().take_while(is_phi).collect()
    }

    /// Its first instruction that is no `phi`.
    pub fn start(self) -> Instruction<'m> {
        let mut all = self.instructions();
        let start = all.find(|each| each.opcode() != Opcode::LLVMPHI);
        start.expect("a block has a terminator")
    }

    /// The constant that is its address.
    pub fn address(self) -> Value<'m> {
        let function = self.terminator().function();
        Value::new(llvm!(LLVMBlockAddress(function.raw, self.raw)))
    }

    /// Its last instruction.
    pub fn terminator(self) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMGetLastInstruction(self.raw)))
    }

    /// The blocks that it can branch to. Of a conditional branch's two, the first is for true.
    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().raw;
        let successor = |index| Self::new(llvm!(LLVMGetSuccessor(terminator, index)));
        let count = llvm!(LLVMGetNumSuccessors(terminator));
        (0..count).map(successor).collect()
    }

    /// The blocks that can branch to it, once for each edge.
    pub fn predecessors(self) -> Vec<Self> {
        let users = self.value().users().into_iter();
        let branches = users.filter_map(Value::as_instruction);
        branches.map(Instruction::block).collect()
    }

    /// Makes its branches to `old` go to `new`. Their `phi`s are the caller's to mend.
    pub fn redirect(self, old: Block<'_>, new: Block<'_>) {
        let terminator = self.terminator().raw;
        for (index, successor) in self.successors().into_iter().enumerate() {
            if successor.raw == old.raw {
                llvm!(LLVMSetSuccessor(terminator, index as u32, new.raw));
            }
        }
    }

    /// Adds an empty block in front of it, which nothing branches to.
    pub fn insert_before(self) -> Self {
        let context = self.value().context();
        Self::new(llvm!(LLVMInsertBasicBlockInContext(
            context, self.raw, UNNAMED
        )))
    }
}

impl<'m> Instruction<'m> {
    /// Moves what comes before it in its block into a new block, which takes over the predecessors
    /// and branches here. Gives the new block.
    pub fn split_off_head(self) -> Block<'m> {
        let (tail, head) = (self.block(), self.block().insert_before());
        let earlier = tail.instructions().take_while(|&each| each != self);
        let earlier: Vec<_> = earlier.collect();
        // LLVM would also replace the block in the phis of its successors, so it must seem to have none.
        let stand_in = Builder::at_end(tail).unreachable();
        tail.value().replace_uses(head.value());
        stand_in.erase();
        let builder = Builder::at_end(head);
        for instruction in earlier {
            builder.take(instruction);
        }
        builder.locate_like(self);
        builder.jump(tail);
        head
    }

    /// Adds a block that runs just before it if `condition` holds. Gives a builder for that block's code.
    pub fn precede_if(self, condition: Value<'m>) -> Builder<'m> {
        let jump = self.split_off_head().terminator();
        let then = self.block().insert_before();
        Builder::before(jump).branch(condition, then, self.block());
        Builder::at_end(then).take(jump);
        Builder::before(jump)
    }
}
