//! Keeps the structurizer from moving the values that reach a `phi`.
//!
//! ```text
//! else:                                  else:
//!   %id = call @workitem.id.x()            %id = call @workitem.id.x()
//!   br label %join                  =>     %kept = select (wavefrontsize() != 48), %id, 0
//! join:                                    br label %join
//!   phi [%id, %else], ...                join:
//!                                          phi [%kept, %else], ...
//! ```
//!
//! LLVM 22 hoists such a value out of an `else` if it costs no instruction, and then merges the `phi`s
//! of the flow blocks as if the join had two ways. With more, some lanes get an undefined value. The back
//! end sinks instructions before that, so a free value is covered wherever it is now.
//!
//! Legal since no wave has 48 lanes. A `select` is not free, and only instruction selection, which comes
//! after the structurizer, knows the wave's size. No optimizer may run after this pass.

use anyhow::Result;
use devicertl_llvm::{Attribute, Block, Builder, Instruction, Opcode, Predicate, Value};
use rustc_hash::FxHashMap;

use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::code::Code;

const NO_WAVE_SIZE: u32 = 48;

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    for block in code.definitions().into_iter().flat_map(|it| it.blocks()) {
        // A block with two edges to this one must give both the same value.
        let mut covers = FxHashMap::default();
        for phi in block.phis() {
            for (index, (value, from)) in phi.incoming().into_iter().enumerate() {
                if value.as_instruction().is_some_and(may_be_free) && !is_latch(from, block) {
                    let cover = covers.entry((value, from));
                    phi.set_operand(index, *cover.or_insert_with(|| cover_at(code, value, from)));
                }
            }
        }
    }
    Ok(())
}

/// False only for what the back end's cost model always charges for, or cannot hoist.
fn may_be_free(instruction: Instruction<'_>) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        LLVMCall => (instruction.as_call().and_then(|call| call.target()))
            .is_some_and(|callee| callee.is_intrinsic()),
        LLVMPHI | LLVMAlloca | LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMSelect
        | LLVMICmp | LLVMFCmp | LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem
        | LLVMSRem | LLVMAnd | LLVMOr | LLVMXor | LLVMShl | LLVMLShr | LLVMAShr | LLVMFAdd
        | LLVMFSub | LLVMFDiv => false,
        _ => true,
    }
}

/// Whether `block` ends by repeating itself or leaving. An `else` has one successor, and covering the
/// pointers that such a loop steps would only keep them from being simplified.
fn is_latch<'m>(block: Block<'m>, header: Block<'m>) -> bool {
    block == header && block.successors().len() > 1
}

fn cover_at<'m>(code: &'m Code<'_, '_>, value: Value<'m>, block: Block<'m>) -> Value<'m> {
    // The cover works anywhere between the value and the edge, so that of a thread's number, or of
    // another intrinsic's result, need not be in a loop.
    let own = value.as_call().map(|call| call.block());
    let earlier = own.filter(|&own| lies_on_cycle(block) && !lies_on_cycle(own));
    let builder = Builder::before(earlier.unwrap_or(block).terminator());
    let size = builder.call(code.intrinsic("llvm.amdgcn.wavefrontsize", &[]), &[]);
    // This keeps a call in each block, where the `select` then folds away with it.
    size.add(Attribute::Flag("convergent"));
    let always = builder.compare(
        Predicate::LLVMIntNE,
        size.value(),
        code.number(NO_WAVE_SIZE),
    );
    builder.select(always, value, value.ty().zero())
}
