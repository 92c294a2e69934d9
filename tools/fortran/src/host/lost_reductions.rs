//! Warns of a reduction whose result never reaches the host.
//!
//! ```text
//! !$omp target                               ! `total` is firstprivate since OpenMP 4.5
//! !$omp teams distribute reduction(+: total)
//! ```
//!
//! It changes nothing. Codes written for OpenMP 4.0 expect the scalar to be mapped.

use anyhow::Result;

use crate::mlir::{Module, Op};
use crate::omp::{Clause, Construct, TARGET};
use crate::scope::rewrite;

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &[TARGET], |target, builder, scope| {
        let construct = Construct::new(target, scope);
        let by_value = construct.entries.iter().filter(|it| it.map.is_by_value());
        let copies = construct.privates.iter().map(|(it, _)| &it.copy);
        for copy in by_value.map(|it| &it.argument).chain(copies) {
            let is_copy = |value| scope.storage(value) == copy;
            let is_read = |op: &Op| {
                let is_access = !op.name.starts_with("omp.") && !op.is("hlfir.declare");
                let read = &op.operands[..if op.is("hlfir.assign") {
                    1
                } else {
                    op.operands.len()
                }];
                is_access && read.iter().any(|it| scope.storage(it) == copy)
            };
            let mut reductions = construct.op.all().flat_map(|op| {
                let variables = op.clause(Clause::Reduction).iter();
                variables.map(move |variable| (op, variable))
            });
            if let Some((op, variable)) = reductions.find(|&(_, it)| is_copy(it))
                && !construct.op.all().any(is_read)
            {
                let name = scope
                    .declaration(variable)
                    .map(Op::variable_name)
                    .unwrap_or_default();
                eprintln!(
                    "devicertl: warning: {}: the result of the reduction of `{name}` never reaches the host, since \
                     the target region has a private copy of it. Add map(tofrom: {name}) to `target`.",
                    scope.module.position(op)
                );
            }
        }
        builder.push(construct.op);
        Ok(())
    })
}
