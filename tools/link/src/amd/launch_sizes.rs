//! Reads the sizes of the launch once, and not in each turn of a loop.
//!
//! ```text
//! loop:                                         entry:
//!   %size = load i16, implicitarg.ptr + 12  =>    %size = load i16, implicitarg.ptr + 12
//! ```
//!
//! They are in memory on AMD GPUs, and LLVM hoists no load that a turn may skip unless it knows that the
//! address is valid.
//!
//! Legal since every launch has these implicit arguments, and nothing changes them.

use anyhow::Result;
use devicertl_llvm::{Builder, Instruction, Opcode};

use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::code::Code;

const IMPLICIT_ARGUMENTS: &str = "llvm.amdgcn.implicitarg.ptr";
/// The numbers of blocks and the sizes of a block come first, in this many bytes.
const SIZES_BYTES: i64 = 18;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    for arguments in code.calls_of(IMPLICIT_ARGUMENTS) {
        let mut addresses = vec![(arguments.value(), 0)];
        for step in users_of_kind(*arguments, Opcode::LLVMGetElementPtr) {
            let offset = step.constant_offset(code.layout());
            let offset = offset.filter(|it| (0..SIZES_BYTES).contains(it));
            addresses.extend(offset.map(|it| (step.value(), it as u64)));
        }
        for (address, offset) in addresses {
            let address = address.as_instruction().expect("it is a call or a step");
            let mut loads = users_of_kind(address, Opcode::LLVMLoad);
            loads.retain(|it| it.is_plain_access() && lies_on_cycle(it.block()));
            for load in loads {
                let builder = Builder::at_start(load.function());
                let start = builder.call(code.intrinsic(IMPLICIT_ARGUMENTS, &[]), &[]);
                let early = builder.load(load.ty(), builder.offset(start.value(), offset));
                early.set_alignment(load.alignment());
                load.replace_with(early.value());
            }
        }
    }
    Ok(())
}

fn users_of_kind(used: Instruction<'_>, opcode: Opcode) -> Vec<Instruction<'_>> {
    let users = used.users().into_iter();
    let users = users.filter_map(|it| it.as_instruction());
    Vec::from_iter(users.filter(|it| it.opcode() == opcode))
}
