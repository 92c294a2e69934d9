//! Keeps small structs in registers although one is copied from a choice, as in `a = x < y ? b : c`.
//!
//! ```text
//! %from = select %less, %b, %c
//! memcpy(%a, %from, 16)          =>   two loads from %from, then two stores to %a
//! ```
//!
//! LLVM takes locals apart if a choice among their addresses is loaded from, but not if it is copied.
//! Legal for a copy that is not volatile.

use anyhow::Result;
use devicertl_llvm::{Builder, Call, Function, Module, Opcode, Value};

use crate::ir::workspace::Workspace;

const MOST_WORDS: u64 = 8;
const WIDEST_WORD: u64 = 8;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let functions = workspace.tunable_functions().into_iter();
    if functions.filter(|&it| copy_by_words(workspace, it)).count() > 0 {
        workspace.take_locals_apart()?;
    }
    Ok(())
}

/// True if anything has changed.
fn copy_by_words<'m>(module: &'m Module<'_>, function: Function<'m>) -> bool {
    let is_copy = |call: &Call| {
        (call.is_intrinsic("llvm.memcpy") || call.is_intrinsic("llvm.memmove"))
            && call.operand(3).as_integer() == Some(0)
            && is_choice_of_local(call.operand(1))
    };
    let copies = Vec::from_iter(function.calls().filter(is_copy));
    let changed = copies.into_iter().filter_map(|it| spell_out(module, it));
    changed.count() > 0
}

fn is_choice_of_local(address: Value<'_>) -> bool {
    let is_local = |mut part: Value| {
        while let Some(whole) = part.source(Opcode::LLVMGetElementPtr) {
            part = whole;
        }
        part.without_casts().operation() == Some(Opcode::LLVMAlloca)
    };
    let choices = [Opcode::LLVMSelect, Opcode::LLVMPHI].map(Some);
    choices.contains(&address.operation()) && address.operands().any(is_local)
}

fn spell_out<'m>(module: &'m Module<'_>, copy: Call<'m>) -> Option<()> {
    let bytes = copy.operand(2).as_integer().filter(|&bytes| bytes > 0)? as u64;
    let alignments = [0, 1].map(|index| copy.argument_alignment(index).unwrap_or(1));
    let word =
        (alignments.into_iter()).fold(WIDEST_WORD.min(1 << bytes.trailing_zeros()), u64::min);
    if bytes / word > MOST_WORDS {
        return None;
    }
    let (builder, ty) = (
        Builder::before(*copy),
        module.context().integer(8 * word as u32),
    );
    let offsets = (0..bytes).step_by(word as usize);
    let load = |offset| {
        (
            offset,
            builder.load(ty, builder.offset(copy.operand(1), offset)),
        )
    };
    // The two may overlap, so all loads come first.
    for (offset, loaded) in Vec::from_iter(offsets.map(load)) {
        builder.store(loaded.value(), builder.offset(copy.operand(0), offset));
    }
    copy.erase();
    Some(())
}
