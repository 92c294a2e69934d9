//! Divides in 32 bits in a `collapse` loop whose numbers fit.
//!
//! ```text
//! loop: %i = phi i64 …; %row = sdiv i64 %i, %n   =>   br (first | stride | limit | n) < 2^31, %narrow, %loop
//!                                                    narrow: the same loop, with an index of 32 bits
//! ```
//!
//! clang counts such a loop in 64 bits, and divides the count for each index. A GPU has no instruction for
//! that. Legal since the test shows that no sum wraps. Threads that meet in a loop must all be in the same
//! copy, so a loop with a convergent call is left alone.

use anyhow::Result;
use devicertl_llvm::{Builder, Copies, Function, Instruction, Opcode, Predicate, Value};

use crate::analysis::strided_loops::{Strided, value_from};
use crate::ir::workspace::Workspace;

/// In a longer loop the divisions matter little, and a copy would double the time to compile it.
const MOST_INSTRUCTIONS: usize = 400;
/// The sum of two numbers below this fits 32 bits.
const NARROW_LIMIT: u64 = 1 << 31;

/// Carries the narrow index through a loop's arithmetic.
const NARROW: &str = "function(instcombine<no-verify-fixpoint>,correlated-propagation,\
    instcombine<no-verify-fixpoint>,aggressive-instcombine,early-cse,loop-mssa(licm),div-rem-pairs,adce)";

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    workspace.tidy(Strided::LOOP_FORM)?;
    let functions = workspace.tunable_functions().into_iter();
    if functions.filter(|&it| narrow_indices(it)).count() > 0 {
        workspace.tidy(NARROW)?;
    }
    Ok(())
}

/// True if anything has changed.
fn narrow_indices(function: Function<'_>) -> bool {
    let mut loops = Strided::all_in(function);
    loops.retain(is_worth_a_copy);
    // A copy of an outer loop has the inner one as it was, so the outer ones are left out.
    let headers: Vec<_> = loops.iter().map(Strided::header).collect();
    loops.retain(|each| !each.blocks[1..].iter().any(|block| headers.contains(block)));
    loops.iter().for_each(add_narrow_copy);
    !loops.is_empty()
}

fn is_wide_division(instruction: &Instruction<'_>) -> bool {
    use Opcode::{LLVMSDiv, LLVMSRem, LLVMUDiv, LLVMURem};
    matches!(
        instruction.opcode(),
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem
    ) && instruction.ty().bits() == Some(64)
}

fn is_worth_a_copy(wide: &Strided<'_>) -> bool {
    let divides_index = |each: Instruction| {
        let dividend = each.operands().next();
        let dividend = dividend.map(|it| it.source(Opcode::LLVMFreeze).unwrap_or(it));
        is_wide_division(&each) && dividend == Some(wide.index.value())
    };
    let may_meet = |each: Instruction| each.as_call().is_some_and(|call| call.is_convergent());
    wide.tests_next()
        && wide.instructions().any(divides_index)
        && wide.instructions().count() <= MOST_INSTRUCTIONS
        && !wide.instructions().any(may_meet)
}

fn add_narrow_copy<'m>(wide: &Strided<'m>) {
    let (function, jump) = (wide.index.function(), wide.entry.terminator());
    let (long, short) = (wide.index.ty(), wide.index.ty().with_bits(32));
    let mut divisors: Vec<_> = wide.instructions().filter(is_wide_division).collect();
    divisors.retain(|each| wide.is_invariant(each.operand(1)) && !each.operand(1).is_constant());
    let divisors: Vec<_> = divisors.iter().map(|each| each.operand(1)).collect();

    let builder = Builder::before(jump);
    let first = value_from(wide.index, wide.entry);
    let others = [first, wide.stride].into_iter().chain(divisors.clone());
    let or = |all, each| builder.binary(Opcode::LLVMOr, all, each);
    let all_bits = builder.freeze(others.fold(wide.limit, or));
    let fits = builder.compare(Predicate::LLVMIntULT, all_bits, long.constant(NARROW_LIMIT));
    let start = function.add_block();
    builder.branch(fits, start, wide.header());
    jump.erase();

    let builder = Builder::at_end(start);
    builder.locate_like(wide.test);
    let narrow = |value| builder.cast(Opcode::LLVMTrunc, value, short);
    let [first, stride, limit] = [first, wide.stride, wide.limit].map(narrow);
    let mut copies = Copies::default();
    for divisor in divisors {
        let known = builder.cast(Opcode::LLVMZExt, narrow(divisor), long);
        copies.set(divisor, known);
    }
    copies.set_block(wide.entry, start);
    copies.copy_blocks(&wide.blocks, function);
    builder.jump(copies.of_block(wide.header()));
    for &block in &wide.blocks {
        let mut exits = block.successors();
        exits.retain(|next| !wide.blocks.contains(next));
        for phi in exits.into_iter().flat_map(|exit| exit.phis()) {
            phi.add_incoming(copies.of(value_from(phi, block)), copies.of_block(block));
        }
    }

    let copy_of = |value: Value<'m>| {
        copies
            .of(value)
            .as_instruction()
            .expect("it is in the loop")
    };
    let (old_index, old_test) = (copy_of(wide.index.value()), copy_of(wide.test.value()));
    let index = Builder::before(old_index).phi(short);
    let at_test = Builder::before(old_test);
    let next = at_test.binary(Opcode::LLVMAdd, index.value(), stride);
    index.add_incoming(first, start);
    index.add_incoming(next, copies.of_block(wide.latch));
    old_test.replace_with(at_test.compare(Predicate::LLVMIntULT, next, limit));
    old_index.replace_with(Builder::after(index).cast(Opcode::LLVMZExt, index.value(), long));
}
