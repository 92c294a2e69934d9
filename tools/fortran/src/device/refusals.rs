//! Refuses the constructs that flang would compile wrongly for a GPU.
//!
//! ```text
//! omp.wsloop reduction(@add : !fir.array<?xf32>)     ; flang gives each copy a constant size
//! omp.wsloop ordered(2)                              ; flang loses the order
//! ```
//!
//! It changes nothing.

use anyhow::{Result, ensure};

use crate::mlir::{Module, Op};
use crate::omp::Clause;
use crate::scope::rewrite;

const CONSTRUCTS: [&str; 6] = [
    "omp.teams",
    "omp.parallel",
    "omp.wsloop",
    "omp.simd",
    "omp.sections",
    "omp.ordered",
];

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &CONSTRUCTS, |op, builder, scope| {
        let position = scope.module.position(&op);
        ensure!(
            !op.is("omp.ordered"),
            "{position}: device code cannot have `ordered` with `depend` or `doacross`. Use an \
             `ordered` block, or run the loop on one thread."
        );
        for variable in op.clause(Clause::Reduction) {
            let name = scope
                .declaration(variable)
                .map(Op::variable_name)
                .unwrap_or_default();
            ensure!(
                variable
                    .ty
                    .shape()
                    .is_some_and(|it| it.iter().all(Option::is_some))
                    || op.is("omp.simd"),
                "{position}: device code cannot have a `reduction` of `{name}`, whose shape is known \
                 only at run time. Reduce an array of constant shape, or update each element with `atomic`."
            );
        }
        builder.push(op);
        Ok(())
    })
}
