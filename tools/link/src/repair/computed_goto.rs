//! Turns a computed `goto` into a switch. No GPU's back end can branch to an address.
//!
//! ```text
//! blockaddress(@f, %next)                    =>   inttoptr (i64 2)
//! indirectbr %target, [%stop, %next]         =>   switch (ptrtoint %target), [1: %stop, 2: %next]
//! ```
//!
//! Legal since a program can only compare the address of a label, subtract another, or jump to it.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Opcode};

use crate::ir::code::Code;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let word = code.context().integer(64);
    let ends = function.blocks().map(|block| block.terminator());
    let jumps = Vec::from_iter(ends.filter(|end| end.opcode() == Opcode::LLVMIndirectBr));
    // clang lists every label whose address is taken, even if nothing jumps to it.
    let targets = Vec::from_iter(jumps.iter().flat_map(|jump| jump.block().successors()));
    let labels = function.blocks().filter(|block| targets.contains(block));
    let cases = Vec::from_iter((1..).map(|number| word.constant(number)).zip(labels));
    for &(number, label) in &cases {
        let address = label.address();
        let builder = Builder::at_start(function);
        address.replace_uses(builder.cast(Opcode::LLVMIntToPtr, number, address.ty()));
    }
    for jump in jumps {
        let (builder, nowhere) = (Builder::before(jump), function.add_block());
        Builder::at_end(nowhere).unreachable();
        let number = builder.cast(Opcode::LLVMPtrToInt, jump.operand(0), word);
        builder.switch(number, &cases, nowhere);
        jump.erase();
    }
    Ok(())
}
