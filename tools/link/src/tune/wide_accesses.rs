//! Moves structs and complex numbers by 128-bit accesses, where their array turns out to allow it.
//!
//! ```text
//! loop: load float, (%a + 16 %i), align 4        br (%a & 15) == 0, %wide, %loop
//!       load float, (%a + 16 %i + 4), …     =>   wide: the same loop, with `align 16` where that follows
//! ```
//!
//! The back end then joins neighbouring accesses. Legal since the test shows the alignment. Threads that
//! meet in a loop must all be in the same copy, so a loop with a convergent call is left alone.

use anyhow::Result;
use devicertl_llvm::{Builder, Copies, Instruction, Layout, Module, Opcode, Predicate, Value};

use crate::analysis::addresses::{root, without_constant_offset};
use crate::analysis::strided_loops::Strided;
use crate::ir::loop_copy::LoopCopy;
use crate::ir::workspace::Workspace;

const WIDE_BYTES: u64 = 16;

/// An access with less than the wide alignment, to an array whose elements are multiples of that size.
#[derive(Clone, Copy)]
struct Access<'m> {
    instruction: Instruction<'m>,
    /// Which of its operands is the address.
    operand: usize,
    is_store: bool,
    bytes: u64,
    array: Value<'m>,
    index: Value<'m>,
    /// From the start of the element.
    offset: i64,
}

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    workspace.tidy(Strided::LOOP_FORM)?;
    for function in workspace.tunable_functions() {
        let mut loops = Strided::all_in(function);
        loops.retain(|it| it.can_be_copied() && !joinable(workspace, it).is_empty());
        for each in Strided::innermost(loops) {
            add_aligned_copy(workspace, &each);
        }
    }
    Ok(())
}

/// The accesses that, with their neighbours, read or write all of some wide piece of an element.
fn joinable<'m>(module: &Module<'_>, within: &Strided<'m>) -> Vec<Access<'m>> {
    let all = within
        .instructions()
        .flat_map(|it| accesses(it, within, module.layout()));
    let all = Vec::from_iter(all);
    let piece = |it: &Access<'m>| {
        (
            it.array,
            it.index,
            it.is_store,
            it.offset.div_euclid(WIDE_BYTES as i64),
        )
    };
    let fills_piece = |access: &Access<'m>| {
        let neighbours = all.iter().filter(|it| piece(it) == piece(access));
        neighbours.map(|it| it.bytes).sum::<u64>() >= WIDE_BYTES
    };
    all.iter().copied().filter(fills_piece).collect()
}

fn accesses<'m>(
    instruction: Instruction<'m>,
    within: &Strided<'m>,
    layout: Layout<'_>,
) -> Vec<Access<'m>> {
    let own = || u64::from(instruction.alignment());
    let operands = match (instruction.opcode(), instruction.as_call()) {
        (Opcode::LLVMLoad | Opcode::LLVMStore, _) if !instruction.is_plain_access() => Vec::new(),
        (Opcode::LLVMLoad, _) => vec![(0, false, layout.size(instruction.ty()), own())],
        (Opcode::LLVMStore, _) => vec![(1, true, layout.size(instruction.operand(0).ty()), own())],
        (_, Some(copy)) if copy.is_intrinsic("llvm.memcpy") => {
            let bytes = copy.operand(2).as_integer().unwrap_or(0) as u64;
            let side = |it: usize| {
                (
                    it,
                    it == 0,
                    bytes,
                    copy.argument_alignment(it as u32).unwrap_or(1),
                )
            };
            vec![side(0), side(1)]
        }
        _ => Vec::new(),
    };
    let narrow = operands.into_iter().filter(|it| it.3 < WIDE_BYTES);
    Vec::from_iter(narrow.filter_map(|(operand, is_store, bytes, _)| {
        let (element, offset) = without_constant_offset(instruction.operand(operand), layout);
        let array = element.source(Opcode::LLVMGetElementPtr)?;
        let ty = element.indexed_type();
        let (index, field) = match element.operands().collect::<Vec<_>>()[1..] {
            [index] => (index, 0),
            [index, field] if ty.fields().is_some() => {
                (index, layout.offset(ty, field.as_integer()? as usize))
            }
            _ => return None,
        };
        let is_own =
            root(array).is_constant() || root(array).operation() == Some(Opcode::LLVMAlloca);
        let is_stepped = within.is_invariant(array) && !within.is_invariant(index);
        let offset = offset.wrapping_add(field as i64);
        let access = Access {
            instruction,
            operand,
            is_store,
            bytes,
            array,
            index,
            offset,
        };
        (is_stepped && !is_own && layout.size(ty).is_multiple_of(WIDE_BYTES)).then_some(access)
    }))
}

fn add_aligned_copy<'m>(module: &'m Module<'_>, narrow: &Strided<'m>) {
    let (accesses, word) = (joinable(module, narrow), module.context().integer(64));
    let builder = Builder::before(narrow.entry.terminator());
    let numbers = accesses
        .iter()
        .map(|it| builder.cast(Opcode::LLVMPtrToInt, it.array, word));
    let all_bits = numbers.fold(word.zero(), |all, each| {
        builder.binary(Opcode::LLVMOr, all, each)
    });
    let low_bits = builder.binary(
        Opcode::LLVMAnd,
        builder.freeze(all_bits),
        word.constant(WIDE_BYTES - 1),
    );
    let is_aligned = builder.compare(Predicate::LLVMIntEQ, low_bits, word.zero());
    let mut copies = Copies::default();
    LoopCopy::choose(narrow.entry, is_aligned).fill(&narrow.blocks, &mut copies);
    for access in accesses {
        let (copy, alignment) = (
            copies.of(access.instruction.value()),
            1 << (access.offset as u64 | WIDE_BYTES).trailing_zeros(),
        );
        match copy.as_call() {
            Some(call) => call.set_argument_alignment(access.operand as u32, alignment),
            None => copy.set_alignment(alignment as u32),
        }
    }
}
