//! Spreads all the indices of an offloaded `do concurrent`, brings back what it reduces, and copies its
//! large scalars.
//!
//! ```text
//! map(%sum) by value; omp.loop_nest (%i, %j)   =>   map(tofrom: %sum); omp.loop_nest (%j, %i) collapse(2)
//! ```
//!
//! flang 22 spreads only the first index. The one that is most often in an array's first subscript goes
//! last, so that neighbouring threads take neighbouring elements. Legal since the iterations may run in
//! any order, and no bound may depend on another index.

use anyhow::Result;

use crate::mlir::{Module, Op, Type, Value};
use crate::omp::{Clause, Flags, TARGET};
use crate::scope::{Scope, rewrite_maps};

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &[TARGET], |construct, _, scope| {
        if !construct.op.all().any(is_concurrent) {
            return Ok(());
        }
        let reduced = construct
            .op
            .all()
            .flat_map(|op| op.clause(Clause::Reduction));
        let reduced = Vec::from_iter(reduced.map(|it| scope.storage(it).clone()));
        for entry in &mut construct.entries {
            let flags = match entry.argument.ty.pointee() {
                _ if !entry.map.is_by_value() => continue,
                _ if reduced.contains(&entry.argument) => "to|from|implicit",
                Some(ty) if !fits_word(&ty) => "to|implicit",
                _ => continue,
            };
            entry.map.set_by_value(false);
            entry.map.set_flags(&Flags::of(flags));
        }
        construct.op.for_all(&mut |op| {
            if is_concurrent(op) {
                order(op, scope);
            }
        });
        Ok(())
    })
}

/// Only such a value can be an argument of the kernel. flang would copy a larger one nowhere.
fn fits_word(ty: &Type) -> bool {
    const WORDS: [&str; 11] = [
        "index",
        "i1",
        "i8",
        "i16",
        "i32",
        "i64",
        "f16",
        "bf16",
        "f32",
        "f64",
        "complex<f32>",
    ];
    WORDS.contains(&ty.text()) || ty.text().starts_with("!fir.logical") || ty.pointee().is_some()
}

/// The variable of an OpenMP loop has one of Fortran's integer types.
fn is_concurrent(op: &Op) -> bool {
    op.is("omp.loop_nest") && op.entry().arguments[0].ty.text() == "index"
}

fn order(nest: &mut Op, scope: &Scope<'_>) {
    let indices = nest.entry().arguments.clone();
    let mut loops = Vec::from_iter(indices.into_iter().zip(nest.loop_bounds()));
    loops.sort_by_cached_key(|(index, _)| uses_by_dimension(nest, index, scope));
    let (indices, bounds): (Vec<_>, Vec<_>) = loops.into_iter().unzip();
    nest.entry_mut().arguments = indices;
    nest.set_loop_bounds(&bounds);
}

/// How many subscripts of each dimension depend on `index`.
fn uses_by_dimension(nest: &Op, index: &Value, scope: &Scope<'_>) -> Vec<usize> {
    const SUBSCRIPTS: usize = 2;
    let is_from = |value: &Value, source: &dyn Fn(&Value) -> bool| depends_on(value, source, scope);
    let stores = nest
        .entry()
        .ops
        .iter()
        .filter(|op| op.is_any(&["fir.store", "hlfir.assign"]));
    let mut stores = stores.filter(|op| is_from(&op.operands[0], &|it| it == index));
    let variable = stores.next().map(|op| scope.storage(&op.operands[1]));
    let is_variable = |value: &Value| Some(scope.storage(value)) == variable;
    let mut counts = Vec::new();
    for element in nest.all().filter(|op| op.is("hlfir.designate")) {
        for (dimension, subscript) in element.segments()[SUBSCRIPTS].iter().enumerate() {
            counts.resize(counts.len().max(dimension + 1), 0);
            counts[dimension] += usize::from(is_from(subscript, &is_variable));
        }
    }
    counts
}

fn depends_on(value: &Value, is_source: &dyn Fn(&Value) -> bool, scope: &Scope<'_>) -> bool {
    let is_arithmetic =
        |op: &&Op| op.name.starts_with("arith.") || op.is_any(&["fir.convert", "hlfir.no_reassoc"]);
    let mut operands = scope
        .of(value)
        .filter(is_arithmetic)
        .into_iter()
        .flat_map(|op| &op.operands);
    is_source(value) || operands.any(|it| depends_on(it, is_source, scope))
}
