//! Gives the atomic instructions on 128-bit integers to the runtime.
//!
//! ```text
//! atomicrmw add %p, i128 %x   =>   call @__devicertl_atomic_add_16(%p, %x)
//! ```
//!
//! Few GPUs have them, and those would not exclude the locks under which `omp atomic` updates such an
//! integer. Legal since all of them go, so that every access takes the same lock.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Instruction, Opcode, Predicate, Value};

use crate::ir::code::{Code, Program};

const BITS: u32 = 128;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let code = (program.definitions().into_iter()).flat_map(Function::instructions);
    for instruction in Vec::from_iter(code.filter(|each| each.is_atomic())) {
        lower_atomic(program, instruction);
    }
    Ok(())
}

fn lower_atomic<'m>(code: &'m Code<'_, '_>, instruction: Instruction<'m>) {
    let is_wide = |value: Value<'_>| value.ty().bits() == Some(BITS);
    if !is_wide(instruction.value()) && !instruction.operands().any(is_wide) {
        return;
    }
    let builder = Builder::before(instruction);
    let operand = |index| instruction.operand(index);
    let call = |operation: &str, address: Value<'m>, operands: &[Value<'m>]| {
        let name = format!("__devicertl_atomic_{operation}_16");
        code.call(
            &builder,
            &name,
            &[&[builder.generic(address)], operands].concat(),
        )
        .value()
    };
    match instruction.opcode() {
        Opcode::LLVMLoad => {
            let zero = instruction.ty().zero();
            instruction.replace_with(call("cmpxchg", operand(0), &[zero, zero]));
        }
        Opcode::LLVMStore => {
            call("xchg", operand(1), &[operand(0)]);
            instruction.erase();
        }
        Opcode::LLVMAtomicCmpXchg => {
            let old = call("cmpxchg", operand(0), &[operand(1), operand(2)]);
            let is_done = builder.compare(Predicate::LLVMIntEQ, old, operand(1));
            let result = builder.with_field(instruction.ty().poison(), 0, old);
            instruction.replace_with(builder.with_field(result, 1, is_done));
        }
        _ => {
            if let Some(operation) = instruction.integer_update() {
                instruction.replace_with(call(operation, operand(0), &[operand(1)]));
            }
        }
    }
}
