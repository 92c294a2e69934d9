//! Gives `target update`, `enter data` and `exit data` their `depend` clause, which flang refuses.
//!
//! ```text
//! omp.target_update depend(in: %x) nowait   =>   omp.task if(false) depend(in: %x) {}
//!                                                omp.target_update
//! ```
//!
//! The empty task waits for the dependences, and the directive then runs at once. Legal since a task
//! need never be deferred, and one that is over holds back no later task.

use anyhow::Result;

use crate::mlir::{Module, Op};
use crate::omp::{Clause, DATA_CONSTRUCTS};
use crate::scope::rewrite;

const KINDS: &str = "depend_kinds";

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, DATA_CONSTRUCTS, |mut op, builder, scope| {
        if let Some(kinds) = op.get(KINDS) {
            let mut task = Op::construct("omp.task", scope.is_after_22()).with(KINDS, kinds);
            task.set_clause(Clause::Depend, op.clause(Clause::Depend));
            task.set_clause(Clause::If, &[builder.constant(0, "i1")]);
            let body = builder.block(&[], "omp.terminator", |_| Vec::new());
            builder.push(task.with_region(vec![body]));
            op.set_clause(Clause::Depend, &[]);
            op.properties.remove(KINDS);
            op.properties.remove("nowait");
        }
        builder.push(op);
        Ok(())
    })
}
