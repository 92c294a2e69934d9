//! Takes back the promise that nothing else reaches the variables which a construct shares.
//!
//! ```text
//! define @region_debug__(ptr %.global_tid., ptr %.bound_tid., ptr noalias %x)   =>   define @region_debug__(…, ptr %x)
//! ```
//!
//! With full debug information, clang puts a construct's body in a function whose captures are `noalias`.
//! LLVM then keeps such a variable in a register across barriers and fences. Legal since it only drops knowledge.

use anyhow::Result;
use devicertl_llvm::Function;

use crate::ir::calls::Fork;
use crate::ir::code::Code;
use crate::ir::kernel::parts_from;

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let is_outlined =
        |it: Function| (it.parameters().first()).is_some_and(|it| it.name() == ".global_tid.");
    let mut captures = Fork::FIXED_PARAMETERS..function.parameters().len();
    if is_outlined(function) && captures.any(|it| function.parameter_has(it, "noalias")) {
        function.forget_noalias();
    }
    if function.is_kernel() {
        // The body of `target` itself has no such first parameters.
        let mut parts = parts_from(function, function);
        parts.retain(|&it| it != function && !is_outlined(it));
        parts.into_iter().for_each(Function::forget_noalias);
    }
    Ok(())
}
