//! Moves the locals that other threads may reach off the stack, which is private to each thread.
//!
//! ```text
//! %x = alloca i32; store %x, @global   =>   %x = call @__kmpc_alloc_shared(4); …; call @__kmpc_free_shared(%x, 4)
//! ```
//!
//! Moving a local is always legal. Leaving one is legal if the points-to analysis shows that its address
//! stays with its thread. The locals of an SPMD-ized kernel itself belong to the team, and
//! `guard-serial-code` places them. Many in one function share a block. Optimized code has had its locals placed by clang.

use anyhow::Result;
use devicertl::protocol::MAX_INFERRED_ALIGNMENT;
use devicertl_llvm::{Function, Instruction, Module, Opcode, Value};

use crate::analysis::points_to::{Objects, PointsTo};
use crate::ir::local::{Local, Storage};
use crate::ir::marks::{Tag, is_raw};
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let has_team_locals = workspace
        .plan
        .is_some_and(|plan| plan.kind.has_serial_code());
    let kernel = workspace.sole_kernel().filter(|_| has_team_locals);
    let points_to = PointsTo::of_unit(workspace);
    align_observed(workspace, &points_to);
    let of_team = kernel.map_or(Objects::new(), |kernel| points_to.locals_of(kernel));
    let reached = &points_to.with_contents(of_team) | points_to.escaped();
    let mut locals = points_to.locals_among(workspace, &reached);
    locals.retain(|local| is_raw(local.function) && Some(local.function) != kernel);
    Local::allocate_all(workspace, &locals, Storage::SharingStack)?;
    let sizes = Vec::from_iter(locals.iter().filter_map(|local| local.bytes));
    if !sizes.is_empty() {
        workspace.note(format!(
            "locals of {sizes:?} bytes on the data-sharing stack, since other threads may reach them"
        ));
    }
    workspace.has_shared_locals = true;
    Ok(())
}

/// Aligns generously each local whose `alignas` clang has dropped, if the program looks at its address.
fn align_observed<'m>(module: &'m Module<'_>, points_to: &PointsTo<'m>) {
    let is_passed_on = |user: &Value| {
        matches!(
            user.operation(),
            Some(Opcode::LLVMIntToPtr | Opcode::LLVMSub)
        )
    };
    let is_inspected = |number: &Instruction| {
        number.opcode() == Opcode::LLVMPtrToInt && !number.users().iter().all(is_passed_on)
    };
    let own = module.definitions().into_iter().filter(|&it| is_raw(it));
    let numbers = own.flat_map(Function::instructions).filter(is_inspected);
    let observed = Objects::from_iter(numbers.flat_map(|it| points_to.objects(it.operand(0))));
    for local in points_to.locals_among(module, &observed) {
        if (local.value.as_instruction()).is_some_and(|it| Tag::UnknownAlignment.is_on(it)) {
            local.value.set_alignment(MAX_INFERRED_ALIGNMENT as u32);
        }
    }
}
