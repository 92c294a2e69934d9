//! Makes generic the addresses of locals that flang stores or hands to the runtime.
//!
//! ```text
//! %captures = alloca { ptr addrspace(5) }             %captures = alloca { ptr }
//! store ptr addrspace(5) %local, …              =>    store ptr (addrspacecast %local), …
//! call @__atomic_load(…, ptr addrspace(5) %copy)      call @__atomic_load(…, ptr (addrspacecast %copy))
//! ```
//!
//! On AMD GPUs an address on the stack has 32 bits and means nothing to another thread. flang leaves
//! some so, where the runtime expects 64 bits and where a region's captures go to the whole team.
//!
//! Legal since Fortran has no such type: only flang's own structs of captures hold one, and their
//! writers and readers all get the same wider layout.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Instruction, Opcode, Type};

use super::{generic_arguments, is_private};
use crate::ir::code::{Code, Program};
use crate::ir::marks::Origin;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for function in program
        .functions()
        .into_iter()
        .filter(|it| !it.is_defined())
    {
        call_with_generic_addresses(program, function);
    }
    for function in program
        .definitions()
        .into_iter()
        .filter(|&it| Origin::Flang.wrote(it))
    {
        for instruction in Vec::from_iter(function.instructions()) {
            widen(program, instruction);
        }
        let is_private_load =
            |it: &Instruction| it.opcode() == Opcode::LLVMLoad && is_private(it.ty());
        for load in Vec::from_iter(function.instructions().filter(is_private_load)) {
            let wide = Builder::before(load).load(program.context().pointer(), load.operand(0));
            load.redirect_pointer(wide.value())?;
            load.erase();
        }
    }
    Ok(())
}

/// Repairs the calls of `declared`, if flang has declared a function of the runtime wrongly.
fn call_with_generic_addresses<'m>(code: &'m Code<'_, '_>, declared: Function<'m>) {
    let name = declared.name();
    let mut calls = declared.call_sites();
    calls.retain(|call| {
        Origin::Flang.wrote(call.function())
            && call.arguments().iter().any(|it| is_private(it.ty()))
    });
    if calls.is_empty() || !code.runtime.defines(&name) {
        return;
    }
    declared.set_name("");
    let callee = code.entry(&name);
    for call in calls {
        let builder = Builder::before(*call);
        let arguments = generic_arguments(call, &builder);
        call.replace_with(builder.call(callee, &arguments).value());
    }
    declared.replace_uses(callee.value());
    declared.delete();
}

/// `ty` with generic addresses, if it is or directly holds a private one.
fn widened<'m>(code: &'m Code<'_, '_>, ty: Type<'m>) -> Option<Type<'m>> {
    let generic = code.context().pointer();
    if is_private(ty) {
        return Some(generic);
    }
    let fields = ty
        .fields()
        .filter(|fields| fields.iter().any(|&it| is_private(it)))?;
    let zero = |field: Type<'m>| if is_private(field) { generic } else { field }.zero();
    Some(
        code.context()
            .constant_struct(&Vec::from_iter(fields.into_iter().map(zero)))
            .ty(),
    )
}

fn widen<'m>(code: &'m Code<'_, '_>, instruction: Instruction<'m>) -> Option<()> {
    let builder = || Builder::before(instruction);
    match instruction.opcode() {
        Opcode::LLVMAlloca => {
            let wide = widened(code, instruction.allocated_type())?;
            instruction.replace_with(instruction.function().add_local(wide).value());
        }
        Opcode::LLVMGetElementPtr => {
            let wide = widened(code, instruction.indexed_type())?;
            let field = instruction.operands().nth(2)?.as_integer()?;
            let offset = code.layout().offset(wide, field as usize);
            instruction.replace_with(builder().offset(instruction.operand(0), offset));
        }
        Opcode::LLVMStore if is_private(instruction.operand(0).ty()) => {
            instruction.set_operand(0, builder().generic(instruction.operand(0)));
        }
        _ => {}
    }
    Some(())
}
