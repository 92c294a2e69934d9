//! What an address is made of.

use devicertl_llvm::{AddressSpace, Function, Layout, Opcode, Type, Value, closure};

/// The pointer from which `address` is computed by offsets and casts.
pub fn root(address: Value<'_>) -> Value<'_> {
    let address = address.without_casts();
    address
        .source(Opcode::LLVMGetElementPtr)
        .map_or(address, root)
}

/// The pointer that `address` is a constant distance from, and that distance.
pub fn without_constant_offset<'m>(address: Value<'m>, layout: Layout<'_>) -> (Value<'m>, i64) {
    let address = address.without_casts();
    let step = address
        .as_instruction()
        .filter(|it| it.opcode() == Opcode::LLVMGetElementPtr);
    match step.and_then(|it| it.constant_offset(layout)) {
        Some(offset) => {
            let (base, more) = without_constant_offset(address.operand(0), layout);
            (base, offset.wrapping_add(more))
        }
        None => (address, 0),
    }
}

/// Whether `address` could be that of a closure's copy of `*this`: a field of class type that has no name.
pub fn is_copy_of_this(address: Value<'_>) -> bool {
    let field = address.as_instruction().and_then(|it| it.selected_field());
    // A union's members have its address, so a pointer may be stored there.
    let is_class = |ty: Type| ty.fields().is_some() && !ty.to_string().starts_with("%union.");
    address.name().is_empty() && field.is_some_and(is_class)
}

/// Whether `address` is in global memory whichever way `kernel` has come to it.
pub fn is_global<'m>(address: Value<'m>, kernel: Function<'m>) -> bool {
    let is_in_global = |it: Value| it.ty().address_space() == Some(AddressSpace::Global as u32);
    let sources = |value: Value<'m>| match value.operation() {
        _ if is_in_global(value) => Vec::new(),
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => vec![value.operand(0)],
        Some(Opcode::LLVMSelect) => value.operands().skip(1).collect(),
        Some(Opcode::LLVMPHI) => value.operands().collect(),
        _ => Vec::new(),
    };
    let is_argument = |value| {
        let position = kernel.parameters().iter().position(|&it| it == value);
        position.is_some_and(|it| kernel.by_value(it).is_none())
    };
    let mut all = closure([address], sources).into_iter();
    all.all(|it| !sources(it).is_empty() || is_in_global(it) || is_argument(it))
}
