//! Maps all the bytes from an array's lowest element to its highest.
//!
//! ```text
//! map(%x) bounds(0, size(x))   =>   map(%x as bytes) bounds(lowest offset, highest offset + element size)
//! ```
//!
//! flang takes each array and section to be contiguous, and a text of run-time length to have one character.
//! A span may have gaps, which belong to other variables. Copying them to the device does no harm when it
//! has none yet. Every other copy is wrapped in host code that leaves the receiver's gaps as they were.

use anyhow::Result;

use crate::mlir::{Builder, Comparison, Module, Op, Type, Value};
use crate::omp::{Clause, Construct, Flags, MAPPING_CONSTRUCTS, Map, TARGET};
use crate::scope::{Scope, rewrite_maps};

const UPDATE: &str = "omp.target_update";

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &MAPPING_CONSTRUCTS, |construct, builder, scope| {
        for map in Vec::from_iter(construct.entries.iter().map(|it| it.map.clone())) {
            let Some(source) = Source::of(&map, construct, scope) else {
                continue;
            };
            let span = Span::new(&map, &source, builder, scope);
            if map.has_mapper() {
                let message = format!(
                    "`{}` is not contiguous, and its elements have allocatable or pointer components, \
                     so it cannot be mapped. Map a contiguous array",
                    source.name
                );
                scope.stop_if(builder, &span.has_gaps, &construct.op, &message);
            } else {
                map_span(construct, &map, &span, builder, scope);
            }
        }
        Ok(())
    })
}

/// An entry whose size flang may get wrong.
struct Source {
    /// A descriptor, the address of one, or the address of an array of explicit shape.
    array: Value,
    name: String,
}

impl Source {
    fn is_section(&self) -> bool {
        self.name.ends_with(')')
    }

    fn of(map: &Map, construct: &Construct, scope: &Scope<'_>) -> Option<Self> {
        let (address, parent) = (map.address(), construct.parent(map));
        let declared = scope.declaration(address);
        let whole = declared
            .map(|it| &it.results[0])
            .filter(|it| it.ty.is_descriptor());
        let array = match map.is_indirect() {
            true => address.clone(),
            false if map.bounds().is_empty() || !map.members().is_empty() => return None,
            false => whole.unwrap_or(address).clone(),
        };
        let ty = array
            .ty
            .pointee()
            .filter(|_| map.is_indirect())
            .unwrap_or(array.ty.clone());
        let (element, rank) = (ty.element(), ty.shape()?.len());
        let has_parts = element.is_record() && parent.is_some_and(|it| it.members().len() > 1);
        if map.is_attachment()
            || has_parts
            || ty.is_polymorphic()
            || map.is_indirect() && !ty.is_descriptor()
        {
            return None;
        }
        let mut entries = construct.entries.iter().map(|it| &it.map);
        let named = entries.find(|it| it.address() == address && !it.name().is_empty());
        let name = if map.is_indirect() {
            named.map(Map::name)?
        } else {
            map.name()
        };
        let source = Self { array, name };
        let is_section = rank > 1 && source.is_section();
        let has_length = element.has_dynamic_length() && ty.is_descriptor();
        // flang reads the bounds or the address of an absent array.
        let may_be_absent = ty.is_descriptor() && scope.optional(address).is_some();
        // A scalar that is not allocated must have no size.
        (is_section
            || rank == 0 && map.is_indirect() && !map.has_mapper()
            || has_length
            || may_be_absent
            || rank > 0 && scope.may_have_strides(address, &ty))
        .then_some(source)
    }
}

/// Offsets and strides are in bytes.
struct Span {
    /// The array's first element, its lowest byte, and the offset of that.
    base: Value,
    start: Value,
    offset: Value,
    bytes: Value,
    has_gaps: Value,
    element_bytes: Value,
    /// The number of elements and their distance, in each dimension.
    dimensions: Vec<[Value; 2]>,
}

impl Span {
    fn new(map: &Map, source: &Source, builder: &mut Builder, scope: &Scope<'_>) -> Self {
        let bounds = Vec::from_iter(map.bounds().iter().filter_map(|it| scope.of(it)));
        let is_present = scope
            .optional(map.address())
            .map(|it| builder.is_present(it));
        let mut layout = builder.or_zeros(is_present.as_ref(), |builder| {
            let descriptor = builder.describe_mapped(&source.array, &bounds);
            let base = builder.base_address(&descriptor);
            let mut layout = vec![
                builder.convert(&base, "!fir.ref<i8>"),
                builder.element_bytes(&descriptor),
            ];
            for number in 0..descriptor.ty.shape().unwrap_or_default().len() {
                let [_, extent, stride] = builder.dimension(&descriptor, number);
                let (first, last) = match bounds.get(number).filter(|_| source.is_section()) {
                    Some(bounds) => (bounds.operands[0].clone(), bounds.operands[1].clone()),
                    None => (builder.index(0), builder.plus(&extent, -1)),
                };
                layout.extend([first, last, stride]);
            }
            layout
        });
        let (base, element_bytes) = (layout.remove(0), layout.remove(0));
        let (zero, mut dimensions) = (builder.index(0), Vec::new());
        let (mut offset, mut bytes, mut filled) =
            (zero.clone(), element_bytes.clone(), element_bytes.clone());
        for [first, last, stride] in layout.as_chunks().0 {
            let (at_first, at_last) = (
                builder.multiply(first, stride),
                builder.multiply(last, stride),
            );
            let lowest = builder.binary("minsi", &at_first, &at_last);
            offset = builder.add(&offset, &lowest);
            let (steps, backwards) = (
                builder.subtract(last, first),
                builder.subtract(&zero, stride),
            );
            let distance = builder.binary("maxsi", stride, &backwards);
            let reach = builder.multiply(&steps, &distance);
            bytes = builder.add(&bytes, &reach);
            let count = builder.plus(&steps, 1);
            let count = builder.at_least(&count, 0);
            filled = builder.multiply(&filled, &count);
            dimensions.push([count, distance]);
        }
        let (has_storage, has_elements) = (builder.is_set(&base), builder.is_set(&filled));
        let is_mapped = builder.binary("andi", &has_storage, &has_elements);
        let [offset, bytes, filled] =
            [offset, bytes, filled].map(|it| builder.select(&is_mapped, &it, &zero));
        Self {
            start: builder.offset(&base, &offset),
            has_gaps: builder.compare(&filled, Comparison::Less, &bytes),
            base,
            offset,
            bytes,
            element_bytes,
            dimensions,
        }
    }

    /// A copy of all its bytes on the heap.
    fn save(&self, builder: &mut Builder) -> Value {
        let ty = Type::from("!fir.array<?xi8>");
        let allocation = Op::segmented("fir.allocmem", &[&[], std::slice::from_ref(&self.bytes)]);
        let saved = builder.value(
            allocation.with("in_type", ty.text()),
            ty.wrapped("!fir.heap"),
        );
        builder.copy_bytes(&saved, &self.start, &self.bytes);
        saved
    }

    fn restore(&self, saved: &Value, builder: &mut Builder) {
        builder.copy_bytes(&self.start, saved, &self.bytes);
        builder.push(Op::new("fir.freemem", [saved]));
    }

    /// Copies the elements, and not the gaps, from one copy of the span to another.
    fn copy_elements(&self, [to, from]: [&Value; 2], rank: usize, builder: &mut Builder) {
        let Some([count, distance]) = self.dimensions[..rank].last() else {
            return builder.copy_bytes(to, from, &self.element_bytes);
        };
        builder.repeat(count, &mut |builder, index| {
            let offset = builder.multiply(index, distance);
            let [to, from] = [to, from].map(|it| builder.offset(it, &offset));
            self.copy_elements([&to, &from], rank - 1, builder);
        });
    }

    /// Puts back the host's gaps from `saved`, after the device's bytes have come.
    fn restore_gaps(&self, saved: &Value, builder: &mut Builder) {
        self.copy_elements([saved, &self.start], self.dimensions.len(), builder);
        self.restore(saved, builder);
    }
}

fn map_span(
    construct: &mut Construct,
    map: &Map,
    span: &Span,
    builder: &mut Builder,
    scope: &Scope<'_>,
) {
    let (flags, mut bytes) = (map.flags(), span.bytes.clone());
    if construct.op.is(UPDATE) {
        // Spans may overlap, so each with gaps gets a directive of its own.
        builder.when(&span.has_gaps, |builder| {
            update_alone(&construct.op, &flags, span, builder, scope)
        });
        let zero = builder.index(0);
        bytes = builder.select(&span.has_gaps, &zero, &bytes);
    } else if flags.has("from") && !(construct.op.is(TARGET) && flags.has("to")) {
        keep_host_gaps(construct, span, builder, scope);
    }
    let bounds = [Map::range(builder, &span.offset, &bytes)];
    for other in construct.entries.iter_mut().map(|it| &mut it.map) {
        if other.value() == map.value() || other.is_attachment() && other.address() == map.address()
        {
            other.set_type(scope, &"i8".into());
            other.set_bounds(&bounds);
        }
    }
    if !map.is_indirect() && scope.optional(map.address()).is_some() {
        let base = builder.convert(&span.base, &map.address().ty);
        construct.change(map.value(), |map| map.set_address(&base));
    }
}

fn keep_host_gaps(
    construct: &mut Construct,
    span: &Span,
    builder: &mut Builder,
    scope: &Scope<'_>,
) {
    let is_deferred = construct.op.has("nowait");
    let wait = |builder: &mut Builder| {
        if is_deferred {
            builder.push(Op::construct("omp.taskwait", scope.is_after_22()));
        }
    };
    let slot = builder.local(&"!fir.heap<!fir.array<?xi8>>".into());
    let save = |builder: &mut Builder| {
        builder.when(&span.has_gaps, |builder| {
            wait(builder);
            let saved = span.save(builder);
            builder.store(&saved, &slot);
        })
    };
    match construct.op.is("omp.target_data") {
        true => construct.op.before_region_ends(save),
        false => save(builder),
    }
    construct.after.when(&span.has_gaps, |builder| {
        wait(builder);
        let saved = builder.load(&slot);
        span.restore_gaps(&saved, builder);
    });
}

fn update_alone(
    original: &Op,
    flags: &Flags,
    span: &Span,
    builder: &mut Builder,
    scope: &Scope<'_>,
) {
    let start = builder.convert(&span.start, "!fir.ref<!fir.array<?xi8>>");
    let update = |direction: &str, builder: &mut Builder| {
        let mut map = Map::new(
            scope,
            &start,
            &"i8".into(),
            &Flags::of(direction),
            "an array with gaps",
        );
        let first = builder.index(0);
        map.set_bounds(&[Map::range(builder, &first, &span.bytes)]);
        let mut op = original.clone();
        op.properties.remove("nowait");
        op.set_clause(Clause::Map, &map.0.results);
        builder.push(map.0);
        builder.push(op);
    };
    let saved = span.save(builder);
    update("from", builder);
    if flags.has("from") {
        return span.restore_gaps(&saved, builder);
    }
    // The device gets its own gaps back, around the host's elements.
    span.copy_elements([&span.start, &saved], span.dimensions.len(), builder);
    update("to", builder);
    span.restore(&saved, builder);
}
