//! Gives a region the `restrict` of the pointers that it captures, which clang leaves on the host.
//!
//! ```text
//! define @region(…, ptr %a, ptr %c)   =>   define @region(…, ptr noalias %a, ptr noalias %c)
//! ```
//!
//! The packager has shown that no other argument of the kernel is based on such a pointer. Legal if the
//! region has no further way to one that is: it loads no pointer, and makes none from an integer. LLVM
//! takes a barrier or a fence to leave such memory alone, so the region must also meet no other thread,
//! but in a reduction.

use anyhow::Result;
use devicertl_llvm::{Call, Function, Instruction, Opcode, Type, Value, closure};

use crate::analysis::addresses::root;
use crate::analysis::atomics::only_computes;
use crate::ir::callees::Behaviour;
use crate::ir::calls::RegionCall;
use crate::ir::source_facts::SourceFact;
use crate::ir::workspace::{Kind, Plan, Workspace};

pub fn run(workspace: &mut Workspace<'_, '_>, plan: Plan) -> Result<()> {
    let kernel = workspace.planned_kernel();
    let positions = SourceFact::RestrictArgument.parameters(kernel);
    let restricted = Vec::from_iter(positions.into_iter().map(|it| kernel.parameters()[it.0]));
    if plan.kind == Kind::ThreadTeams {
        mark(kernel, &kernel.parameters(), &restricted);
    }
    for RegionCall(call) in RegionCall::all_in(kernel) {
        if let Some(region) = call.target().filter(|it| it.call_sites().len() == 1) {
            mark(region, &call.arguments(), &restricted);
        }
    }
    Ok(())
}

fn mark<'m>(function: Function<'m>, arguments: &[Value<'m>], restricted: &[Value<'m>]) {
    let pointers = arguments
        .iter()
        .filter(|it| it.ty().address_space().is_some());
    let roots = Vec::from_iter(pointers.map(|&it| root(it)));
    let is_known = |it: &Value| {
        it.is_parameter() || it.is_constant() || it.operation() == Some(Opcode::LLVMAlloca)
    };
    if restricted.is_empty() || !roots.iter().all(is_known) || !keeps_to_its_arguments(function) {
        return;
    }
    for (position, argument) in arguments.iter().map(|it| it.without_casts()).enumerate() {
        if restricted.contains(&argument) && roots.iter().filter(|&&it| it == argument).count() == 1
        {
            function.add_to_parameter(position, "noalias");
        }
    }
}

fn keeps_to_its_arguments(function: Function<'_>) -> bool {
    let followed = |call: Call<'_>| !only_computes(*call);
    let functions = closure([function], |function| {
        let behaviours = function
            .calls()
            .filter(|&it| followed(it))
            .map(Behaviour::of);
        Vec::from_iter(behaviours.filter_map(|it| match it {
            Behaviour::Defined(callee) => Some(callee),
            _ => None,
        }))
    });
    functions
        .into_iter()
        .flat_map(Function::instructions)
        .all(is_harmless)
}

fn is_harmless(instruction: Instruction<'_>) -> bool {
    use Behaviour::{Control, Copy, Defined, Fill, Reduce};
    match (instruction.opcode(), instruction.as_call()) {
        (Opcode::LLVMIntToPtr, _) => false,
        (Opcode::LLVMLoad, _) => instruction.is_plain_access() && !holds_pointer(instruction.ty()),
        (Opcode::LLVMStore, _) => instruction.is_plain_access(),
        (_, Some(call))
            if matches!(
                Behaviour::of(call),
                Defined(_) | Reduce | Copy | Fill | Control
            ) =>
        {
            true
        }
        _ => only_computes(instruction),
    }
}

fn holds_pointer(ty: Type<'_>) -> bool {
    let mut parts = ty.fields().into_iter().flatten().chain(ty.element());
    ty.address_space().is_some() || parts.any(holds_pointer)
}
