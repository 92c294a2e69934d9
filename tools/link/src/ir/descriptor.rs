//! The descriptors through which flang's code reaches its arrays.

use devicertl_llvm::{Builder, Instruction, Module, Opcode, Type, Value};

// The fields of a descriptor.
const ELEMENT_BYTES: usize = 1;
const RANK: usize = 3;
const DIMENSIONS: usize = 7;
const HEADER_BYTES: u64 = 24;
/// A dimension is a lower bound, an extent and a stride.
const DIMENSION_BYTES: u64 = 24;

/// Whether the address `data` is stored at the start of the local `descriptor`.
pub fn is_stored_in<'m>(data: Value<'m>, descriptor: Instruction<'m>) -> bool {
    let base = |address: Value<'m>| {
        let whole = address.source(Opcode::LLVMGetElementPtr);
        whole.unwrap_or(address).without_casts()
    };
    descriptor.function().instructions().any(|store| {
        store.source(Opcode::LLVMStore).map(Value::without_casts) == Some(data)
            && base(store.operand(1)) == descriptor.value()
    })
}

/// Describes `data`, which is a scalar or has an array type for each dimension. Each comes with its type.
pub fn fill<'m>(
    program: &'m Module<'_>,
    builder: &Builder<'m>,
    (descriptor, ty): (Value<'m>, Type<'m>),
    (data, data_type): (Value<'m>, Type<'m>),
) {
    let (context, layout) = (program.context(), program.layout());
    let set = |offset, bits, value| {
        let value = context.integer(bits).constant(value);
        builder.store(value, builder.offset(descriptor, offset));
    };
    builder.store(ty.zero(), descriptor);
    builder.store(data, descriptor);
    let dimensions = ty.fields().and_then(|all| all.get(DIMENSIONS).copied());
    let rank = dimensions.map_or(0, |all| layout.size(all) / DIMENSION_BYTES);
    let mut part = data_type;
    // The outermost array is the last dimension.
    for dimension in (0..rank).rev() {
        let element = part.element().unwrap_or(part);
        let (start, stride) = (layout.offset(ty, DIMENSIONS), layout.size(element));
        let bounds = [1, layout.size(part) / stride.max(1), stride];
        for (word, value) in (0..).zip(bounds) {
            set(start + dimension * DIMENSION_BYTES + 8 * word, 64, value);
        }
        part = element;
    }
    set(layout.offset(ty, ELEMENT_BYTES), 64, layout.size(part));
    set(layout.offset(ty, RANK), 8, rank);
}

/// The rank of a descriptor of that many `bytes`, unless a derived type follows its dimensions.
pub fn intrinsic_rank(bytes: u64) -> Option<u64> {
    let dimensions = bytes.checked_sub(HEADER_BYTES)?;
    (dimensions % DIMENSION_BYTES == 0).then_some(dimensions / DIMENSION_BYTES)
}
