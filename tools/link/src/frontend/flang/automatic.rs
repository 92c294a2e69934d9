//! Moves automatic arrays off the stack, where no other thread could reach one and a large one would overflow.
//!
//! ```text
//! %a = alloca float, %n   =>   %a = call @__kmpc_alloc_shared(%n * 4)      ; if regions may see it
//!                         =>   %a = call @__devicertl_allocate_automatic(…) ; else: the stack, or if large the heap
//! ```
//!
//! Each is freed at the returns. Legal for an array that a call makes at most once. If the heap is full,
//! the abort comes after the last array of a run, so that its message can give their total.

use anyhow::Result;
use devicertl_llvm::{Block, Builder, Function, Instruction, Opcode, Predicate, Value, closure};

use crate::analysis::calls::{Functions, with_callers, with_users};
use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::code::{Code, Program};
use crate::ir::marks::Origin;
use crate::ir::names::{clang, entry};

/// What the arrays of one chain of calls may take of the 8 KiB that a kernel with `alloca` gets at least.
const STACK_BYTES: u64 = 4 << 10;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let openers = with_callers(program.function(clang::PARALLEL));
    let mut functions = program.definitions();
    functions.retain(|&it| Origin::Flang.wrote(it) && !made_once(it).is_empty());
    let callers = Vec::from_iter(functions.iter().map(|it| with_users([it.value()])));
    for (function, own_callers) in functions.iter().zip(&callers) {
        let is_on_chain = |&(other, its_callers): &(&Function, &Functions)| {
            other == function || own_callers.contains(other) || its_callers.contains(function)
        };
        let chain = functions.iter().zip(&callers).filter(is_on_chain).count() as u64;
        let is_recursive = own_callers.contains(function);
        let stack_bytes = if is_recursive { 0 } else { STACK_BYTES / chain };
        place(program, *function, openers.contains(function), stack_bytes)?;
    }
    Ok(())
}

/// Moves the arrays of `function`. If it `opens_regions`, they go where clang puts a shared one.
/// Otherwise they stay, unless they turn out too large for their part of `stack_bytes`.
fn place<'m>(
    code: &'m Code<'_, '_>,
    function: Function<'m>,
    opens_regions: bool,
    stack_bytes: u64,
) -> Result<()> {
    let (arrays, word) = (made_once(function), code.context().integer(64));
    let mut allocations = Vec::new();
    // The data-sharing stack needs the newest to be freed first.
    for &array in arrays.iter().rev() {
        let (builder, count) = (Builder::before(array), array.operand(0));
        let element = word.constant(code.layout().size(array.allocated_type()));
        let bytes = builder.binary(
            Opcode::LLVMMul,
            builder.cast(Opcode::LLVMZExt, count, word),
            element,
        );
        if opens_regions {
            let storage = code.call(&builder, clang::ALLOCATE_SHARED, &[bytes]);
            array.replace_local(storage.value())?;
            free_at_returns(code, clang::FREE_SHARED, *storage, &[bytes]);
        } else {
            let limit = word.constant(stack_bytes / arrays.len() as u64);
            let fits = builder.compare(Predicate::LLVMIntULE, bytes, limit);
            array.set_operand(0, builder.select(fits, count, count.ty().zero()));
            let arguments = [code.context().pointer().poison(), limit, bytes];
            let storage = code.call(
                &Builder::after(array),
                entry::ALLOCATE_AUTOMATIC,
                &arguments,
            );
            array.redirect_pointer(storage.value())?;
            storage.set_operand(0, Builder::after(array).generic(array.value()));
            free_at_returns(code, entry::FREE_TEMPORARY, *storage, &[limit, bytes]);
            allocations.insert(0, *storage);
        }
    }
    for run in allocations.chunk_by(|&earlier, &later| is_unused_until(earlier, later)) {
        check(code, run);
    }
    Ok(())
}

/// Whether only declarations lie between the two. They compute bounds, and fill local descriptors.
fn is_unused_until<'m>(earlier: Instruction<'m>, later: Instruction<'m>) -> bool {
    let is_local = |address: Value| {
        let base = address.source(Opcode::LLVMGetElementPtr).unwrap_or(address);
        base.without_casts().operation() == Some(Opcode::LLVMAlloca)
    };
    let is_declaration = |it: &Instruction| match it.opcode() {
        Opcode::LLVMStore => is_local(it.operand(1)),
        Opcode::LLVMCall => it
            .as_call()
            .is_some_and(|call| call.target().is_some_and(|it| it.is_intrinsic())),
        _ => true,
    };
    let mut between = std::iter::successors(earlier.next(), |it| it.next());
    between.find(|it| !is_declaration(it)) == Some(later)
}

/// Aborts after the last of those `allocations` if one has failed.
fn check<'m>(code: &'m Code<'_, '_>, allocations: &[Instruction<'m>]) {
    const BYTES: usize = 2;
    let builder = Builder::after(allocations[allocations.len() - 1]);
    let (mut failures, mut bytes) = (
        code.context().integer(64).zero(),
        code.context().integer(64).zero(),
    );
    for allocation in allocations {
        let is_null = builder.compare(
            Predicate::LLVMIntEQ,
            allocation.value(),
            allocation.ty().zero(),
        );
        let failure = builder.cast(Opcode::LLVMZExt, is_null, failures.ty());
        failures = builder.binary(Opcode::LLVMAdd, failures, failure);
        bytes = builder.binary(Opcode::LLVMAdd, bytes, allocation.operand(BYTES));
    }
    code.call(&builder, entry::CHECK_AUTOMATIC, &[failures, bytes]);
}

/// The arrays that a call of `function` makes at most once, in the order in which it would.
fn made_once(function: Function<'_>) -> Vec<Instruction<'_>> {
    let mut arrays = Vec::from_iter(function.instructions().filter(|it| {
        it.opcode() == Opcode::LLVMAlloca
            && !it.operand(0).is_constant()
            && !lies_on_cycle(it.block())
    }));
    arrays.sort_by_cached_key(|array| closure([array.block()], Block::predecessors).len());
    arrays
}

/// Calls the entry point `free` with `storage` and `sizes` at each return, if `storage` was allocated.
fn free_at_returns<'m>(
    code: &'m Code<'_, '_>,
    free: &str,
    storage: Instruction<'m>,
    sizes: &[Value<'m>],
) {
    let function = storage.function();
    let keep = |&value: &Value<'m>| {
        let slot = function.add_local(value.ty());
        Builder::after(slot).store(value.ty().zero(), slot.value());
        Builder::after(storage).store(value, slot.value());
        (value.ty(), slot.value())
    };
    let slots = Vec::from_iter([storage.value()].iter().chain(sizes).map(keep));
    let ends = function.blocks().map(Block::terminator);
    for end in Vec::from_iter(ends.filter(|it| it.opcode() == Opcode::LLVMRet)) {
        let (jump, freeing) = (end.split_off_head().terminator(), function.add_block());
        let builder = Builder::before(jump);
        let arguments = Vec::from_iter(
            slots
                .iter()
                .map(|&(ty, slot)| builder.load(ty, slot).value()),
        );
        let is_made = builder.compare(Predicate::LLVMIntNE, arguments[0], storage.ty().zero());
        builder.branch(is_made, freeing, end.block());
        jump.erase();
        let builder = Builder::at_end(freeing);
        builder.locate_like(end);
        code.call(&builder, free, &arguments);
        builder.jump(end.block());
    }
}
