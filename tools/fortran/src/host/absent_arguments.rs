//! Maps nothing for an optional argument that is absent. flang reads from its null address.
//!
//! ```text
//! map(%a) bounds(0, %n)     =>   map(%a) bounds(0, present ? %n : 0)
//! firstprivate(%x)          =>   firstprivate(present ? %x : %spare), with `present` passed by value
//! ```
//!
//! Legal since the program may only ask whether such an argument is present. The passes for descriptors
//! see to the arguments that have one.

use anyhow::Result;

use crate::mlir::{Builder, Module, Value};
use crate::omp::{Construct, MAPPING_CONSTRUCTS, Map};
use crate::scope::{Scope, rewrite, rewrite_maps};

pub fn run(module: &mut Module) -> Result<()> {
    // For `do concurrent`, flang copies an argument's descriptor as soon as the procedure starts.
    rewrite(module, &["fir.store"], |store, builder, scope| {
        let (value, place) = (&store.operands[0], &store.operands[1]);
        let is_copy = value.ty.is_descriptor() && scope.content(place).is_some();
        let is_mapped = || scope.users(place).iter().any(|it| it.is("omp.map.info"));
        match scope
            .named(value, "hlfir.declare")
            .filter(|it| is_copy && it.declares("optional") && is_mapped())
        {
            Some(_) => {
                let is_present = builder.is_present(value);
                builder.when(&is_present, |builder| builder.push(store));
            }
            None => builder.push(store),
        }
        Ok(())
    })?;
    rewrite_maps(module, &MAPPING_CONSTRUCTS, |construct, builder, scope| {
        for index in 0..construct.entries.len() {
            let map = construct.entries[index].map.clone();
            let is_plain = map.members().is_empty() && !map.is_indirect();
            let Some(variable) = scope
                .optional(map.address())
                .filter(|it| is_plain && it.ty.pointee().is_some())
            else {
                continue;
            };
            let is_present = builder.is_present(variable);
            let is_private =
                |(_, source): &(_, Option<Value>)| source.as_ref() == Some(map.value());
            let private = construct.privates.iter().position(is_private);
            if map.bounds().is_empty() && (private.is_some() || map.is_by_value()) {
                copy_a_spare(construct, (index, private), &is_present, builder, scope);
            } else {
                let bounds = bounds_if_present(&map, &is_present, builder, scope);
                construct.entries[index].map.set_bounds(&bounds);
            }
        }
        Ok(())
    })
}

/// For the entry at `index`, which may bring the original of the `private` variable of that number.
fn copy_a_spare(
    construct: &mut Construct,
    (index, private): (usize, Option<usize>),
    is_present: &Value,
    builder: &mut Builder,
    scope: &Scope<'_>,
) {
    let entry = &mut construct.entries[index];
    let zeros = builder.zero(&entry.map.ty());
    let spare = builder.spill(&zeros);
    let spare = builder.convert(&spare, &entry.map.address().ty);
    let source = builder.select(is_present, entry.map.address(), &spare);
    entry.map.set_address(&source);
    let copy = match private {
        Some(number) => {
            construct.privates[number].0.original = source;
            construct.privates[number].0.copy.clone()
        }
        None => entry.argument.clone(),
    };
    let flag = builder.convert(is_present, "index");
    let flag = construct.pass_value(scope, builder, &flag);
    let is_present = construct.prologue.is_set(&flag);
    let variable = construct.prologue.or_absent(&is_present, &copy);
    construct.op.replace_uses(&copy, &variable);
}

fn bounds_if_present(
    map: &Map,
    is_present: &Value,
    builder: &mut Builder,
    scope: &Scope<'_>,
) -> Vec<Value> {
    let (first, before_first) = (builder.index(0), builder.index(-1));
    if map.bounds().is_empty() {
        let elements = builder.index(map.ty().shape().into_iter().flatten().flatten().product());
        let count = builder.select(is_present, &elements, &first);
        return vec![Map::range(builder, &first, &count)];
    }
    let change = |bounds: &Value| {
        let mut op = scope.of(bounds).expect("bounds are a result").clone();
        op.operands[0] = builder.select(is_present, &op.operands[0], &first);
        op.operands[1] = builder.select(is_present, &op.operands[1], &before_first);
        builder.value(op, &bounds.ty)
    };
    map.bounds().iter().map(change).collect()
}
