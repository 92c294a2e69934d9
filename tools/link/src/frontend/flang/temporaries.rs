//! Keeps the temporaries of array statements off the heap if they are small.
//!
//! ```text
//! %t = call @malloc(%bytes)   =>   %t = call @__devicertl_allocate_temporary(%room, 256, %bytes)
//! call @free(%t)              =>   call @__devicertl_free_temporary(%t, 256, %bytes)
//! ```
//!
//! Legal since only a temporary has `free` take the very result of `malloc`, in the same function. An
//! allocatable's address goes through its descriptor.

use anyhow::Result;
use devicertl::protocol::ALIGNMENT;
use devicertl_llvm::{Builder, Function, Value};

use crate::ir::code::Code;
use crate::ir::names::entry;

/// The driver sets a kernel's stack aside for every thread that could be resident.
const MOST_TEMPORARY_BYTES: i64 = 1024;
const ROOM_FOR_UNKNOWN_SIZE: u64 = 256;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let allocations = function.calls().filter(|it| it.target_name() == "malloc");
    for allocation in Vec::from_iter(allocations) {
        let users = allocation.users().into_iter().filter_map(Value::as_call);
        let releases = Vec::from_iter(users.filter(|call| call.target_name() == "free"));
        if releases.is_empty() {
            continue;
        }
        let bytes = allocation.operand(0);
        let room_bytes = match bytes.as_integer() {
            Some(exact @ 0..=MOST_TEMPORARY_BYTES) => exact as u64,
            Some(_) => 0,
            None => ROOM_FOR_UNKNOWN_SIZE,
        };
        let room = function.add_local(code.context().integer(8).array(room_bytes));
        room.set_alignment(ALIGNMENT as u32);
        let builder = Builder::before(*allocation);
        let room_bytes = bytes.ty().constant(room_bytes);
        let arguments = [builder.generic(room.value()), room_bytes, bytes];
        let array = code.call(&builder, entry::ALLOCATE_TEMPORARY, &arguments);
        for release in releases {
            let arguments = [array.value(), room_bytes, bytes];
            code.call(
                &Builder::before(*release),
                entry::FREE_TEMPORARY,
                &arguments,
            );
            release.erase();
        }
        allocation.replace_with(array.value());
    }
    Ok(())
}
