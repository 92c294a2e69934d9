//! Undoes clang's choice of the locals that threads share.
//!
//! ```text
//! %x = call @__kmpc_alloc_shared(4)   =>   %x = alloca [4 x i8]
//! %vla = alloca i32, %n               =>   %vla = call @__kmpc_alloc_shared(%n * 4)
//! ```
//!
//! clang misses those in `masked`, `section` and `task`, `firstprivate` aggregates, the variables of SPMD
//! kernels and more, and it moves many that no other thread reaches. Legal since a later pass moves every
//! local that another thread can reach. The buffer of a `scan` is a variable-length array that a region uses.

use anyhow::Result;
use devicertl::protocol::ALIGNMENT;
use devicertl_llvm::{Builder, Call, Function, Instruction, Module, Opcode};

use crate::ir::code::Code;
use crate::ir::local::restores_of;
use crate::ir::marks::Tag;
use crate::ir::names::clang;

/// The driver reserves a frame for every thread that the GPU can hold, and shared memory has no room
/// for more either. A larger local stays with the runtime, which takes it from the heap.
const MOST_STACK_BYTES: i64 = 48 << 10;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let is_save = |call: &Call| call.is_intrinsic("llvm.stacksave");
    for save in function.calls().filter(is_save).collect::<Vec<_>>() {
        share_buffers(code, save)?;
    }
    let is_allocation = |call: &Call| call.target_name() == clang::ALLOCATE_SHARED;
    for call in function.calls().filter(is_allocation).collect::<Vec<_>>() {
        if let Some(bytes) = call
            .operand(0)
            .as_integer()
            .filter(|&bytes| bytes <= MOST_STACK_BYTES)
        {
            put_on_stack(code, call, bytes as u64);
        }
    }
    Ok(())
}

fn put_on_stack<'m>(code: &'m Module<'_>, allocation: Call<'m>, bytes: u64) {
    let function = allocation.function();
    let local = function.add_local(code.context().integer(8).array(bytes));
    local.set_alignment(bytes.next_power_of_two().min(ALIGNMENT as u64) as u32);
    Tag::UnknownAlignment.put_on(local);
    for user in allocation.users().iter().filter_map(|user| user.as_call()) {
        if user.target_name() == clang::FREE_SHARED {
            user.erase();
        }
    }
    allocation.replace_with(Builder::before(*allocation).generic(local.value()));
}

/// The buffer of a `scan` is a variable-length array on the stack of the thread that opens the
/// region. It goes to the data-sharing stack, for as long as the stack pointer is saved.
fn share_buffers<'m>(code: &'m Code<'_, '_>, save: Call<'m>) -> Result<()> {
    let later = std::iter::successors(save.next(), |each| each.next());
    let buffers: Vec<_> = later
        .take_while(|each| {
            each.as_call()
                .is_none_or(|call| call.target() != save.target())
        })
        .filter(|each| each.opcode() == Opcode::LLVMAlloca)
        .collect();
    let restores = restores_of(save);
    let size_type = code.context().integer(64);
    for buffer in buffers {
        let builder = Builder::before(buffer);
        let element = size_type.constant(code.layout().size(buffer.allocated_type()));
        let count = builder.cast(Opcode::LLVMZExt, buffer.operand(0), size_type);
        let bytes = builder.binary(Opcode::LLVMMul, count, element);
        let storage = code.call(&builder, clang::ALLOCATE_SHARED, &[bytes]);
        // Each goes in front of those before it, so that the newest is freed first.
        for restore in &restores {
            let first = std::iter::successors(Some(*restore), |each| each.previous());
            let first = first
                .take_while(|&each| each == *restore || is_free(each))
                .last();
            let builder = Builder::before(first.unwrap_or(*restore));
            code.call(&builder, clang::FREE_SHARED, &[storage.value(), bytes]);
        }
        buffer.replace_local(storage.value())?;
    }
    Ok(())
}

fn is_free(instruction: Instruction<'_>) -> bool {
    instruction
        .as_call()
        .is_some_and(|call| call.target_name() == clang::FREE_SHARED)
}
