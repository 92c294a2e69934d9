//! Gives the threads of a team a loop that flang leaves to one of them.
//!
//! ```text
//! omp.distribute { omp.simd { nest } }         =>   omp.parallel { omp.distribute { omp.wsloop { nest } } }
//! omp.distribute { … omp.wsloop { nest } … }   =>   omp.distribute { … omp.parallel { omp.wsloop { nest } } … }
//! ```
//!
//! The second is what flang makes of an inner `loop bind(parallel)`. Any other inner `loop` is an `omp.simd`,
//! and is treated alike. Legal if the iterations are independent. A `loop` promises that. A `simd` also allows
//! one to read what an earlier one wrote, so there each array that is written must always have the same
//! subscripts. A scalar that the loop assigns and reads becomes private, if no value of it is carried
//! into an iteration or out of the loop. If one may be, the loop stays serial.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mlir::{Block, Builder, Definitions, Module, Op, Value};
use crate::omp::{Clause, LOOP_WRAPPERS, TARGET};
use crate::scope::{Scope, rewrite};

const COMPOSITE: &str = "omp.composite";

/// Variables, by the number of their storage.
type Variables = FxHashSet<u32>;

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &[TARGET], |mut target, builder, scope| {
        // A kernel with regions of its own has been written for the threads that it has.
        if !target.all().any(|op| op.is("omp.parallel")) {
            let mut carried = Variables::default();
            find_carried(&target, &Variables::default(), &mut carried, scope);
            spread_inside(&mut target, false, &carried, scope);
        }
        builder.push(target);
        Ok(())
    })
}

fn spread_inside(parent: &mut Op, is_in_distribute: bool, carried: &Variables, scope: &Scope<'_>) {
    for op in parent.blocks_mut().flat_map(|block| &mut block.ops) {
        let is_distribute = op.is("omp.distribute");
        let is_candidate = match op.wrapper("omp.wsloop").or(op.wrapper("omp.simd")) {
            Some(inner) => (is_distribute || is_in_distribute) && is_independent(inner, scope),
            None => false,
        };
        match is_candidate
            .then(|| scalars_to_privatize(op, carried, scope))
            .flatten()
        {
            Some(scalars) => spread(op, &scalars, scope),
            None if is_distribute => spread_inside(op.nest_mut(), true, carried, scope),
            None if op.name.starts_with("omp.") && !op.is("omp.teams") => {}
            None => spread_inside(op, is_in_distribute, carried, scope),
        }
    }
}

/// The variable that `op` assigns to as a whole or in part.
fn assigned(op: &Op) -> Option<&Value> {
    op.is_any(&["hlfir.assign", "fir.store"])
        .then(|| &op.operands[1])
}

fn is_scalar_variable(value: &Value, scope: &Scope<'_>) -> bool {
    scope.named(value, "hlfir.declare").is_some()
        && value.ty.pointee().is_some_and(|it| it.is_trivial())
}

/// The scalar variables whose value `op` may read.
fn scalars_read<'a>(op: &'a Op, scope: &'a Scope<'_>) -> impl Iterator<Item = &'a Value> {
    let privates = op
        .privates()
        .into_iter()
        .filter(|it| !scope.privatizer(it).is_firstprivate());
    let unread = Vec::from_iter(privates.map(|it| it.original).chain(assigned(op).cloned()));
    op.operands
        .iter()
        .filter(move |it| is_scalar_variable(it, scope) && !unread.contains(it))
}

/// Adds to `carried` each scalar that `op` may read without having `set` it, unless only serial code or
/// the same iteration of a loop construct can have.
fn find_carried(op: &Op, set: &Variables, carried: &mut Variables, scope: &Scope<'_>) {
    let number = |variable: &Value| scope.storage(variable).number;
    for region in &op.regions {
        for (index, block) in region.iter().enumerate() {
            let is_entered_in_order = index == 0 && !op.is("omp.loop_nest");
            let mut set = if is_entered_in_order {
                set.clone()
            } else {
                Variables::default()
            };
            for inner in &block.ops {
                carried.extend(
                    scalars_read(inner, scope)
                        .map(number)
                        .filter(|it| !set.contains(it)),
                );
                let in_loops = inner
                    .all()
                    .filter(|it| it.is_any(&LOOP_WRAPPERS[1..]))
                    .flat_map(Op::all);
                in_loops
                    .filter_map(assigned)
                    .for_each(|it| _ = set.remove(&number(it)));
                find_carried(inner, &set, carried, scope);
                set.extend(
                    assigned(inner)
                        .filter(|it| is_scalar_variable(it, scope))
                        .map(number),
                );
            }
        }
    }
}

/// Nothing if one that the `construct` assigns and reads cannot be private.
fn scalars_to_privatize(
    construct: &Op,
    carried: &Variables,
    scope: &Scope<'_>,
) -> Option<Vec<Value>> {
    let own = Definitions::inside(construct);
    let read = Variables::from_iter(
        construct
            .nest()
            .all()
            .flat_map(|op| scalars_read(op, scope))
            .map(|it| scope.storage(it).number),
    );
    let mut scalars = Vec::new();
    for variable in construct.all().filter_map(assigned) {
        let storage = scope.storage(variable);
        if own.defines(storage)
            || !is_scalar_variable(variable, scope)
            || !read.contains(&storage.number)
        {
            continue;
        }
        if carried.contains(&storage.number) || scope.declaration(variable)?.declares("target") {
            return None;
        }
        scalars.extend((!scalars.contains(variable)).then(|| variable.clone()));
    }
    Some(scalars)
}

fn is_independent(construct: &Op, scope: &Scope<'_>) -> bool {
    let has_clause = [Clause::If, Clause::Linear]
        .iter()
        .any(|&it| !construct.clause(it).is_empty());
    let is_allowed = |op: &Op| {
        !op.name.starts_with("omp.")
            || op.is_any(&["omp.loop_nest", "omp.simd", "omp.yield"])
            || op.name.starts_with("omp.atomic")
    };
    let is_plain =
        !has_clause && !construct.has("safelen") && construct.nest().all().all(is_allowed);
    is_plain && (construct.is("omp.wsloop") || keeps_to_own_elements(construct, scope))
}

/// Whether each array that the loop writes is only ever named by one element, which no call can reach.
fn keeps_to_own_elements(construct: &Op, scope: &Scope<'_>) -> bool {
    let own = Definitions::inside(construct);
    let is_outside = |value: &Value| {
        !value.ty.is_trivial()
            && !own.defines(scope.storage(value))
            && !is_scalar_variable(value, scope)
    };
    // Any two of these may be the same array.
    let storage = |value: &Value| {
        let is_aliased = |op: &Op| op.declares("target") || op.declares("pointer");
        let mut views =
            std::iter::successors(scope.of(value), |op| scope.of(op.operands.first()?));
        (!views.any(is_aliased)).then(|| scope.storage(value).number)
    };
    let changed = Variables::from_iter(
        construct
            .all()
            .filter_map(assigned)
            .map(|it| scope.storage(it).number),
    );
    let (mut elements, mut written) = (
        FxHashMap::<_, FxHashSet<String>>::default(),
        FxHashSet::default(),
    );
    for op in construct.nest().all() {
        if scope.calls_procedure(op) {
            return false;
        }
        let is_view = op.is_any(&["hlfir.designate", "fir.box_addr", "fir.box_dims"])
            || op.results.iter().any(|it| it.ty.is_descriptor());
        for value in op.operands.iter().filter(|it| is_outside(it) && !is_view) {
            elements.entry(storage(value)).or_default().insert(spelling(
                value,
                &changed,
                construct.nest(),
                scope,
            ));
            if !op.is("fir.load") && (assigned(op).is_none() || assigned(op) == Some(value)) {
                written.insert(storage(value));
            }
        }
    }
    written
        .iter()
        .all(|it| elements[it].len() == 1 && elements[it].iter().all(|it| it.contains(INDEX)))
}

/// Stands in a [`spelling`] for a variable of the loop.
const INDEX: &str = "<index";

/// A text that two values of one iteration share only if they are equal.
fn spelling(value: &Value, changed: &Variables, nest: &Op, scope: &Scope<'_>) -> String {
    let Some(op) = scope
        .of(value)
        .filter(|op| op.regions.is_empty() && !op.is_any(&["hlfir.declare", "fir.call"]))
    else {
        return format!("%{}", value.number);
    };
    if op.is("fir.load") && changed.contains(&scope.storage(value).number) && value.ty.is_trivial()
    {
        let mut stores = nest
            .entry()
            .ops
            .iter()
            .filter(|it| assigned(it) == Some(&op.operands[0]));
        return match stores.find(|it| nest.entry().arguments.contains(&it.operands[0])) {
            Some(store) => format!("{INDEX} {}>", store.operands[0].number),
            None => format!("%{}", value.number),
        };
    }
    let operands = op
        .operands
        .iter()
        .map(|it| spelling(it, changed, nest, scope));
    let properties = Vec::from_iter(op.properties.values()).concat();
    let place = op.results.iter().position(|it| it == value).unwrap_or(0);
    format!(
        "{}#{place}{properties}({})",
        op.name,
        Vec::from_iter(operands).join(",")
    )
}

/// Replaces `construct` by a parallel region around it.
fn spread(construct: &mut Op, scalars: &[Value], scope: &Scope<'_>) {
    let mut builder = Builder::at(construct);
    for scalar in scalars {
        let own = builder.local(&scalar.ty.pointee().expect("it is a variable"));
        let names = &scope.declaration(scalar).expect("it is declared").results;
        names
            .iter()
            .for_each(|name| construct.replace_uses(name, &own));
    }
    let mut parallel = Op::construct("omp.parallel", false);
    (parallel.location, parallel.regions) = (
        construct.location.clone(),
        vec![vec![Block::new(Vec::new(), Vec::new())]],
    );
    if construct.wrapper("omp.wsloop").is_none() {
        let simd = construct
            .wrapper_mut("omp.simd")
            .expect("it is one or the other");
        let workshare = simd.as_loop();
        (simd.name, simd.operands, simd.properties) =
            (workshare.name, workshare.operands, workshare.properties);
    }
    if construct.has(COMPOSITE) && construct.is("omp.distribute") {
        parallel.attributes.set(COMPOSITE, "");
    }
    builder.push(construct.clone());
    builder.push(Op::new("omp.terminator", []));
    parallel.entry_mut().ops = builder.ops;
    *construct = parallel;
}
