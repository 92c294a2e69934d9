//! Gives a target region the value of a pointer to a variable-length array.
//!
//! ```text
//! define @kernel(ptr %p) {                       ; %p has no use
//!   %p1 = call align 8 @__kmpc_alloc_shared(8)   =>   … and then   store %p, %p1
//! ```
//!
//! clang makes a new shared local for such a captured pointer, and never stores the region's argument
//! in it. Legal since the local has the parameter's name, and an alignment that no other shared local
//! has. Must come before those go back to the stack.

use anyhow::Result;
use devicertl_llvm::{Builder, Call, Function, Opcode, Value};
use devicertl_toolkit::Kernel;

use crate::ir::code::Code;
use crate::ir::names::{clang, is_named};

/// Other shared locals are aligned to 16 bytes. These have a pointer's size and alignment.
const POINTER_BYTES: u64 = 8;

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    if !function.name().starts_with(Kernel::PREFIX) {
        return Ok(());
    }
    let mut unused = function.parameters();
    unused.retain(|&parameter| is_unused_pointer(parameter));
    for local in Vec::from_iter(function.calls().filter(|&call| is_lost(call))) {
        // Both come in the order of capture.
        if let Some(at) = unused
            .iter()
            .position(|it| is_named(&local.name(), &it.name()))
        {
            Builder::after(*local).store(unused[at], local.value());
            unused.drain(..=at);
        }
    }
    Ok(())
}

fn is_lost(call: Call<'_>) -> bool {
    call.target_name() == clang::ALLOCATE_SHARED
        && call.operand(0).as_integer() == Some(POINTER_BYTES as i64)
        && call.result_alignment() == Some(POINTER_BYTES)
}

/// The front end stores each parameter in a local, which nothing else then uses.
fn is_unused_pointer(parameter: Value<'_>) -> bool {
    let is_only_use_of_local = |user: &Value| {
        user.source(Opcode::LLVMStore).is_some() && user.operand(1).users().len() == 1
    };
    parameter.ty().address_space().is_some() && parameter.users().iter().all(is_only_use_of_local)
}
