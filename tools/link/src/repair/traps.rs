//! Says where and why a kernel traps. clang turns `throw` into a trap, which names no cause.
//!
//! ```text
//! call @llvm.trap()   =>   call @__devicertl_abort("`f` (file:line) has reached a `throw` …"); call @llvm.trap()
//! ```
//!
//! Legal since the runtime traps after it has printed the message.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Function};

use crate::ir::code::Code;
use crate::ir::naming::locate;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    for trap in Vec::from_iter(function.calls().filter(|it| it.is_intrinsic("llvm.trap"))) {
        let text = code.context().c_string(&format!(
            "{} has reached a `throw`, which no GPU can catch, or another trap",
            locate(*trap)
        ));
        let message = code.define_constant("trap_message", text, AddressSpace::Global);
        let builder = Builder::before(*trap);
        let message = builder.generic(message.value());
        code.call(&builder, "__devicertl_abort", &[message]);
    }
    Ok(())
}
