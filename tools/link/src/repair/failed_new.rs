//! Aborts when `new` finds the heap full. In clang's headers it gives null, which no caller tests for.
//!
//! ```text
//! define @_Znwm(%bytes) { … ret %block }             =>   call @__devicertl_check_new(%block, %bytes); ret %block
//! define @_ZnwmRKSt9nothrow_t(…) { call @_Znwm(…) }   =>   call @malloc(…)
//! ```
//!
//! Legal since the first form must never give null, and the `nothrow` form must. If the program has
//! replaced the first, the second keeps calling it.

use anyhow::Result;
use devicertl_llvm::{Builder, Call, Function, Linkage, Opcode, Predicate};

use crate::ir::code::Code;

/// `operator new` and `operator new[]`.
const OPERATORS: [&str; 2] = ["_Znwm", "_Znam"];
const NOTHROW: [&str; 2] = ["_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t"];

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    if OPERATORS.contains(&&*function.name()) {
        let ends = function.blocks().map(|block| block.terminator());
        for end in ends.filter(|each| each.opcode() == Opcode::LLVMRet) {
            let arguments = [end.operand(0), function.parameters()[0]];
            code.call(&Builder::before(end), "__devicertl_check_new", &arguments);
        }
    }
    if NOTHROW.contains(&&*function.name()) {
        for call in Vec::from_iter(function.calls().filter(calls_headers_operator)) {
            let (builder, bytes) = (Builder::before(*call), call.operand(0));
            // An empty array has an address too.
            let is_empty = builder.compare(Predicate::LLVMIntEQ, bytes, bytes.ty().zero());
            let bytes = builder.select(is_empty, bytes.ty().constant(1), bytes);
            let malloc = code.declare_function("malloc", call.called_type());
            call.replace_with(builder.call(malloc, &[bytes]).value());
        }
    }
    Ok(())
}

fn calls_headers_operator(call: &Call<'_>) -> bool {
    let is_inline = |it: Function<'_>| it.has_linkage(Linkage::LinkOnceAlike);
    OPERATORS.contains(&&*call.target_name()) && call.target().is_some_and(is_inline)
}
