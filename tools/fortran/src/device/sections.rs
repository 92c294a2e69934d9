//! Makes a loop of `sections`. For AMD, flang calls the runtime with addresses that its own verifier rejects.
//!
//! ```text
//! omp.sections { omp.section { a } omp.section { b } }   =>   omp.wsloop { omp.loop_nest (%i) = 0 to 1 { if %i == 0: a; if %i == 1: b } }
//! ```
//!
//! Legal since the sections may go to the threads in any way. The loop takes over the clauses.

use anyhow::Result;

use crate::mlir::{Block, Builder, Comparison, Flow, Module, Op, Value};
use crate::scope::rewrite;

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &["omp.sections"], |mut construct, builder, _| {
        let Block {
            arguments, mut ops, ..
        } = construct.regions.remove(0).remove(0);
        ops.retain(|op| op.is("omp.section"));
        let bounds = [0, ops.len() as i64 - 1, 1].map(|it| builder.constant(it, "i32"));
        let number = Value::new("i32");
        let mut flow = Flow::new(Builder::at(&construct), vec![number.clone()]);
        for (mut section, own) in ops.into_iter().zip(0..) {
            let own = flow.builder.constant(own, "i32");
            let is_chosen = flow.builder.compare(&number, Comparison::Equal, &own);
            flow.run_if(&is_chosen, section.regions.remove(0), &arguments);
        }
        let mut nest = Builder::at(&construct);
        nest.push(
            Op::new("omp.loop_nest", &bounds)
                .with("loop_inclusive", "")
                .with_region(flow.finish()),
        );
        builder.push(
            construct
                .as_loop()
                .with_region(vec![Block::new(arguments, nest.ops)]),
        );
        Ok(())
    })
}
