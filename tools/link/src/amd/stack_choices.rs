//! Keeps the address of a local out of the instruction that chooses between two values.
//!
//! ```text
//! select i1 %c, ptr addrspace(5) %local, …   =>   %copy = call @llvm.amdgcn.softwqm(%local)
//!                                                 select i1 %c, ptr addrspace(5) %copy, …
//! ```
//!
//! LLVM 22 computes such an address between the comparison and `s_cselect`, with instructions that
//! overwrite the comparison's result. The choice then goes the same way whatever `%c` is.
//!
//! Legal since that intrinsic is a copy outside pixel shaders. The back end does not look through it.

use anyhow::Result;
use devicertl_llvm::{Builder, Opcode, Value};

use crate::ir::code::Code;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    let instructions = code
        .definitions()
        .into_iter()
        .flat_map(|it| it.instructions());
    for select in Vec::from_iter(instructions.filter(|it| it.opcode() == Opcode::LLVMSelect)) {
        for side in [1, 2] {
            let value = select.operand(side);
            if is_frame_address(value) {
                let copy = code.intrinsic("llvm.amdgcn.softwqm", &[value.ty()]);
                select.set_operand(side, Builder::before(select).call(copy, &[value]).value());
            }
        }
    }
    Ok(())
}

/// Whether `value` is a constant distance from the frame, in any address space or as an integer.
fn is_frame_address(value: Value<'_>) -> bool {
    match value.operation() {
        Some(Opcode::LLVMAlloca) => true,
        Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMPtrToInt | Opcode::LLVMGetElementPtr) => {
            value.operands().skip(1).all(Value::is_constant) && is_frame_address(value.operand(0))
        }
        _ => false,
    }
}
