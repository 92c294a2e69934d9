//! Gives `use_device_addr` its effect for a variable with a descriptor, and for an optional argument.
//!
//! ```text
//! omp.target_data use_device_addr(%a -> %b) { … }
//!   =>   omp.target_data { %b = a copy of %a's descriptor, with omp_get_mapped_ptr(its data); … }
//! ```
//!
//! flang hands the host the device's copy of the descriptor, or reads an absent one. This is the clause's
//! definition: a variable that is not mapped keeps its address, and so does any if the `if` clause is false.

use anyhow::Result;

use crate::mlir::{Builder, Module, Op, Value};
use crate::omp::{Clause, Construct, Flags, Map};
use crate::scope::{Scope, rewrite_maps};

const C_POINTER: &str = "!fir.type<_QM__fortran_builtinsT__builtin_c_ptr{__address:i64}>";

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &["omp.target_data"], |construct, builder, scope| {
        let mut listed = construct.listed(Clause::UseDeviceAddress, scope);
        for (map, argument) in listed.clone() {
            let has_descriptor = map
                .address()
                .ty
                .pointee()
                .is_some_and(|it| it.is_descriptor());
            let data = listed
                .iter()
                .map(|it| &it.0)
                .find(|it| it.is_indirect() && it.address() == map.address());
            let is_whole_variable = !map.is_indirect() && map.members().len() == data.iter().len();
            if !is_whole_variable || !has_descriptor && scope.optional(map.address()).is_none() {
                continue;
            }
            let variable = translate(
                construct,
                &map,
                data.unwrap_or(&map).bounds(),
                &argument,
                scope,
            );
            construct.op.replace_uses(&argument, &variable);
            listed.retain(|(it, _)| it.address() != map.address());
            let attachment = construct
                .entries
                .iter()
                .rposition(|it| it.map.is_attachment() && it.map.address() == map.address());
            attachment.map(|index| construct.entries.remove(index));
        }
        construct.set_listed(Clause::UseDeviceAddress, &listed);
        for (map, argument) in construct.listed(Clause::UseDevicePointer, scope) {
            if let Some(variable) = scope.optional(map.address()) {
                let is_present = builder.is_present(variable);
                let variable = construct.prologue.or_absent(&is_present, &argument);
                construct.op.replace_uses(&argument, &variable);
            }
        }
        // The construct must have a clause, and this one maps nothing.
        if listed.is_empty() && construct.entries.is_empty() {
            let (local, zero) = (builder.local(&"i8".into()), builder.index(0));
            let mut map = Map::new(scope, &local, &"i8".into(), &Flags::of("storage"), "");
            map.set_bounds(&[Map::range(builder, &zero, &zero)]);
            construct.add(map);
        }
        Ok(())
    })
}

/// What the region is to have for `argument`.
fn translate(
    construct: &mut Construct,
    map: &Map,
    bounds: &[Value],
    argument: &Value,
    scope: &Scope<'_>,
) -> Value {
    let (op, builder) = (&construct.op, &mut construct.prologue);
    let is_present = scope
        .optional(map.address())
        .map(|it| builder.is_present(it));
    let bounds = Vec::from_iter(bounds.iter().filter_map(|it| scope.of(it)));
    let Some(ty) = map.address().ty.pointee().filter(|it| it.is_descriptor()) else {
        let address = builder.or_zeros(is_present.as_ref(), |builder| {
            let descriptor = builder.describe_mapped(map.address(), &bounds);
            vec![device_base(&descriptor, &bounds, op, builder)]
        });
        return builder.convert(&address[0], &argument.ty);
    };
    let copy = builder.local(&ty);
    builder.or_zeros(is_present.as_ref(), |builder| {
        let descriptor = builder.load(map.address());
        builder.store(&descriptor, &copy);
        // The address is a descriptor's first field.
        let base = device_base(&descriptor, &bounds, op, builder);
        builder.store_raw(&base, &copy, 0);
        Vec::new()
    });
    let variable = if argument.ty == ty {
        builder.load(&copy)
    } else {
        copy
    };
    is_present.map_or(variable.clone(), |it| builder.or_absent(&it, &variable))
}

/// The device's address of an array's first element, found by the first one within `bounds`.
fn device_base(descriptor: &Value, bounds: &[&Op], construct: &Op, builder: &mut Builder) -> Value {
    let base = builder.base_address(descriptor);
    let base = builder.convert(&base, "index");
    let mut first = base.clone();
    for (number, bounds) in bounds.iter().enumerate() {
        let [_, _, stride] = builder.dimension(descriptor, number);
        let offset = builder.multiply(&bounds.operands[0], &stride);
        first = builder.add(&first, &offset);
    }
    let device = match construct.clause(Clause::Device) {
        [device] => builder.convert(device, "i32"),
        _ => builder.call_routine("omp_get_default_device", &[], "i32"),
    };
    let address = builder.convert(&first, "!fir.ref<i64>");
    // The program may have declared the routine too, so this has the same types.
    let pointer = builder.call_routine("omp_get_mapped_ptr", &[&address, &device], C_POINTER);
    let saved = builder.local(&pointer.ty);
    builder.push(Op::segmented(
        "fir.save_result",
        &[&[pointer], std::slice::from_ref(&saved), &[], &[]],
    ));
    let mapped = builder.load_raw(&saved, 0);
    let is_mapped = construct
        .clause(Clause::If)
        .iter()
        .fold(builder.is_set(&mapped), |all, it| {
            builder.binary("andi", &all, it)
        });
    let shift = builder.subtract(&mapped, &first);
    let moved = builder.add(&base, &shift);
    builder.select(&is_mapped, &moved, &base)
}
