//! Lets `scan` work in a loop of one iteration or none.
//!
//! ```text
//! omp.outer.log.scan.body: …                         the same, but it goes on while
//!   br (%round + 1 != ceil(log2(%length))), …   =>   %last >=s %distance * 2
//! %total = load %vla[%length - 1]               =>   … or the variable itself, if %length is 0
//! ```
//!
//! clang sums the loop's buffer in rounds of doubling distance, and tests for the last round only after
//! the first. With nothing to add up, that test never succeeds. Legal since both tests agree on a longer
//! loop. Only clang's own block has that name, and only its own index has none.

use anyhow::Result;
use devicertl_llvm::{Block, Builder, Function, Instruction, Opcode, Predicate};

use crate::ir::code::Code;
use crate::ir::names::{clang, is_named};

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    for block in function.blocks() {
        if is_named(&block.value().name(), "omp.outer.log.scan.body") {
            end_rounds_by_distance(block);
        }
    }
    let is_buffer = |it: &Instruction| match it.as_call() {
        Some(call) => {
            call.target_name() == clang::ALLOCATE_SHARED && call.operand(0).as_integer().is_none()
        }
        None => it.opcode() == Opcode::LLVMAlloca && is_named(&it.name(), "vla"),
    };
    for buffer in Vec::from_iter(function.instructions().filter(is_buffer)) {
        for element in buffer
            .users()
            .into_iter()
            .filter_map(|it| it.as_instruction())
        {
            skip_copy_of_nothing(element);
        }
    }
    Ok(())
}

/// `header` starts each round.
fn end_rounds_by_distance(header: Block<'_>) -> Option<()> {
    let has_work = header.terminator().condition()?.as_instruction()?;
    let latch = *header.successors().last()?;
    let test = latch.terminator().condition()?.as_instruction()?;
    let doubled = test
        .previous()
        .filter(|it| it.opcode() == Opcode::LLVMShl)?;

    // The last index of an empty buffer is -1.
    let (last, distance) = (has_work.operand(0), has_work.operand(1));
    let reaches = |at, distance| Builder::before(at).compare(Predicate::LLVMIntSGE, last, distance);
    has_work.replace_with(reaches(has_work, distance));
    test.replace_with(reaches(test, doubled.value()));
    Some(())
}

/// `element` may be `&buffer[length - 1]`. If the length is 0, the variable is copied to itself.
fn skip_copy_of_nothing<'m>(element: Instruction<'m>) -> Option<()> {
    // AMD's stack has an address space of its own.
    if element.opcode() == Opcode::LLVMAddrSpaceCast {
        let users = element
            .users()
            .into_iter()
            .filter_map(|it| it.as_instruction());
        return users.filter_map(skip_copy_of_nothing).last();
    }
    element.source(Opcode::LLVMGetElementPtr)?;
    let index = element
        .operands()
        .last()
        .filter(|it| it.name().is_empty())?;
    let length = index.source(Opcode::LLVMSub)?;
    index.operand(1).as_integer().filter(|&it| it == 1)?;
    let [user] = element.users()[..] else {
        return None;
    };
    let user = user.as_instruction()?;
    let source = |builder: &Builder<'m>, variable| {
        let is_empty = builder.compare(Predicate::LLVMIntEQ, length, length.ty().zero());
        builder.select(is_empty, variable, element.value())
    };
    if user.opcode() == Opcode::LLVMLoad {
        let store = user
            .next()
            .filter(|it| it.source(Opcode::LLVMStore) == Some(user.value()))?;
        user.set_operand(0, source(&Builder::before(user), store.operand(1)));
    } else if user
        .as_call()
        .is_some_and(|it| it.is_intrinsic("llvm.memcpy"))
    {
        user.set_operand(1, source(&Builder::before(user), user.operand(0)));
    }
    Some(())
}
