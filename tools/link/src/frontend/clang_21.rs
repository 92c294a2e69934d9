//! Gives the calls of clang 21 and its predecessors the names and arguments of clang 22.
//!
//! ```text
//! call @__kmpc_parallel_51(…)               =>   call @__kmpc_parallel_60(…, i32 0)
//! call @__llvm_omp_vprintf(%f, %args, %n)   =>   call @vprintf(%f, %args)
//! ```
//!
//! Legal since the new argument says that `num_threads` is not strict, and the lost one is only a size.
//! `lastprivate(conditional:)` is refused: those releases leave nothing of it but a barrier, between
//! the test of whether a thread had the last iteration and the branch on that.

use anyhow::{Result, ensure};
use devicertl_llvm::Builder;
use devicertl_toolkit::Release;

use crate::ir::code::Program;
use crate::ir::marks::is_raw;
use crate::ir::names::clang;
use crate::ir::naming::locate;

pub const PARALLEL: &str = "__kmpc_parallel_51";

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for call in program.calls_of(PARALLEL) {
        let arguments = [call.arguments(), vec![program.number(0u32)]].concat();
        program.call(&Builder::before(*call), clang::PARALLEL, &arguments);
        call.erase();
    }
    for call in program.calls_of("__llvm_omp_vprintf") {
        let ty = call.ty().function(&[program.context().pointer(); 2]);
        let vprintf = program.declare_function("vprintf", ty);
        let successor = Builder::before(*call).call(vprintf, &call.arguments()[..2]);
        call.replace_with(successor.value());
    }
    for barrier in program.calls_of(clang::BARRIER) {
        let is_before_test = barrier.next().is_some_and(|it| it.condition().is_some());
        ensure!(
            program.options.release >= Release::CLANG_22
                || !(is_raw(barrier.function()) && is_before_test),
            "{} has `lastprivate(conditional:)`, which device code has only from clang 22 on. \
             Find the last iteration that assigns with a `max` reduction.",
            locate(*barrier)
        );
    }
    Ok(())
}
