//! Moves every local whose address is taken off the stack, if no analysis has chosen among them.
//!
//! ```text
//! %x = alloca i32; call @f(%x)   =>   %x = call @__kmpc_alloc_shared(4); call @f(%x); …
//! ```
//!
//! Legal for any local. One stays only if every use of its address is an access in its own function.

use anyhow::Result;
use devicertl::protocol::MAX_INFERRED_ALIGNMENT;
use devicertl_llvm::{Opcode, Value, closure};

use crate::ir::callees::Behaviour;
use crate::ir::calls::Fork;
use crate::ir::local::{Local, Storage};
use crate::ir::marks::Tag;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    if workspace.has_shared_locals {
        return Ok(());
    }
    // Once the runtime is inlined, the bounds of a loop are no longer passed by address.
    workspace.simplify()?;
    let functions = workspace.raw_functions().into_iter();
    let mut locals = Vec::from_iter(functions.flat_map(|it| Local::all_in(workspace, it)));
    locals.retain(|local| is_address_taken(local.value));
    for local in &mut locals {
        if (local.value.as_instruction()).is_some_and(|it| Tag::UnknownAlignment.is_on(it)) {
            local.alignment = MAX_INFERRED_ALIGNMENT as u32;
        }
    }
    Local::allocate_all(workspace, &locals, Storage::SharingStack)
}

fn is_address_taken(local: Value<'_>) -> bool {
    let is_derived = |user: &Value| {
        matches!(
            user.operation(),
            Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast)
        )
    };
    let addresses = closure([local], |it| {
        Vec::from_iter(it.users().into_iter().filter(is_derived))
    });
    addresses.iter().any(|&address| {
        let mut users = address.users().into_iter();
        users.any(|user| !is_derived(&user) && !is_access(user, address))
    })
}

fn is_access<'m>(user: Value<'m>, address: Value<'m>) -> bool {
    match (user.as_instruction(), user.as_call()) {
        // The runtime copies a region's captures out of their array.
        (_, Some(call)) => {
            matches!(
                Behaviour::of(call),
                Behaviour::Copy | Behaviour::Fill | Behaviour::Hint
            ) || Fork::of(user).is_some()
        }
        (Some(access), _) if access.is_atomic() => false,
        (Some(access), _) if access.opcode() == Opcode::LLVMStore => access.operand(0) != address,
        _ => user.operation() == Some(Opcode::LLVMLoad),
    }
}
