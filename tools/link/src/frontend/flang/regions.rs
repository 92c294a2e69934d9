//! Gives flang's kernels, regions and `copyprivate` the form of clang's.
//!
//! ```text
//! mode 3, with no guards                       =>   mode 1, generic
//! call @__kmpc_parallel_60(…, @body, null, …)  =>   call @__kmpc_parallel_60(…, @body, @body_wrapper, …)
//! call @__kmpc_copyprivate(…)                  =>   call @__devicertl_copy_variable(…)
//! call @__kmpc_barrier(…)                      =>   nothing, in a `teams` reduction or a combined loop
//! ```
//!
//! flang says that all threads can run the serial code of `teams distribute`, and guards none of it, so
//! a main thread must. Only the end of the kernel follows the barriers that go.

use anyhow::Result;
use devicertl::protocol::mode;
use devicertl_llvm::{Call, Function};

use super::loops::COMBINED_LOOP;
use crate::ir::calls::{Fork, Reduce, Scope};
use crate::ir::code::Code;
use crate::ir::kernel::{Environment, Field};
use crate::ir::names::{clang, entry};
use crate::ir::strided_loop::IndexType;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let environment = Environment::of(code, &function.name());
    if let Some(environment) = environment.filter(|it| it.mode() == mode::GENERIC_SPMD) {
        environment.set(Field::Mode, mode::GENERIC.into());
    }
    let ends_kernel = |call: Call| {
        Reduce::of(call).is_some_and(|reduce| reduce.scope == Scope::League)
            || IndexType::of_call(call, COMBINED_LOOP).is_some()
    };
    let needs_no_barrier = function.calls().any(ends_kernel);
    (Fork::all_in(function).into_iter()).for_each(|fork| fork.add_wrapper(code));
    for call in Vec::from_iter(function.calls()) {
        match call.target_name().as_str() {
            "__kmpc_copyprivate" => call.set_callee(code.entry(entry::COPY_VARIABLE).value()),
            clang::BARRIER if needs_no_barrier => call.erase(),
            _ => {}
        }
    }
    Ok(())
}
