//! Copying blocks and whole functions.

use std::collections::HashMap;

use crate::{Block, Builder, Function, Instruction, Linkage, Module, Opcode, Value};

/// What stands for each original value in a copy of some code.
#[derive(Default)]
pub struct Copies<'m> {
    values: HashMap<Value<'m>, Value<'m>>,
    blocks: HashMap<Block<'m>, Block<'m>>,
}

impl<'m> Copies<'m> {
    /// Has `copy` stand for `original`.
    pub fn set(&mut self, original: Value<'m>, copy: Value<'m>) {
        self.values.insert(original, copy);
    }

    /// As [`Copies::set`], for a block.
    pub fn set_block(&mut self, original: Block<'m>, copy: Block<'m>) {
        self.blocks.insert(original, copy);
        self.set(original.value(), copy.value());
    }

    /// What stands for `original`. A value from outside the copied code stands for itself.
    pub fn of(&self, original: Value<'m>) -> Value<'m> {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// As [`Copies::of`], for a block.
    pub fn of_block(&self, original: Block<'m>) -> Block<'m> {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// Adds a copy of `original`, whose operands have been copied already.
    pub fn copy_instruction(&mut self, original: Instruction<'m>, builder: &Builder<'m>) {
        let copy = self.duplicate(original, builder);
        self.remap(copy);
    }

    /// Adds copies of `blocks` at the end of `function`.
    pub fn copy_blocks(&mut self, blocks: &[Block<'m>], function: Function<'m>) {
        let mut pairs = Vec::new();
        for &block in blocks {
            let copy = function.add_block();
            copy.value().set_name(&block.value().name());
            self.set_block(block, copy);
            let builder = Builder::at_end(copy);
            for original in block.instructions() {
                pairs.push((original, self.duplicate(original, &builder)));
            }
        }
        for (original, copy) in pairs {
            if original.opcode() == Opcode::LLVMPHI {
                for (value, from) in original.incoming() {
                    copy.add_incoming(self.of(value), self.of_block(from));
                }
            } else {
                self.remap(copy);
            }
        }
    }

    /// A `phi` comes without its values, since the API cannot change the blocks that they name.
    fn duplicate(&mut self, original: Instruction<'m>, builder: &Builder<'m>) -> Instruction<'m> {
        let copy = if original.opcode() == Opcode::LLVMPHI {
            builder.phi(original.ty())
        } else {
            let copy = Instruction::new(llvm!(LLVMInstructionClone(original.raw)));
            builder.insert(copy);
            copy
        };
        // A front end's names say what a value is for.
        copy.set_name(&original.name());
        self.set(original.value(), copy.value());
        copy
    }

    fn remap(&self, copy: Instruction<'m>) {
        for (index, operand) in copy.operands().enumerate() {
            if let Some(&successor) = self.values.get(&operand) {
                copy.set_operand(index, successor);
            }
        }
    }
}

impl Module<'_> {
    /// Adds an internal copy of `original`. It keeps source lines, but no names of variables.
    pub fn copy_function<'m>(&'m self, original: Function<'m>, name: &str) -> Function<'m> {
        let copy = self.add_function(name, original.content_type());
        copy.set_linkage(Linkage::Internal);
        copy.add_attributes_of(original);
        llvm!(LLVMSetFunctionCallConv(copy.raw, original.convention()));
        let mut copies = Copies::default();
        for (old, new) in original.parameters().into_iter().zip(copy.parameters()) {
            new.set_name(&old.name());
            copies.set(old, new);
        }
        copies.copy_blocks(&original.blocks().collect::<Vec<_>>(), copy);
        self.rescope_lines(original, copy);
        copy
    }
}
