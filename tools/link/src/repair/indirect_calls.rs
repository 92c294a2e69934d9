//! Translates the host's addresses of `indirect` functions before a call through a pointer.
//!
//! ```text
//! call %f(…)   =>   %g = call @__llvm_omp_indirect_call_lookup(%f); call %g(…)
//! ```
//!
//! clang lists those functions for the host, which makes a table of them, but never looks in it. Legal
//! since the lookup gives any other address back. A program without such a function is left alone.

use anyhow::Result;
use devicertl_llvm::{Builder, Callee, Function, Variable};
use devicertl_toolkit::Kernel;

use crate::ir::code::Program;
use crate::ir::names::clang;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let code = &program.code;
    // Each such function has a variable with its address, named like a kernel.
    let is_entry = |variable: &Variable| {
        let target = variable
            .initial_value()
            .and_then(|value| value.without_casts().as_function());
        target.is_some() && variable.name().starts_with(Kernel::PREFIX)
    };
    if !code.variables().iter().any(is_entry) {
        return Ok(());
    }
    let calls = code.definitions().into_iter().flat_map(Function::calls);
    for call in calls
        .filter(|call| matches!(call.callee(), Callee::Pointer))
        .collect::<Vec<_>>()
    {
        let callee = code.call(
            &Builder::before(*call),
            clang::INDIRECT_LOOKUP,
            &[call.called_value()],
        );
        call.set_callee(callee.value());
    }
    Ok(())
}
