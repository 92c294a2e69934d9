//! Has pointers that a kernel loads from mapped data, such as a functor's, use global accesses.
//!
//! ```text
//! %p = load ptr, %functor        %p = load ptr, %functor
//! load double, %p           =>   load double, (addrspacecast %p to global, and back)
//! ```
//!
//! Such a pointer could lead to other memory only if device code had stored one there. So this is legal
//! if the unit has all code that the kernel can run, no address of a local or of a shared variable
//! leaves its own accesses, and the program has no constant memory.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Instruction, Module, Opcode, Value, closure};

use crate::analysis::calls::is_closed;
use crate::analysis::points_to::PointsTo;
use crate::ir::callees::Behaviour;
use crate::ir::names::REDUCTION_SLOTS;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let info = workspace.unit.kernel.as_ref();
    let is_alone = info.is_some_and(|it| !it.may_meet_constant_memory) && is_closed(workspace);
    let Some(kernel) = workspace.sole_kernel().filter(|_| is_alone) else {
        return Ok(());
    };
    let is_pointer = |each: &Instruction| {
        each.opcode() == Opcode::LLVMLoad
            && each.ty() == workspace.context().pointer()
            && is_from_arguments(each.value())
    };
    let loads = Vec::from_iter(kernel.instructions().filter(is_pointer));
    if !loads.is_empty() && !may_store_other_addresses(workspace) {
        loads
            .into_iter()
            .for_each(|load| assume_global(workspace, load));
    }
    Ok(())
}

fn may_store_other_addresses(module: &Module<'_>) -> bool {
    let mut shared = module.variables();
    shared.retain(|it| it.is_in(AddressSpace::Shared) && it.name() != REDUCTION_SLOTS);
    let addresses = closure(shared.iter().map(|it| it.value()), |address| {
        Vec::from_iter(address.users().into_iter().filter(|&user| is_derived(user)))
    });
    let leaves = |&address: &Value| {
        let mut users = address.users().into_iter();
        users.any(|user| !is_derived(user) && !is_access(user, address))
    };
    // The set always has the memory that is no local.
    addresses.iter().any(leaves) || PointsTo::of_unit(module).escaped().len() > 1
}

/// Whether `value` is an address in whatever its operands point to.
fn is_derived(value: Value<'_>) -> bool {
    use Opcode::{LLVMAddrSpaceCast, LLVMGetElementPtr, LLVMPHI, LLVMSelect};
    matches!(
        value.operation(),
        Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect)
    )
}

/// Whether `user` only reads, writes or compares `address`.
fn is_access<'m>(user: Value<'m>, address: Value<'m>) -> bool {
    match user.operation() {
        Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => true,
        Some(Opcode::LLVMStore) => user.operand(0) != address,
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
            user.operands().skip(1).all(|operand| operand != address)
        }
        _ => (user.as_call())
            .is_some_and(|call| matches!(Behaviour::of(call), Behaviour::Copy | Behaviour::Fill)),
    }
}

fn assume_global<'m>(module: &'m Module<'_>, load: Instruction<'m>) {
    let (users, builder) = (load.users(), Builder::after(load));
    let global = module.context().pointer_to(AddressSpace::Global);
    let generic = builder.generic(builder.cast(Opcode::LLVMAddrSpaceCast, load.value(), global));
    // Other uses keep the pointer as it is, which matters if it is null.
    for user in users.into_iter().filter_map(Value::as_instruction) {
        if matches!(user.opcode(), Opcode::LLVMGetElementPtr | Opcode::LLVMLoad) {
            user.replace_operand(load.value(), generic);
        }
    }
}

/// Whether `pointer` is reached from one of the kernel's arguments.
fn is_from_arguments(pointer: Value<'_>) -> bool {
    let mut steps = [
        Opcode::LLVMLoad,
        Opcode::LLVMGetElementPtr,
        Opcode::LLVMAddrSpaceCast,
    ]
    .into_iter();
    steps
        .find_map(|opcode| pointer.source(opcode))
        .map_or(pointer.is_parameter(), is_from_arguments)
}
