//! Passes by a generic address what AMD's convention passes by an address on the stack.
//!
//! ```text
//! define void @f(ptr addrspace(5) %object)   =>   define void @f(ptr %object)
//! call void %callee(ptr addrspace(5) %copy)  =>   call void %callee(ptr (addrspacecast %copy))
//! ```
//!
//! That is how a C++ object is passed by value, and a large result returned. If a region reaches such an
//! object, it must move to memory that the team shares, which only a generic address can name.
//!
//! Legal if every caller and callee changes alike. So nothing changes if the program has machine code or
//! optimized IR with such a call, or uses a parameter in a way that needs the stack.

use anyhow::Result;
use devicertl_llvm::{Builder, Call, Callee, Function, Opcode, Type, Value};

use super::{generic_arguments, is_private};
use crate::ir::code::Program;
use crate::ir::marks::{Origin, is_raw};

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let mut own = program.definitions();
    own.retain(|&function| !Origin::is_library(function));
    let calls = own.iter().flat_map(|function| function.calls());
    let calls = Vec::from_iter(calls.filter(|&call| changes(call)));
    own.retain(|&function| !private_parameters(function).is_empty());
    let can_change = |&function: &Function| {
        is_raw(function) && private_parameters(function).into_iter().all(can_be_generic)
    };
    let are_calls_raw = calls.iter().all(|call| is_raw(call.function()));
    if !program.foreign.files.is_empty() || !are_calls_raw || !own.iter().all(can_change) {
        return Ok(());
    }

    let pointer = program.context().pointer();
    for call in calls {
        let builder = Builder::before(*call);
        let arguments = generic_arguments(call, &builder);
        call.replace_signature(widened(call.called_type(), pointer), &arguments);
    }
    for function in own {
        let successor = program.move_body(function, widened(function.content_type(), pointer));
        for (old, new) in function
            .parameters()
            .into_iter()
            .zip(successor.parameters())
        {
            if is_private(old.ty()) {
                let stores = old
                    .users()
                    .into_iter()
                    .filter(|&user| is_idle_store(user, old));
                stores
                    .filter_map(Value::as_instruction)
                    .for_each(|store| store.erase());
            }
            old.redirect_pointer(new)?;
        }
        function.delete();
    }
    Ok(())
}

fn widened<'m>(function: Type<'m>, pointer: Type<'m>) -> Type<'m> {
    function.map_parameters(|ty| if is_private(ty) { pointer } else { ty })
}

fn private_parameters(function: Function<'_>) -> Vec<Value<'_>> {
    Vec::from_iter(
        function
            .parameters()
            .into_iter()
            .filter(|it| is_private(it.ty())),
    )
}

/// Whether `call` passes an address on the stack to a function of the program.
fn changes(call: Call<'_>) -> bool {
    let is_own = match call.callee() {
        Callee::Function(callee) => callee.is_defined() && !Origin::is_library(callee),
        Callee::Pointer => true,
        Callee::Assembly { .. } => false,
    };
    is_own && call.arguments().iter().any(|it| is_private(it.ty()))
}

fn can_be_generic(address: Value<'_>) -> bool {
    address
        .users()
        .into_iter()
        .all(|user| match (user.operation(), user.as_call()) {
            (_, Some(call)) => changes(call) || call.target_name().starts_with("llvm.mem"),
            (Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMLoad), _) => true,
            (Some(Opcode::LLVMGetElementPtr), _) => can_be_generic(user),
            (Some(Opcode::LLVMStore), _) => {
                user.operand(0) != address || address.is_parameter() && is_idle_store(user, address)
            }
            _ => false,
        })
}

/// Whether `user` stores `address` in a local that nothing reads. clang keeps such copies for debuggers.
fn is_idle_store<'m>(user: Value<'m>, address: Value<'m>) -> bool {
    let is_unread = |slot: Value<'m>| {
        let casts = slot
            .users()
            .into_iter()
            .filter(|it| it.operation() == Some(Opcode::LLVMAddrSpaceCast));
        let casts = Vec::from_iter(casts);
        let mut users = casts.iter().chain([&slot]).flat_map(|it| it.users());
        slot.operation() == Some(Opcode::LLVMAlloca)
            && users.all(|it| it == user || casts.contains(&it))
    };
    user.source(Opcode::LLVMStore) == Some(address) && is_unread(user.operand(1).without_casts())
}
