//! Moves automatic arrays off the stack, where no other thread could reach one and a large one would overflow.
//!
//! ```text
//! %a = alloca float, %n   =>   %a = call @__kmpc_alloc_shared(%n * 4)      ; if regions may see it
//!                         =>   %a = call @__devicertl_allocate_temporary(…) ; else: the stack, or if large the heap
//! ```
//!
//! Each is freed at the returns. Legal for an array that a call makes at most once.

use anyhow::Result;
use devicertl_llvm::{Block, Builder, Function, Instruction, Opcode, Predicate, Value, closure};

use crate::analysis::calls::with_callers;
use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::code::{Code, Program};
use crate::ir::marks::Origin;
use crate::ir::names::{clang, entry};

/// What one function's arrays may take of the 8 KiB that a kernel with `alloca` gets at least.
const STACK_BYTES: u64 = 4 << 10;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let openers = with_callers(program.function(clang::PARALLEL));
    for function in program.definitions() {
        if Origin::Flang.wrote(function) {
            place(program, function, openers.contains(&function))?;
        }
    }
    Ok(())
}

/// Moves the arrays of `function`. If it `opens_regions`, they go where clang puts a shared one.
/// Otherwise they stay, unless they turn out large.
fn place<'m>(code: &'m Code<'_, '_>, function: Function<'m>, opens_regions: bool) -> Result<()> {
    let (arrays, word) = (made_once(function), code.context().integer(64));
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
            let limit = word.constant(STACK_BYTES / arrays.len() as u64);
            let fits = builder.compare(Predicate::LLVMIntULE, bytes, limit);
            array.set_operand(0, builder.select(fits, count, count.ty().zero()));
            let arguments = [code.context().pointer().poison(), limit, bytes];
            let storage = code.call(
                &Builder::after(array),
                entry::ALLOCATE_TEMPORARY,
                &arguments,
            );
            array.redirect_pointer(storage.value())?;
            storage.set_operand(0, Builder::after(array).generic(array.value()));
            free_at_returns(code, entry::FREE_TEMPORARY, *storage, &[limit, bytes]);
        }
    }
    Ok(())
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
