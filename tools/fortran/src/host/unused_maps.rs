//! Maps no elements of an array that a combined construct only makes private.
//!
//! ```text
//! omp.target map(implicit, tofrom: %t) bounds(0, %n) { omp.parallel private(%t) … }   =>   … bounds(0, 0) …
//! ```
//!
//! flang copies it to the device and back. Legal if only its shape is used, which comes by value.

use anyhow::Result;

use crate::mlir::{Module, Op, Value};
use crate::omp::{Map, TARGET};
use crate::scope::{Scope, rewrite_maps};

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &[TARGET], |construct, builder, scope| {
        // An array with no use at all may be in a loop's bounds, which the device is yet to compute.
        let privates = construct.op.all().flat_map(Op::privates);
        let declarations = privates.filter_map(|it| scope.declaration(&it.original));
        let models = Vec::from_iter(declarations.map(|it| scope.storage(&it.results[0])));
        for entry in construct
            .entries
            .iter_mut()
            .filter(|it| models.contains(&&it.argument))
        {
            let map = &mut entry.map;
            let is_plain_array =
                !map.bounds().is_empty() && !map.is_indirect() && map.ty().element().is_trivial();
            if is_plain_array
                && map.flags().has("implicit")
                && is_only_model(&entry.argument, scope)
            {
                let zero = builder.index(0);
                map.set_bounds(&[Map::range(builder, &zero, &zero)]);
            }
        }
        Ok(())
    })
}

fn is_only_model(array: &Value, scope: &Scope<'_>) -> bool {
    scope.users(array).iter().all(|user| match &*user.name {
        "hlfir.declare" if user.declares("optional") => false,
        "hlfir.declare" | "fir.embox" => user.results.iter().all(|it| is_only_model(it, scope)),
        "fir.store" if user.operands[0] == *array => {
            scope.content(&user.operands[1]).is_some() && is_only_model(&user.operands[1], scope)
        }
        "fir.store" => scope.content(array).is_some(),
        _ => {
            let privates = user
                .privates()
                .into_iter()
                .filter(|it| it.original == *array);
            let uses = user.operands.iter().filter(|&it| it == array).count();
            privates
                .filter(|it| !scope.privatizer(it).is_firstprivate())
                .count()
                == uses
        }
    })
}
