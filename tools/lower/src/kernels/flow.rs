//! Where the paths from a branch meet again.

use std::collections::HashMap;

use devicertl_llvm::{Block, Function, Opcode, closure};
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

/// The control flow of a function, without the blocks that only lead to a panic.
pub(crate) struct Flow<'m> {
    successors: HashMap<Block<'m>, Vec<Block<'m>>>,
    /// The immediate post-dominator of each block that has one.
    joins: HashMap<Block<'m>, Block<'m>>,
}

impl<'m> Flow<'m> {
    /// Keeps the blocks that can reach a return, or a block that `matters`.
    pub fn of(function: Function<'m>, matters: impl Fn(Block<'m>) -> bool) -> Self {
        let returns = |block: Block<'_>| block.terminator().opcode() == Opcode::LLVMRet;
        let goals = function
            .blocks()
            .filter(|&block| returns(block) || matters(block));
        let live = closure(goals, Block::predecessors);
        let live_successors = |block: Block<'m>| {
            let mut distinct = FxHashSet::default();
            let mut successors = block.successors();
            successors.retain(|&next| live.contains(&next) && distinct.insert(next));
            (block, successors)
        };
        let successors: HashMap<_, _> = live.iter().copied().map(live_successors).collect();
        let joins = post_dominators(function, &successors);
        Self { successors, joins }
    }

    /// Whether `block` ends with a choice between paths that go on.
    pub fn forks(&self, block: Block<'m>) -> bool {
        self.successors.get(&block).is_some_and(|all| all.len() > 1)
    }

    /// The first block that all paths from `block` reach.
    pub fn join(&self, block: Block<'m>) -> Option<Block<'m>> {
        self.joins.get(&block).copied()
    }

    /// The blocks on the paths from `block` to its [join](Self::join).
    pub fn between(&self, block: Block<'m>) -> FxHashSet<Block<'m>> {
        let next = |from: Block<'m>| {
            let successors = self.successors[&from].iter().copied();
            successors
                .filter(|&to| Some(to) != self.join(block))
                .collect::<Vec<_>>()
        };
        closure(next(block), next)
    }
}

/// The dominator tree of the reversed graph, whose root `None` follows every block that ends a path.
fn post_dominators<'m>(
    function: Function<'m>,
    successors: &HashMap<Block<'m>, Vec<Block<'m>>>,
) -> HashMap<Block<'m>, Block<'m>> {
    let mut reversed = DiGraphMap::<_, _>::new();
    let blocks = Vec::from_iter(
        function
            .blocks()
            .filter(|block| successors.contains_key(block)),
    );
    let numbers: HashMap<_, _> = blocks.iter().copied().zip(0usize..).collect();
    reversed.add_node(None);
    for (number, block) in blocks.iter().enumerate() {
        if successors[block].is_empty() {
            reversed.add_edge(None, Some(number), ());
        }
        for next in &successors[block] {
            reversed.add_edge(Some(numbers[next]), Some(number), ());
        }
    }
    let tree = dominators::simple_fast(&reversed, None);
    let with_join =
        |(number, &block)| Some((block, blocks[tree.immediate_dominator(Some(number))??]));
    blocks.iter().enumerate().filter_map(with_join).collect()
}
