//! Passes a C++ object by value as the very one that the caller constructs and destroys.
//!
//! ```text
//! call @take(ptr byval(%Owner) %agg.tmp)   =>   call @take.1(ptr %agg.tmp)
//! call %f(ptr byval(%Owner) %agg.tmp)      =>   call %f(ptr %agg.tmp)
//! call %f(ptr byval(%Point) %variable)     =>   %copy = alloca; memcpy(%copy, %variable); call %f(ptr %copy)
//! ```
//!
//! For NVIDIA, clang gives the callee a copy of the bytes. A pointer into the object then leads to the
//! caller's, and what the callee moves out is destroyed twice. Legal since the argument is a temporary
//! that clang has made for this call. A direct call goes to a version of its callee that takes the
//! address. If any call through a pointer passes an object, then all such calls and all their callees change.

use anyhow::{Result, ensure};
use devicertl_llvm::{Builder, Call, Callee, Function, Opcode, Value};
use rustc_hash::FxHashMap;

use crate::analysis::calls::is_address_taken;
use crate::ir::callees::Behaviour;
use crate::ir::calls::adopt_helper;
use crate::ir::code::{Code, Program};
use crate::ir::marks::Origin;
use crate::ir::names::is_named;
use crate::ir::naming::locate;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let mut versions = Versions {
        code: program,
        made: FxHashMap::default(),
        pending: program.definitions(),
    };
    let mut calls = versions
        .pending
        .iter()
        .flat_map(|function| function.calls());
    let by_pointer = calls.find(|&call| is_by_pointer(call) && !objects_of(call).is_empty());
    if let Some(call) = by_pointer {
        ensure!(
            program.foreign.files.is_empty(),
            "{} passes a C++ object by value through a pointer, which machine code in the link would \
             copy as bytes. Pass a reference, or compile every object with `devicertl cc`.",
            locate(*call)
        );
        versions.replace_addresses();
    }
    while let Some(function) = versions.pending.pop() {
        for call in Vec::from_iter(function.calls()) {
            if by_pointer.is_some() && is_by_pointer(call) {
                pass_addresses(program, call);
            } else if let Some(callee) = call.target().filter(|&it| Origin::Clang.wrote(it)) {
                let objects = objects_of(call);
                // The version of a recursive function must be copied before this call changes.
                call.set_callee(versions.of(callee, objects.clone()).value());
                objects.iter().for_each(|&index| call.pass_address(index));
            }
        }
    }
    Ok(())
}

struct Versions<'m, 'a, 'c> {
    code: &'m Code<'a, 'c>,
    made: FxHashMap<(Function<'m>, Vec<usize>), Function<'m>>,
    /// The functions whose calls have yet to be looked at.
    pending: Vec<Function<'m>>,
}

impl<'m> Versions<'m, '_, '_> {
    /// The version of `function` that takes addresses for the parameters at these `positions`.
    fn of(&mut self, function: Function<'m>, positions: Vec<usize>) -> Function<'m> {
        if positions.is_empty() {
            return function;
        }
        let Self {
            code,
            made,
            pending,
        } = self;
        *made
            .entry((function, positions.clone()))
            .or_insert_with(|| {
                let version = code.copy_function(function, &function.name());
                positions.iter().for_each(|&it| version.take_address(it));
                pending.push(version);
                version
            })
    }

    /// Has every pointer to a function with by-value parameters lead to one that takes addresses.
    fn replace_addresses(&mut self) {
        for function in self.code.functions() {
            let mut copied = Vec::from_iter(0..function.parameters().len());
            copied.retain(|&index| function.by_value(index).is_some());
            if copied.is_empty() || !is_address_taken(function) {
                continue;
            }
            let successor = match Origin::Clang.wrote(function) {
                true => self.of(function, copied),
                false => self.adapter(function),
            };
            let calls = function.call_sites();
            function.replace_uses(successor.value());
            calls
                .iter()
                .for_each(|call| call.set_callee(function.value()));
        }
    }

    /// A function that takes addresses, and calls `function`, which is not clang's, with copies.
    fn adapter(&self, function: Function<'m>) -> Function<'m> {
        let adapter = self
            .code
            .add_function("by_address", function.content_type());
        adopt_helper(adapter, function);
        let builder = Builder::at_end(adapter.add_block());
        let call = builder.call(function, &adapter.parameters());
        call.pass_copies_like(function);
        builder.give_back(call.value());
        adapter
    }
}

fn is_by_pointer(call: Call<'_>) -> bool {
    matches!(call.callee(), Callee::Pointer)
}

/// The positions of the arguments of `call` that must not be copied.
fn objects_of(call: Call<'_>) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..call.arguments().len());
    positions.retain(|&index| call.by_value(index).is_some() && is_object(call, index));
    positions.retain(|&index| call.target().is_none_or(|it| it.by_value(index).is_some()));
    positions
}

/// Whether the argument at `index` is a temporary whose address the program sees, as its constructor
/// or destructor does. A thunk passes on the address that it was given.
fn is_object(call: Call<'_>, index: usize) -> bool {
    let (argument, caller) = (call.operand(index), call.function());
    if let Some(position) = caller.parameters().iter().position(|&it| it == argument) {
        return Origin::Clang.wrote(caller) && caller.by_value(position).is_none();
    }
    is_named(&argument.name(), "agg.tmp") && is_observed(argument, call)
}

/// Whether `address` goes anywhere but into accesses, and into `call`.
fn is_observed<'m>(address: Value<'m>, call: Call<'m>) -> bool {
    address
        .users()
        .into_iter()
        .any(|user| match user.operation() {
            Some(Opcode::LLVMLoad) => false,
            Some(Opcode::LLVMStore) => user.operand(0) == address,
            Some(Opcode::LLVMGetElementPtr) => is_observed(user, call),
            _ => user.as_call().is_none_or(|other| {
                let is_access = matches!(
                    Behaviour::of(other),
                    Behaviour::Copy | Behaviour::Fill | Behaviour::Hint
                );
                other != call && !is_access
            }),
        })
}

/// Has a call through a pointer pass addresses, of its own copies where the callee must get one.
fn pass_addresses<'m>(code: &'m Code<'_, '_>, call: Call<'m>) {
    // The back end copies the variable arguments.
    for index in 0..call.called_type().parameter_count() {
        let Some(ty) = call.by_value(index) else {
            continue;
        };
        if !is_object(call, index) {
            let (builder, layout) = (Builder::before(*call), code.layout());
            let stated = call.argument_alignment(index as u32).map(|it| it as u32);
            let copy = call.function().add_local(ty);
            copy.set_alignment(stated.unwrap_or(layout.alignment(ty)));
            builder.copy(
                copy.value(),
                call.operand(index),
                layout.size(ty),
                copy.alignment(),
            );
            call.set_operand(index, copy.value());
        }
        call.pass_address(index);
    }
}
