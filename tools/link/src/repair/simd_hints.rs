//! Takes back what a `simd` loop promises the vectorizer, and what it asks of it.
//!
//! ```text
//! store …, !llvm.access.group !1                              =>   store …
//! br …, !llvm.loop !{parallel_accesses, vectorize.enable}     =>   br …, !llvm.loop !{devicertl.simd}
//! ```
//!
//! clang says that no iteration touches what another does, although all have the same copy of a private
//! array. It says so of a loop with a nonmonotonic schedule too. Legal since only hints go.

use anyhow::Result;
use devicertl_llvm::Function;

use crate::ir::code::Code;
use crate::ir::marks::mark_simd_loop;

const VECTORIZE: &str = "llvm.loop.vectorize.";
const PARALLEL: &str = "llvm.loop.parallel_accesses";

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let ends = function.blocks().map(|block| block.terminator());
    let latches = Vec::from_iter(ends.filter(|end| {
        [VECTORIZE, PARALLEL]
            .iter()
            .any(|it| end.has_loop_property(it))
    }));
    if !latches.is_empty() {
        (function.instructions()).for_each(|each| each.remove_tag("llvm.access.group"));
    }
    for latch in latches {
        if latch.has_loop_property(VECTORIZE) && latch.has_loop_property(PARALLEL) {
            mark_simd_loop(latch);
        }
        latch.remove_loop_properties(VECTORIZE);
        latch.remove_loop_properties(PARALLEL);
    }
    Ok(())
}
