//! Turns the call that `work::unroll` leaves in a loop into LLVM's request to unroll that loop.
//!
//! ```text
//! body: call @devicertl_unroll(i32 4)  …  br %head
//!   =>  body: …  br %head, !llvm.loop !{!"llvm.loop.unroll.count", i32 4}
//! ```
//!
//! Runs once iterators have become plain loops, and before anything is unrolled.

use devicertl_llvm::{Block, Module, closure};
use rustc_hash::FxHashSet;

pub(super) const UNROLL: &str = "devicertl_unroll";

pub(super) fn mark_for_unrolling(module: &Module<'_>) {
    let marker = module.function(UNROLL);
    for call in marker.into_iter().flat_map(|it| it.call_sites()) {
        let factor = call.operand(0);
        // The optimizer may have removed a loop of one pass.
        for latch in innermost_latches(call.block()) {
            let branch = latch.terminator();
            branch.remove_loop_properties("llvm.loop.unroll.");
            match factor.is_zero() {
                true => branch.add_loop_property("llvm.loop.unroll.enable"),
                false => branch.add_loop_setting("llvm.loop.unroll.count", factor),
            }
        }
        call.erase();
    }
}

/// The blocks that control can reach from `starts` by `next`, without going on from `wall`.
fn reach<'m>(
    starts: Vec<Block<'m>>,
    next: fn(Block<'m>) -> Vec<Block<'m>>,
    wall: Block<'m>,
) -> FxHashSet<Block<'m>> {
    closure(starts, |block| match block == wall {
        true => Vec::new(),
        false => next(block),
    })
}

/// The blocks that jump back to the head of the smallest loop around `block`.
fn innermost_latches(block: Block<'_>) -> Vec<Block<'_>> {
    let function = block.function();
    let loops = function.blocks().filter_map(|head| {
        let mut latches = head.predecessors();
        (latches.len() > 1).then_some(())?;
        let outside = reach(vec![function.entry()], Block::successors, head);
        latches.retain(|latch| *latch == head || !outside.contains(latch));
        let body = reach(latches.clone(), Block::predecessors, head);
        body.contains(&block).then_some((body.len(), latches))
    });
    let smallest = loops.min_by_key(|(size, _)| *size);
    smallest.map_or(Vec::new(), |(_, latches)| latches)
}

/// Whether control can come back to `block`.
pub(super) fn repeats(block: Block<'_>) -> bool {
    closure(block.successors(), Block::successors).contains(&block)
}
