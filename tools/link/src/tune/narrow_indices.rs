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
use crate::ir::loop_copy::LoopCopy;
use crate::ir::workspace::Workspace;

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
    let loops = Strided::innermost(loops);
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
    wide.tests_next() && wide.instructions().any(divides_index) && wide.can_be_copied()
}

fn add_narrow_copy<'m>(wide: &Strided<'m>) {
    let (long, short) = (wide.index.ty(), wide.index.ty().with_bits(32));
    let mut divisors: Vec<_> = wide.instructions().filter(is_wide_division).collect();
    divisors.retain(|each| wide.is_invariant(each.operand(1)) && !each.operand(1).is_constant());
    let divisors: Vec<_> = divisors.iter().map(|each| each.operand(1)).collect();

    let builder = Builder::before(wide.entry.terminator());
    let first = value_from(wide.index, wide.entry);
    let others = [first, wide.stride].into_iter().chain(divisors.clone());
    let or = |all, each| builder.binary(Opcode::LLVMOr, all, each);
    let all_bits = builder.freeze(others.fold(wide.limit, or));
    let fits = builder.compare(Predicate::LLVMIntULT, all_bits, long.constant(NARROW_LIMIT));
    let copy = LoopCopy::choose(wide.entry, fits);

    let builder = Builder::at_end(copy.start);
    builder.locate_like(wide.test);
    let narrow = |value| builder.cast(Opcode::LLVMTrunc, value, short);
    let [first, stride, limit] = [first, wide.stride, wide.limit].map(narrow);
    let mut copies = Copies::default();
    for divisor in divisors {
        let known = builder.cast(Opcode::LLVMZExt, narrow(divisor), long);
        copies.set(divisor, known);
    }
    copy.fill(&wide.blocks, &mut copies);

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
    index.add_incoming(first, copy.start);
    index.add_incoming(next, copies.of_block(wide.latch));
    old_test.replace_with(at_test.compare(Predicate::LLVMIntULT, next, limit));
    old_index.replace_with(Builder::after(index).cast(Opcode::LLVMZExt, index.value(), long));
}
