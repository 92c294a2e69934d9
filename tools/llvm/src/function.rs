//! Functions.

use std::num::NonZero;

use crate::text::UNNAMED;
use crate::value::chain;
use crate::{Block, Call, Instruction, Symbol, Value};

handle! {
    /// A function.
    Function: Symbol
}

/// One of the operations that IR writes as a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Intrinsic(pub(crate) NonZero<u32>);

impl Intrinsic {
    /// The one of that `name`, such as `llvm.memcpy`, if the loaded LLVM has it.
    pub fn named(name: &str) -> Option<Self> {
        let (name, length) = (name.as_ptr().cast(), name.len());
        NonZero::new(llvm!(LLVMLookupIntrinsicID(name, length))).map(Self)
    }
}

impl<'m> Function<'m> {
    pub(crate) fn convention(self) -> u32 {
        llvm!(LLVMGetFunctionCallConv(self.raw))
    }

    /// Whether the host can launch it.
    pub fn is_kernel(self) -> bool {
        const PTX_KERNEL: u32 = 71;
        const AMDGPU_KERNEL: u32 = 91;
        matches!(self.convention(), PTX_KERNEL | AMDGPU_KERNEL)
    }

    /// Which intrinsic it is, whatever its types.
    pub fn intrinsic(self) -> Option<Intrinsic> {
        NonZero::new(llvm!(LLVMGetIntrinsicID(self.raw))).map(Intrinsic)
    }

    /// Its parameters.
    pub fn parameters(self) -> Vec<Value<'m>> {
        let indices = 0..llvm!(LLVMCountParams(self.raw));
        let parameter = |index| Value::new(llvm!(LLVMGetParam(self.raw, index)));
        indices.map(parameter).collect()
    }

    /// Their types, as IR spells them.
    pub fn parameter_types(self) -> Vec<String> {
        let parameters = self.parameters().into_iter();
        parameters.map(|each| each.ty().to_string()).collect()
    }

    /// The type of its result, as IR spells it.
    pub fn result_type(self) -> String {
        self.content_type().result().to_string()
    }

    /// Its blocks, the entry first.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        let entry = llvm!(LLVMGetFirstBasicBlock(self.raw));
        chain(entry, |block| llvm!(LLVMGetNextBasicBlock(block))).map(Block::new)
    }

    /// The block that a defined function starts with.
    pub fn entry(self) -> Block<'m> {
        self.blocks().next().expect("the function has a body")
    }

    /// Adds an empty block at its end.
    pub fn add_block(self) -> Block<'m> {
        let context = self.context();
        Block::new(llvm!(LLVMAppendBasicBlockInContext(
            context, self.raw, UNNAMED
        )))
    }

    /// Its instructions, block by block. Collect them before changing any.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The calls that it makes. Device code does not unwind, so it has no `invoke`.
    pub fn calls(self) -> impl Iterator<Item = Call<'m>> {
        self.instructions().filter_map(|each| each.as_call())
    }

    /// The direct calls of it.
    pub fn call_sites(self) -> Vec<Call<'m>> {
        let mut calls: Vec<_> = self
            .users()
            .iter()
            .filter_map(|user| user.as_call())
            .collect();
        calls.retain(|call| call.called_value() == self.value());
        calls.dedup();
        calls
    }

    /// Deletes a function that nothing uses.
    pub fn delete(self) {
        llvm!(LLVMDeleteFunction(self.raw));
    }

    /// Gives its atomic operations and fences a `syncscope`.
    pub fn set_atomic_scope(self, scope: &str) {
        let (context, name, length) = (self.context(), scope.as_ptr().cast(), scope.len());
        let scope = llvm!(LLVMGetSyncScopeID(context, name, length));
        for atomic in self.instructions().filter(|each| each.is_atomic()) {
            llvm!(LLVMSetAtomicSyncScopeID(atomic.raw, scope));
        }
    }
}
