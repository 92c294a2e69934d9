//! Gives each thread its own `linear` variables. In device code flang leaves them shared.
//!
//! ```text
//! omp.wsloop linear(%v = %step) { … }   =>   %start = %v; omp.barrier
//!                                            omp.wsloop { %own = %start + number * %step; …; if last: %v = %own }
//! ```
//!
//! This is the clause's definition. The barrier keeps the last iteration from writing the variable before
//! a slow thread has read it.

use anyhow::{Result, ensure};

use crate::mlir::{Builder, Comparison, Module, Op, Value};
use crate::omp::{Clause, Iterations};
use crate::scope::{Scope, rewrite_loops};

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_loops(module, |construct, builder, scope| {
        let mut clauses = Vec::new();
        for name in ["omp.wsloop", "omp.simd"] {
            let Some(op) = construct.wrapper_mut(name) else {
                continue;
            };
            let pairs = op
                .clause(Clause::Linear)
                .iter()
                .zip(op.clause(Clause::LinearStep));
            clauses.extend(pairs.map(|(variable, step)| (variable.clone(), step.clone())));
            op.set_clause(Clause::Linear, &[]);
            op.set_clause(Clause::LinearStep, &[]);
            for attribute in ["linear_var_types", "linear_modifiers"] {
                op.properties.remove(attribute);
                op.attributes.remove(attribute);
            }
        }
        // flang also makes a loop's own variable `lastprivate`, which is all that it needs.
        let privates = Vec::from_iter(construct.loop_chain().flat_map(Op::privates));
        clauses.retain(|(variable, _)| privates.iter().all(|it| it.original != *variable));
        let (is_shared, mut needs_barrier) = (construct.is("omp.wsloop"), false);
        for (variable, step) in clauses {
            ensure!(
                variable.ty.pointee().is_some_and(|it| it.is_integer()),
                "{}: in device code, `linear` takes only a plain integer variable",
                scope.module.position(construct)
            );
            needs_barrier |= privatize(construct.nest_mut(), &variable, &step, builder, scope);
        }
        if is_shared && needs_barrier {
            builder.push(Op::new("omp.barrier", []));
        }
        Ok(())
    })
}

/// True if the loop's first value comes from `variable`, and false if that is the loop's own.
fn privatize(
    nest: &mut Op,
    variable: &Value,
    step: &Value,
    builder: &mut Builder,
    scope: &Scope<'_>,
) -> bool {
    let indices = nest.entry().arguments.clone();
    let sets_index = |op: &&Op| {
        op.is("hlfir.assign")
            && scope.storage(&op.operands[1]) == scope.storage(variable)
            && indices.contains(&op.operands[0])
    };
    let is_index = nest.entry().ops.iter().any(|op| sets_index(&op));
    let mut inner = Builder::at(nest);
    let own = inner.local(&variable.ty.pointee().expect("it is an integer"));
    let iterations = Iterations::of(&mut inner, nest);
    let number = iterations.number(&mut inner, &indices);
    if !is_index {
        let start = builder.load(variable);
        let [number, step] = [&number, step].map(|it| inner.convert(it, &start.ty));
        let distance = inner.multiply(&number, &step);
        let value = inner.add(&start, &distance);
        inner.store(&value, &own);
    }
    let names = scope
        .declaration(variable)
        .map_or(std::slice::from_ref(variable), |it| &it.results);
    names.iter().for_each(|name| nest.replace_uses(name, &own));
    nest.entry_mut().ops.splice(..0, inner.ops);
    nest.before_region_ends(|builder| {
        let next = builder.plus(&number, 1);
        let is_last = builder.compare(&next, Comparison::Equal, &iterations.count);
        builder.when(&is_last, |builder| {
            let mut value = builder.load(&own);
            if is_index {
                let step = builder.convert(step, &value.ty);
                value = builder.add(&value, &step);
            }
            builder.store(&value, variable);
        });
    });
    !is_index
}
