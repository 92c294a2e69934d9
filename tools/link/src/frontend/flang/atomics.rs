//! Gives the library the size of a complex number in an `atomic` construct. flang gives that of a pointer.
//!
//! ```text
//! call @__atomic_load(i64 8, %z, %copy, …)   =>   call @__atomic_load(i64 16, %z, %copy, …)
//! ```
//!
//! Legal since the copy is loaded or stored as a struct, whose size is the value's.

use anyhow::Result;
use devicertl_llvm::{Function, Opcode, Value};

use crate::ir::code::Code;

/// The argument that is the address of a local copy of the value.
const COPY: usize = 2;
const WITH_SIZE: [&str; 4] = [
    "__atomic_load",
    "__atomic_store",
    "__atomic_exchange",
    "__atomic_compare_exchange",
];

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let calls = function.calls();
    for call in calls.filter(|call| WITH_SIZE.contains(&call.target_name().as_str())) {
        let moved = |user: Value<'m>| match user.operation()? {
            Opcode::LLVMLoad => Some(user.ty()),
            Opcode::LLVMStore => Some(user.operand(0).ty()),
            _ => None,
        };
        let mut types = call.operand(COPY).users().into_iter().filter_map(moved);
        if let Some(ty) = types.find(|ty| ty.fields().is_some()) {
            let bytes = call.operand(0).ty().constant(code.layout().size(ty));
            call.set_operand(0, bytes);
        }
    }
    Ok(())
}
