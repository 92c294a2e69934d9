//! Repairs of what clang gets wrong. Each has a file, and leaves code that lacks its defect alone.

mod allocated_locals;
mod atomic_captures;
mod conditional_lastprivate;
mod copyin;
mod dynamic_cast;
mod failed_new;
mod host_flags;
mod indirect_calls;
mod int128;
mod lambda_numbers;
mod lost_captures;
mod math;
mod object_arguments;
mod printf_result;
mod realloc;
mod refusals;
mod shared_locals;
mod short_scans;
mod simd_privates;
mod static_guards;
mod teams_loop;
mod unsigned_steps;
mod wakeups;

use anyhow::Result;
use devicertl_llvm::{Attribute, Function, Module};
use devicertl_toolkit::{Compiler, Vendor};

pub use refusals::check as refuse_impossible;
pub use shared_locals::UNKNOWN_ALIGNMENT;

use crate::flang::is_fortran;
use crate::inputs::Foreign;
use crate::options::Options;
use crate::runtime::Runtime;

/// Whether `function` is as the front end wrote it. Plain clang's LTO objects are optimized already.
pub fn is_raw(function: Function<'_>) -> bool {
    function.text(Compiler::RAW_ATTRIBUTE).is_some()
}

/// The functions that are as the front end wrote them.
pub fn raw_functions<'m>(program: &'m Module<'_>) -> Vec<Function<'m>> {
    let mut functions = program.definitions();
    functions.retain(|&function| is_raw(function));
    functions
}

/// The repairs of the whole program, before any optimization.
pub fn run(
    program: &mut Module<'_>,
    runtime: &Runtime<'_>,
    foreign: &Foreign,
    options: &Options,
) -> Result<()> {
    lambda_numbers::check(program)?;
    // These flags turn on OpenMPOpt, which miscompiles valid programs and can take minutes.
    program.disable_flag("openmp");
    program.disable_flag("openmp-device");
    for function in program.functions() {
        // clang leaves the mark off some entry points that have barriers.
        if !function.is_defined() && function.name().starts_with("__kmpc_") {
            function.add(Attribute::Flag("convergent"));
        }
    }
    let functions = raw_functions(program).into_iter();
    for function in functions.filter(|&function| !is_fortran(function)) {
        atomic_captures::repair(program, runtime, function)?;
        host_flags::repair(function);
        lost_captures::repair(function)?;
        simd_privates::repair(program, function);
        shared_locals::repair(program, runtime, function)?;
        short_scans::repair(function);
        teams_loop::repair(function);
        unsigned_steps::repair(function);
    }
    allocated_locals::repair(program);
    conditional_lastprivate::repair(program, runtime);
    copyin::repair(program, runtime);
    dynamic_cast::repair(program);
    failed_new::repair(program, runtime);
    indirect_calls::repair(program, runtime);
    int128::lower_atomics(program, runtime);
    static_guards::repair(program, runtime);
    realloc::repair(program, foreign)?;
    math::redirect_functions(program, options, |name| {
        runtime.defines(name) || foreign.offered.contains(name)
    })?;
    if options.vendor() == Vendor::Nvidia {
        object_arguments::repair(program);
        printf_result::repair(program, runtime);
        wakeups::repair(program, runtime);
        // The back end emits a relaxed instruction for an atomic update of any ordering.
        program
            .definitions()
            .into_iter()
            .for_each(Function::fence_ordered_updates);
    }
    Ok(())
}

/// Replaces what the optimizer has left in a unit and the back end lacks. True if there was any,
/// and the unit may then need more of the runtime.
pub fn after_optimizer(
    unit: &mut Module<'_>,
    runtime: &Runtime<'_>,
    options: &Options,
) -> Result<bool> {
    let has_conversions =
        options.vendor() == Vendor::Nvidia && int128::lower_conversions(unit, runtime);
    Ok(math::lower(unit, options)? | has_conversions)
}
