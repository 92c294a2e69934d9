//! Refuses what valid programs can ask for and no GPU can do. Only code that survives optimization counts.
//!
//! ```text
//! fadd x86_fp80 %a, %b              ; refused, with its function and line
//! call @llvm.returnaddress(0)       ; likewise
//! ```
//!
//! It changes nothing. The back end would stop at each of these with a dump of its own data.

use anyhow::{Result, bail, ensure};
use devicertl_llvm::{Call, Function, Instruction, Opcode};
use devicertl_toolkit::Vendor;

use crate::ir::names::entry;
use crate::ir::naming::{describe, fortran_name, locate};
use crate::ir::workspace::Workspace;

/// The intrinsics that a back end lacks, each with what a program writes to get it.
const MISSING: [(&str, &str); 8] = [
    ("llvm.returnaddress", "`__builtin_return_address`"),
    ("llvm.frameaddress", "`__builtin_frame_address`"),
    ("llvm.eh.sjlj.setjmp", "`__builtin_setjmp`"),
    ("llvm.eh.sjlj.longjmp", "`__builtin_longjmp`"),
    ("llvm.get.rounding", "`FLT_ROUNDS`"),
    ("llvm.set.rounding", "`__builtin_set_flt_rounds`"),
    ("llvm.clear_cache", "`__builtin___clear_cache`"),
    ("llvm.thread.pointer", "`__builtin_thread_pointer`"),
];

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let is_for_ptx = |byte: u8| byte.is_ascii_alphanumeric() || b"_$".contains(&byte);
    for name in &workspace.unit.exports {
        ensure!(
            workspace.options.vendor() != Vendor::Nvidia || name.bytes().all(is_for_ptx),
            "{} needs the symbol `{name}`, but NVIDIA's have only ASCII letters, digits, `_` and `$`. Rename it.",
            describe(name)
        );
    }
    for instruction in workspace
        .definitions()
        .into_iter()
        .flat_map(Function::instructions)
    {
        if let Some(reason) = reason(instruction) {
            bail!("{} {reason}", locate(instruction));
        }
    }
    Ok(())
}

fn reason(instruction: Instruction<'_>) -> Option<String> {
    let mut values = instruction.operands().chain([instruction.value()]);
    if instruction.opcode() != Opcode::LLVMAlloca && values.any(|each| each.ty().is_long_double()) {
        return Some(
            "computes with `long double`, which GPUs lack. Use `double`. libstdc++'s real \
             distributions use it inside; scale the engine's integer yourself, as in \
             `(engine() - engine.min()) / (engine.max() - engine.min() + 1.0)`."
                .into(),
        );
    }
    if instruction.opcode() == Opcode::LLVMCallBr {
        return Some(
            "has an `asm goto`, which GPUs lack. Have the assembly give a value to test.".into(),
        );
    }
    let call: Call = instruction.as_call()?;
    let name = call.target().filter(|each| !each.is_defined())?.name();
    let builtin = MISSING
        .iter()
        .find(|(intrinsic, _)| call.is_intrinsic(intrinsic));
    Some(match &*name {
        "__llvm_omp_host_call" => {
            "calls `__llvm_omp_host_call`, but this runtime cannot call the host from a kernel. \
             End the target region, and call the function from host code."
                .into()
        }
        "__dynamic_cast" | entry::FIND_PART => {
            "has a `dynamic_cast` whose type clang leaves out of device code. Call a virtual \
             function instead."
                .into()
        }
        _ => {
            let written = builtin
                .map(|(_, written)| (*written).into())
                .or_else(|| fortran_name(&name))?;
            format!("uses {written}, which device code lacks. Do that on the host.")
        }
    })
}
