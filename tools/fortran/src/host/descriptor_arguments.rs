//! Gives a kernel an array's bounds as arguments, where flang maps its descriptor.
//!
//! ```text
//! map(always, to: %descriptor) map(%descriptor.data)   =>   map(%data), by value: extents, strides
//!                                                           in the region: %descriptor = fir.embox …
//! ```
//!
//! That spares three copies for each array, and an absent argument stays absent. Legal since flang never
//! copies a descriptor back. One that other device code can reach stays: a component's, a `declare
//! target` variable's, and that of an argument which is not optional, if the region calls a procedure. `target data` needs none
//! either, and an array in `has_device_addr` gets its address as an argument too.

use anyhow::Result;

use crate::mlir::{Builder, Comparison, Module, Type, Value};
use crate::omp::{Clause, Construct, Map, TARGET};
use crate::scope::{Scope, rewrite_maps};

/// Where the stride of the first dimension lies in a descriptor, and how far apart the others are.
const FIRST_STRIDE: usize = 40;
const DIMENSION_BYTES: usize = 24;

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(
        module,
        &[TARGET, "omp.target_data"],
        |construct, builder, scope| {
            let is_target = construct.op.is(TARGET);
            let has_other_code =
                !is_target || construct.op.all().any(|op| scope.calls_procedure(op));
            let (mut arrays, mut words) = (Vec::new(), Vec::new());
            let entries = construct
                .entries
                .iter()
                .map(|it| (it.map.clone(), it.argument.clone()));
            for (map, argument) in Vec::from_iter(entries) {
                let Some(mut data) = construct.data_of(&map).cloned() else {
                    continue;
                };
                let is_private = construct
                    .privates
                    .iter()
                    .any(|(_, it)| it.as_ref() == Some(map.value()));
                let is_optional = scope.optional(map.address()).is_some();
                let is_kept = is_reachable(&map, has_other_code && !is_optional, scope)
                    || is_private
                    || data.has_mapper();
                let Some(array) = Array::of(&map, argument, builder, scope).filter(|_| !is_kept)
                else {
                    refuse_absent(construct, &map, builder, scope);
                    continue;
                };
                let mut own = array.take_apart(map.address(), builder);
                construct.remove(&map);
                data.make_direct(scope, &own.remove(0));
                data.set_name(&map.name());
                arrays.push((array, Some(construct.add(data)), own.len()));
                words.extend(own);
            }
            if !is_target {
                return Ok(());
            }
            let mut on_device = construct.listed(Clause::HasDeviceAddress, scope);
            on_device.retain(|(map, argument)| {
                let Some(array) = Array::of(map, argument.clone(), builder, scope) else {
                    return true;
                };
                let own = array.take_apart(map.address(), builder);
                words.extend(own.iter().map(|it| builder.convert(it, "index")));
                arrays.push((array, None, own.len()));
                false
            });
            construct.set_listed(Clause::HasDeviceAddress, &on_device);
            let mut words = construct.pass_indices(scope, builder, &words).into_iter();
            for (array, mapped, count) in arrays {
                let own = mapped.into_iter().chain(words.by_ref().take(count));
                array.put_together(own, construct, scope);
            }
            Ok(())
        },
    )
}

/// Whether device code can reach the descriptor by another name.
fn is_reachable(map: &Map, has_other_code: bool, scope: &Scope<'_>) -> bool {
    let Some(declaration) = scope.named(map.address(), "hlfir.declare") else {
        return scope.named(map.address(), "fir.alloca").is_none();
    };
    match scope.of(scope.storage(&declaration.operands[0])) {
        Some(op) if op.is("fir.alloca") => false,
        Some(op) if op.is("fir.address_of") => {
            let global = op.get("symbol").and_then(|it| scope.symbol(it));
            global.is_none_or(|it| it.has("omp.declare_target"))
        }
        _ => has_other_code,
    }
}

fn refuse_absent(construct: &Construct, map: &Map, builder: &mut Builder, scope: &Scope<'_>) {
    if let Some(variable) = scope.optional(map.address()) {
        let is_present = builder.is_present(variable);
        let no = builder.constant(0, "i1");
        let is_absent = builder.compare(&is_present, Comparison::Equal, &no);
        let message = format!(
            "the optional argument `{}` is absent, and flang cannot map an absent one of its \
             kind. Give the case without it a construct of its own",
            map.name()
        );
        scope.stop_if(builder, &is_absent, &construct.op, &message);
    }
}

struct Array {
    /// The region's descriptor, or its address.
    argument: Value,
    ty: Type,
    rank: usize,
    /// An assumed-shape array gets its own from its declaration.
    has_lower_bounds: bool,
    has_strides: bool,
    /// Nothing unless it is optional.
    is_present: Option<Value>,
}

impl Array {
    /// Nothing unless `map` is for a descriptor that says no more than its type, its bounds and its length.
    fn of(map: &Map, argument: Value, builder: &mut Builder, scope: &Scope<'_>) -> Option<Self> {
        let ty = map
            .address()
            .ty
            .pointee()
            .filter(|it| it.is_descriptor() && !it.is_polymorphic())?;
        Some(Self {
            rank: ty.shape()?.len(),
            has_lower_bounds: argument.ty != ty,
            has_strides: scope.may_have_strides(map.address(), &ty),
            is_present: scope
                .optional(map.address())
                .map(|it| builder.is_present(it)),
            argument,
            ty,
        })
    }

    /// The address of the data, and the other words that [`put_together`](Self::put_together) needs.
    fn take_apart(&self, address: &Value, builder: &mut Builder) -> Vec<Value> {
        builder.or_zeros(self.is_present.as_ref(), |builder| {
            self.read(address, builder)
        })
    }

    fn read(&self, address: &Value, builder: &mut Builder) -> Vec<Value> {
        let descriptor = builder.load(address);
        let base = builder.base_address(&descriptor);
        let mut words = vec![builder.convert(&base, self.ty.object().reference())];
        for number in 0..self.rank {
            let [lower, extent, stride] = builder.dimension(&descriptor, number);
            words.extend(self.has_lower_bounds.then_some(lower));
            words.push(extent);
            words.extend(self.has_strides.then_some(stride));
        }
        if let Some((character_bytes, None)) = self.ty.element().characters() {
            let (bytes, character_bytes) = (
                builder.element_bytes(&descriptor),
                builder.index(character_bytes),
            );
            words.push(builder.binary("divui", &bytes, &character_bytes));
        }
        words.extend(self.is_present.iter().map(|_| builder.index(1)));
        words
    }

    fn put_together(
        &self,
        mut words: impl Iterator<Item = Value>,
        construct: &mut Construct,
        scope: &Scope<'_>,
    ) {
        let builder = &mut construct.prologue;
        let mut next = |is_there: bool| is_there.then(|| words.next()).flatten();
        let base = next(true).expect("the address comes first");
        let (mut shape, mut strides) = (Vec::new(), Vec::new());
        for _ in 0..self.rank {
            shape.push(next(self.has_lower_bounds).unwrap_or_else(|| builder.index(1)));
            shape.extend(next(true));
            strides.extend(next(self.has_strides));
        }
        let length = next(self.ty.element().has_dynamic_length());
        let descriptor = builder.describe(&base, &shape, length.as_slice(), &self.ty);
        let mut variable = builder.spill(&descriptor);
        for (number, stride) in strides.iter().enumerate() {
            builder.store_raw(stride, &variable, FIRST_STRIDE + number * DIMENSION_BYTES);
        }
        if self.argument.ty == self.ty {
            variable = builder.load(&variable);
        }
        if let Some(flag) = next(self.is_present.is_some()) {
            let is_present = builder.is_set(&flag);
            let is_assumed_shape = self
                .ty
                .inside("!fir.box")
                .is_some_and(|it| it.pointee().is_none());
            if is_assumed_shape && variable.ty != self.ty {
                // In `do concurrent`, flang loads the descriptor before it asks.
                construct.op.for_all(&mut |op| {
                    if op.is("fir.is_present") && *scope.storage(&op.operands[0]) == self.argument {
                        (op.name, op.operands) = ("fir.convert".into(), vec![is_present.clone()]);
                    }
                });
            } else {
                variable = builder.or_absent(&is_present, &variable);
            }
        }
        construct.op.replace_uses(&self.argument, &variable);
    }
}
