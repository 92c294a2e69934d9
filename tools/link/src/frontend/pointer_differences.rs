//! Tells the difference of two pointers from that of two integers that were pointers.
//!
//! ```text
//! %sub.ptr.sub = sub i64 %end, %begin   =>   the same, with !devicertl.pointer_difference
//! ```
//!
//! Legal since C and C++ subtract pointers only within one array, so the result is a number from which
//! no address can be made. Without the tag, a local whose length is stored would count as escaped.

use anyhow::Result;
use devicertl_llvm::{Function, Opcode};

use crate::ir::code::Code;
use crate::ir::marks::Tag;
use crate::ir::names::is_named;

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    for instruction in function.instructions() {
        if instruction.opcode() == Opcode::LLVMSub && is_named(&instruction.name(), "sub.ptr.sub") {
            Tag::PointerDifference.put_on(instruction);
        }
    }
    Ok(())
}
