//! Gives a loop a second copy, for the case that a condition holds.

use devicertl_llvm::{Block, Builder, Copies, Value};

/// The way into such a copy.
pub struct LoopCopy<'m> {
    entry: Block<'m>,
    /// A block that runs before the copy alone. It has no terminator until the copy is made.
    pub start: Block<'m>,
}

impl<'m> LoopCopy<'m> {
    /// `entry` is the one block outside the loop that branches to it, and branches nowhere else.
    pub fn choose(entry: Block<'m>, condition: Value<'m>) -> Self {
        let (jump, start) = (entry.terminator(), entry.function().add_block());
        Builder::before(jump).branch(condition, start, entry.successors()[0]);
        jump.erase();
        Self { entry, start }
    }

    /// Copies the loop's `blocks`, the header first, with the values that `copies` has. Only `phi`s of
    /// its exits may use its values.
    pub fn fill(&self, blocks: &[Block<'m>], copies: &mut Copies<'m>) {
        copies.set_block(self.entry, self.start);
        copies.copy_blocks(blocks, self.entry.function());
        Builder::at_end(self.start).jump(copies.of_block(blocks[0]));
        for &block in blocks {
            let exits = block
                .successors()
                .into_iter()
                .filter(|next| !blocks.contains(next));
            for phi in exits.flat_map(Block::phis) {
                let own = phi.incoming().into_iter().find(|&(_, from)| from == block);
                let (value, _) = own.expect("the block is a predecessor");
                phi.add_incoming(copies.of(value), copies.of_block(block));
            }
        }
    }
}
