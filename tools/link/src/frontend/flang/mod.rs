//! Brings flang's IR into the form that clang's has, so that the rest of the step serves both.

pub mod atomics;
pub mod automatic;
pub mod loops;
pub mod ranks;
pub mod regions;
pub mod routines;
pub mod temporaries;

use anyhow::{Result, ensure};
use devicertl_fortran::STAGE_MARK;
use devicertl_llvm::{Attribute, Builder, Function, Instruction, Module, Opcode, Visibility};
use devicertl_toolkit::Compiler;

use crate::ir::kernel;
use crate::ir::marks::{Mark, Origin};

/// Prepares one object, if flang compiled it for the step.
pub fn adopt(object: &Module<'_>) -> Result<()> {
    let marks = object.command_lines();
    ensure!(
        !marks.contains(&Compiler::RAW_ATTRIBUTE.into()),
        "it is from the `fc` of an earlier devicertl, which lost some clauses. Compile it again."
    );
    if !marks.contains(&STAGE_MARK.into()) {
        return Ok(());
    }
    object.keep_only_lines()?;
    // What the host looks for.
    let mut visible = object.host_variables();
    for function in object.definitions() {
        Origin::Flang.put_on(function);
        gather_locals(function);
        // flang leaves some calls of the runtime without one, and LLVM would inline them wrongly.
        function.calls().for_each(|call| call.ensure_line());
        if function.is_kernel() {
            visible.extend(kernel::symbols_of(&function.name()));
        }
    }
    // flang does not say which functions may have a barrier.
    for function in object.functions() {
        if !function.is_intrinsic() {
            function.add(Attribute::Flag("convergent"));
        }
    }
    // It also defines every variable of a module, whether the device has a use for it or not.
    for variable in object.variables() {
        if variable.name().starts_with("llvm.compiler.used") {
            variable.delete();
        } else if variable.is_defined()
            && !variable.is_local()
            && !visible.contains(&variable.name())
        {
            variable.set_visibility(Visibility::Hidden);
        }
    }
    Ok(())
}

/// Moves the locals of constant size to the function's start, where LLVM looks for them.
fn gather_locals(function: Function<'_>) {
    let is_local = |it: &Instruction| it.opcode() == Opcode::LLVMAlloca;
    let later = function.instructions().skip_while(is_local);
    let locals = Vec::from_iter(later.filter(|it| is_local(it) && it.operand(0).is_constant()));
    let builder = Builder::at_start(function);
    locals.into_iter().for_each(|local| builder.take(local));
}
