//! Joins a function's locals into one, if it has hundreds that all live for the whole call.
//!
//! ```text
//! %a = alloca i32; %b = alloca i32   =>   %frame = alloca [8 x i8]
//! call @put(%b)                           call @put(getelementptr %frame, 4)
//! ```
//!
//! NVIDIA's back end computes each local's address at the function's start, and `ptxas` then needs minutes
//! to allocate thousands of registers. Legal since each keeps its own bytes, size and alignment.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Instruction, Module, Opcode};

use crate::ir::local::{Frame, Local};
use crate::ir::workspace::Workspace;

/// Fewer addresses fit in registers, and help LLVM's back end to tell accesses apart.
const MOST_SEPARATE_LOCALS: usize = 100;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    for function in workspace.tunable_functions() {
        let locals = Vec::from_iter(function.entry().instructions().filter(can_join));
        if locals.len() > MOST_SEPARATE_LOCALS {
            join(workspace, function, &locals);
        }
    }
    Ok(())
}

/// One with markers of its lifetime can share its bytes with others.
fn can_join(local: &Instruction<'_>) -> bool {
    let is_plain =
        |user: Instruction| !user.is_lifetime_marker() && user.opcode() != Opcode::LLVMPHI;
    local.opcode() == Opcode::LLVMAlloca
        && local.operand(0).as_integer() == Some(1)
        && (local.users().into_iter()).all(|user| user.as_instruction().is_some_and(is_plain))
}

fn join<'m>(module: &'m Module<'_>, function: Function<'m>, locals: &[Instruction<'m>]) {
    let as_local = |it: &Instruction<'m>| Local {
        value: it.value(),
        function,
        bytes: Some(module.layout().size(it.allocated_type())),
        alignment: it.alignment(),
    };
    let layout = Frame::of(&Vec::from_iter(locals.iter().map(as_local)));
    let frame = function.add_local(module.context().integer(8).array(layout.bytes));
    frame.set_alignment(layout.alignment);
    for (local, offset) in locals.iter().zip(layout.offsets) {
        for user in local
            .users()
            .into_iter()
            .filter_map(|it| it.as_instruction())
        {
            let address = Builder::before(user).offset(frame.value(), offset);
            user.replace_operand(local.value(), address);
        }
        local.erase();
    }
}
