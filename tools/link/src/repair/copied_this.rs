//! Leaves alone the copy of `*this` in a closure that a target region gets.
//!
//! ```text
//! %0 = getelementptr %class.anon, %closure, 0, k   ; a field of class type
//! store ptr %this, %0                              =>   nothing
//! ```
//!
//! clang sets a closure's `this` to the kernel's, also where the lambda has captured `[*this]`. Legal since no
//! statement stores a pointer over a whole object of a class, and clang names each member that one selects.

use anyhow::Result;
use devicertl_llvm::{Function, Instruction, Opcode};

use crate::analysis::addresses::is_copy_of_this;
use crate::analysis::scalars::ScalarCopy;
use crate::ir::code::Code;

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let Some(this) = ScalarCopy::of(function, "this") else {
        return Ok(());
    };
    let is_needless = |it: &Instruction<'m>| {
        let value = it.source(Opcode::LLVMStore);
        value.and_then(|it| it.source(Opcode::LLVMLoad)) == Some(this.first_store.operand(1))
            && is_copy_of_this(it.operand(1))
    };
    let stores = Vec::from_iter(function.instructions().filter(is_needless));
    stores.into_iter().for_each(Instruction::erase);
    Ok(())
}
