//! Tells the link step which loops have `nowait`. flang leaves it, and the barrier, out of device code.
//!
//! ```text
//! omp.wsloop nowait { omp.loop_nest { … } }   =>   omp.wsloop nowait { omp.loop_nest { fir.call @mark(); … } }
//! ```
//!
//! The step ends every other loop with a barrier, also those that flang makes later for `workshare`.

use anyhow::Result;

use crate::mlir::{Builder, Module};
use crate::scope::rewrite;

/// The function that the body of such a loop calls. Nothing defines it.
pub const NOWAIT_MARK: &str = "__devicertl_loop_has_nowait";

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &["omp.wsloop"], |mut op, builder, _| {
        if op.has("nowait") {
            let mut mark = Builder::at(&op);
            mark.call(NOWAIT_MARK, &[], &[]);
            op.nest_mut().entry_mut().ops.splice(..0, mark.ops);
        }
        builder.push(op);
        Ok(())
    })
}
