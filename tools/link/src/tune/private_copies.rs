//! Reads a `firstprivate` table or lambda where the host has put it, if no thread changes its copy.
//!
//! ```text
//! %t = alloca [256 x double]; memcpy(%t, %argument, 2048)
//! load (%t + %i)                                            =>   load (%argument + %i)
//! ```
//!
//! Legal if the host's map types say that the argument is the launch's own copy, the kernel only reads
//! that, and the local is only read too. Then neither its bytes nor its address can tell the two apart.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Call, Function, Instruction, Module, Opcode, Value};
use rustc_hash::FxHashSet;

use crate::ir::callees::Behaviour;
use crate::ir::source_facts::SourceFact;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let Some(kernel) = workspace.tunable_kernel() else {
        return Ok(());
    };
    for (position, _) in SourceFact::PrivateArgument.parameters(kernel) {
        let (argument, pointee) = (kernel.parameters()[position], kernel.pointee(position));
        let Some((_, alignment)) = pointee.filter(|_| is_only_read(argument, None)) else {
            continue;
        };
        // A thread's copy is one of its team's.
        while let Some((copy, local)) = kernel
            .calls()
            .find_map(|it| needless(workspace, it, argument, alignment))
        {
            copy.erase();
            local.replace_local(Builder::at_start(kernel).generic(argument))?;
        }
    }
    Ok(())
}

/// `call` and its destination, if it makes such a copy of `argument`.
fn needless<'m>(
    module: &Module<'_>,
    call: Call<'m>,
    argument: Value<'m>,
    alignment: u64,
) -> Option<(Call<'m>, Instruction<'m>)> {
    (is_copy(call) && call.operand(1).without_casts() == argument).then_some(())?;
    let local = call.operand(0).without_casts().as_instruction()?;
    let count = local.source(Opcode::LLVMAlloca)?.as_integer()?;
    let bytes = module.layout().size(local.allocated_type()) as i64 * count;
    let is_whole =
        call.operand(2).as_integer() == Some(bytes) && u64::from(local.alignment()) <= alignment;
    (is_whole && is_only_read(local.value(), Some(call))).then_some((call, local))
}

fn is_copy(call: Call<'_>) -> bool {
    call.is_intrinsic("llvm.memcpy") && call.operand(3).as_integer() == Some(0)
}

/// Whether nothing but `first_copy` writes through `pointer`, and nothing keeps or inspects it.
fn is_only_read<'m>(pointer: Value<'m>, first_copy: Option<Call<'m>>) -> bool {
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(address) = pending.pop() {
        // An address on AMD's stack can be replaced only where its type does not show.
        let can_flow = address.ty().address_space() != Some(AddressSpace::Local as u32);
        let mut derived = Vec::new();
        for user in address
            .users()
            .into_iter()
            .filter_map(Value::as_instruction)
        {
            match (user.opcode(), user.as_call()) {
                (Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast, _) => {
                    derived.push(user.value())
                }
                (Opcode::LLVMPHI | Opcode::LLVMSelect, _) if can_flow => derived.push(user.value()),
                (Opcode::LLVMLoad, _) if user.is_plain_access() => {}
                (_, Some(call)) if Some(call) == first_copy || call.is_lifetime_marker() => {}
                (_, Some(call)) if is_copy(call) && call.operand(0) != address => {}
                (_, Some(call)) => match Behaviour::of(call) {
                    Behaviour::Defined(callee) if can_flow && takes_all(callee, call) => {
                        let pairs = call.arguments().into_iter().zip(callee.parameters());
                        derived.extend(pairs.filter(|it| it.0 == address).map(|it| it.1));
                    }
                    _ => return false,
                },
                _ => return false,
            }
        }
        pending.extend(derived.into_iter().filter(|&it| seen.insert(it)));
    }
    true
}

fn takes_all(callee: Function<'_>, call: Call<'_>) -> bool {
    callee.parameters().len() == call.arguments().len()
}
