//! Makes a target region's private arrays, texts and structures on the host, and maps those copies.
//!
//! ```text
//! map(tofrom: %a) firstprivate(%a)   =>   %copy = the privatizer on %a; map(to: %copy); destroy %copy
//! ```
//!
//! flang maps the original, so the region sees the device's value if there is one, and writes a constant
//! back. It passes only the first character of a short text, and no allocatable component. Legal since
//! nothing else knows the copy. If the region only reads it, the threads of inner constructs share it.

use anyhow::{Result, ensure};

use crate::mlir::{Builder, Module, Op, Value, quoted};
use crate::omp::{Construct, Flags, Map, Private, Privatizer, TARGET};
use crate::scope::{Scope, rewrite_maps};

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &[TARGET], |construct, builder, scope| {
        for (private, source) in std::mem::take(&mut construct.privates) {
            let recipe = scope.privatizer(&private);
            let map = source.as_ref().and_then(|it| construct.entry(it)).cloned();
            match map.filter(|it| {
                recipe.is_straight() && !(it.is_by_value() && recipe.ty().is_trivial())
            }) {
                Some(map) => {
                    construct.remove(&map);
                    copy_on_host(construct, &private, builder, scope)?;
                }
                None => construct.privates.push((private, source)),
            }
        }
        for map in construct
            .entries
            .iter_mut()
            .map(|it| &mut it.map)
            .filter(|it| is_wide_scalar(it))
        {
            let value = builder.load(map.address());
            map.set_address(&builder.spill(&value));
            map.set_by_value(false);
            construct.op.properties.remove("nowait");
        }
        Ok(())
    })
}

/// Whether it is for a scalar that no clause names, and that flang does not pass by value or does in part.
fn is_wide_scalar(map: &Map) -> bool {
    let (ty, flags) = (map.ty(), map.flags());
    let is_wide = ["complex<f64>", "i128"].contains(&ty.text())
        || matches!(ty.characters(), Some((_, Some(_))));
    let is_unnamed =
        flags.has("implicit") && !flags.has("from") && (flags.has("to") || map.is_by_value());
    is_wide && is_unnamed && map.address().ty.pointee() == Some(ty) && !map.is_indirect()
}

fn copy_on_host(
    construct: &mut Construct,
    private: &Private,
    builder: &mut Builder,
    scope: &Scope<'_>,
) -> Result<()> {
    let recipe = scope.privatizer(private);
    let (ty, copy) = (recipe.ty(), recipe.create(builder, &private.original));
    recipe.destroy(&mut construct.after, &copy);
    construct.run_at_once();
    let has_value = recipe.is_firstprivate() || ty.element().is_record();
    let flags = Flags::of(if has_value { "to" } else { "storage" });
    let mut inner = if ty.is_descriptor() {
        add_described(construct, &copy, &flags, builder, scope)
    } else if copy.ty == ty {
        add_text(construct, &copy, &flags, builder, scope)
    } else {
        construct.add(Map::new(scope, &copy, &ty, &flags, "a private variable"))
    };
    add_components(construct, &copy, builder, scope)?;

    let mut copies = Vec::new();
    if is_only_read(&private.copy, &mut copies, scope) {
        construct.op.for_all(&mut |op| share(op, &copies));
    } else if ty.is_allocatable() || ty.has_allocatable_component() {
        inner = copy_on_device(construct, recipe, &inner);
    }
    construct.op.replace_uses(&private.copy, &inner);
    Ok(())
}

fn add_described(
    construct: &mut Construct,
    address: &Value,
    flags: &Flags,
    builder: &mut Builder,
    scope: &Scope<'_>,
) -> Value {
    let maps = Map::with_descriptor(scope, builder, address, flags);
    Vec::from_iter(maps.into_iter().map(|map| construct.add(map))).remove(0)
}

/// For a character variable whose length is known only at run time.
fn add_text(
    construct: &mut Construct,
    text: &Value,
    flags: &Flags,
    builder: &mut Builder,
    scope: &Scope<'_>,
) -> Value {
    let [characters, length] = builder.split_text(text);
    let mut map = Map::new(
        scope,
        &characters,
        &characters.ty.element(),
        flags,
        "a private text",
    );
    let first = builder.index(0);
    map.set_bounds(&[Map::range(builder, &first, &length)]);
    let (characters, length) = (
        construct.add(map),
        construct.pass_value(scope, builder, &length),
    );
    construct
        .prologue
        .value(Op::new("fir.emboxchar", [&characters, &length]), &text.ty)
}

/// Maps the allocatable components of the object at `address`.
fn add_components(
    construct: &mut Construct,
    address: &Value,
    builder: &mut Builder,
    scope: &Scope<'_>,
) -> Result<()> {
    let ty = address.ty.pointee().unwrap_or(address.ty.clone());
    if !ty.has_allocatable_component() {
        return Ok(());
    }
    ensure!(
        ty.is_record(),
        "{}: `private` and `firstprivate` on `target` cannot take an array or an allocatable whose \
         elements have allocatable components. Name it in a `map` clause.",
        scope.module.position(&construct.op)
    );
    for (name, ty) in ty.components() {
        if ty.is_allocatable() || !ty.is_descriptor() && ty.has_allocatable_component() {
            let segments: [&[Value]; 6] = [std::slice::from_ref(address), &[], &[], &[], &[], &[]];
            let mut op =
                Op::segmented("hlfir.designate", &segments).with("component", quoted(name));
            if ty.is_allocatable() {
                op = op.with("fortran_attrs", "#fir.var_attrs<allocatable>");
            }
            let component = Value::new(ty.reference());
            op.results.push(component.clone());
            builder.push(op.with("is_triplet", "array<i1>"));
            if ty.is_allocatable() {
                add_described(construct, &component, &Flags::of("to"), builder, scope);
            }
            add_components(construct, &component, builder, scope)?;
        }
    }
    Ok(())
}

/// The region may free or resize what it allocates, so that must come from the device's heap.
fn copy_on_device(construct: &mut Construct, recipe: Privatizer<'_>, mapped: &Value) -> Value {
    let copy = recipe.create(&mut construct.prologue, mapped);
    construct
        .op
        .before_region_ends(|builder| recipe.destroy(builder, &copy));
    copy
}

/// Whether nothing writes the `variable` or the `firstprivate` copies of it, which are added to `copies`.
fn is_only_read(variable: &Value, copies: &mut Vec<Value>, scope: &Scope<'_>) -> bool {
    const VIEWS: [&str; 7] = [
        "hlfir.declare",
        "hlfir.designate",
        "fir.load",
        "fir.box_addr",
        "fir.embox",
        "fir.emboxchar",
        "fir.unboxchar",
    ];
    const READERS: [&str; 14] = [
        "fir.box_dims",
        "fir.box_elesize",
        "fir.is_present",
        "hlfir.as_expr",
        "hlfir.cmpchar",
        "hlfir.concat",
        "hlfir.dot_product",
        "hlfir.index",
        "hlfir.matmul",
        "hlfir.maxval",
        "hlfir.minval",
        "hlfir.product",
        "hlfir.sum",
        "hlfir.transpose",
    ];
    variable.ty.is_trivial()
        || scope.users(variable).iter().all(|user| {
            let mut privates = user
                .privates()
                .into_iter()
                .filter(|it| it.original == *variable);
            match privates.next() {
                Some(private) if scope.privatizer(&private).is_firstprivate() => {
                    copies.push(private.copy.clone());
                    is_only_read(&private.copy, copies, scope)
                }
                None if user.is_any(&VIEWS) => user
                    .results
                    .iter()
                    .all(|it| is_only_read(it, copies, scope)),
                None if user.is("hlfir.assign") => user.operands[1] != *variable,
                None => user.is_any(&READERS),
                Some(_) => false,
            }
        })
}

/// Lets the construct `op` use the originals of those `copies`.
fn share(op: &mut Op, copies: &[Value]) {
    let (shared, kept): (Vec<_>, Vec<_>) = op
        .privates()
        .into_iter()
        .partition(|it| copies.contains(&it.copy));
    if !shared.is_empty() {
        op.set_privates(&kept);
        shared
            .iter()
            .for_each(|it| op.replace_uses(&it.copy, &it.original));
    }
}
