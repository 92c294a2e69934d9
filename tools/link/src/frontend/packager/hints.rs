//! Hands the link step what makes code faster, and only the host's code or the command line shows.

use std::collections::{BTreeSet, HashMap};

use devicertl_llvm::{Function, Instruction, Module, Opcode, Value};

use super::launches::{Argument, Launch, goes_to_libomptarget, is_first_private};
use crate::analysis::addresses::root;
use crate::ir::kernel::{Environment, Field, parts_from};
use crate::ir::marks::Tag;
use crate::ir::source_facts::SourceFact;
use crate::ir::static_loop::{Construct, StaticInit};

/// Marks the atomics on floats in a file that is compiled with reassociation. They have no flags of their own.
pub fn mark_reassociable(device: &Module<'_>) {
    use Opcode::{LLVMFAdd, LLVMFMul, LLVMFSub};
    for function in device.definitions() {
        // A pragma may take the permission back.
        let is_strict = |it: Instruction| {
            matches!(it.opcode(), LLVMFAdd | LLVMFSub | LLVMFMul) && !it.allows_reassociation()
        };
        if function.text("no-signed-zeros-fp-math").as_deref() == Some("true")
            && !function.instructions().any(is_strict)
        {
            let updates = function
                .instructions()
                .filter(|it| it.update().is_some() && it.ty().is_floating());
            updates.for_each(|it| Tag::Reassociable.put_on(it));
        }
    }
}

/// Tells each kernel which of its arguments are private copies, which are `restrict`, and how large they are.
pub fn mark_arguments(launches: &[Launch<'_, '_>]) {
    let mut by_kernel = HashMap::<Function, Vec<_>>::new();
    for launch in launches {
        by_kernel
            .entry(launch.kernel)
            .or_default()
            .push(launch.arguments().unwrap_or_default());
    }
    for (kernel, launches) in by_kernel {
        let state = |fact: SourceFact, holds: &dyn Fn(&Argument, &[Argument]) -> bool| {
            let of_launch = |all: &Vec<Argument>| {
                BTreeSet::from_iter(
                    all.iter()
                        .filter(|it| holds(it, all))
                        .map(|it| (it.position, it.bytes)),
                )
            };
            let in_all = launches
                .iter()
                .map(of_launch)
                .reduce(|all, each| &all & &each);
            fact.put_on(kernel, &in_all.unwrap_or_default());
        };
        let is_pointer = |it: &Argument| {
            kernel.parameters()[it.position]
                .ty()
                .address_space()
                .is_some()
        };
        state(SourceFact::PrivateArgument, &|it, _| {
            is_first_private(it.map_type)
        });
        state(SourceFact::MappedBytes, &|it, _| {
            it.bytes > 0 && is_pointer(it)
        });
        state(SourceFact::RestrictArgument, &|it, all| {
            is_restricted(it, &Vec::from_iter(all.iter().filter(|it| is_pointer(it))))
                .unwrap_or(false)
        });
    }
}

/// Whether `argument` is a `restrict` parameter of the host's function, and no other of the kernel's
/// `pointers` can be based on it.
fn is_restricted(argument: &Argument<'_>, pointers: &[&Argument<'_>]) -> Option<bool> {
    let (function, index) = (
        argument.value?.as_instruction()?.function(),
        unchanged_parameter(argument.value?)?,
    );
    let is_apart = |value: Value| {
        root(value).as_variable().is_some()
            || root(value).operation() == Some(Opcode::LLVMAlloca)
            || unchanged_parameter(value).is_some_and(|other| other != index)
    };
    let mut others = pointers
        .iter()
        .filter(|it| it.position != argument.position);
    Some(
        function.parameter_has(index, "noalias") && others.all(|it| it.value.is_some_and(is_apart)),
    )
}

/// The position of the parameter that `load` gives, if its function neither assigns to that nor takes its address.
fn unchanged_parameter(load: Value<'_>) -> Option<usize> {
    let home = load.source(Opcode::LLVMLoad)?;
    home.source(Opcode::LLVMAlloca)?;
    let others = home
        .users()
        .into_iter()
        .filter(|&it| it.operation() != Some(Opcode::LLVMLoad) && !is_for_attaching(it));
    let [store] = others.collect::<Vec<_>>()[..] else {
        return None;
    };
    let (function, stored) = (
        store.as_instruction()?.function(),
        store.source(Opcode::LLVMStore)?,
    );
    function.parameters().iter().position(|&it| it == stored)
}

/// Whether `user` stores a pointer's address where only libomptarget reads it, as a `map` of a section does.
fn is_for_attaching(user: Value<'_>) -> bool {
    let is_local = |it: Value| it.operation() == Some(Opcode::LLVMAlloca);
    user.source(Opcode::LLVMStore).is_some_and(is_local)
        && goes_to_libomptarget(root(user.operand(1)))
}

/// Takes from a launch of `teams distribute` the limit of one thread that clang sets for `simd`. True if
/// that changes the host's code.
///
/// The kernel's environment has the same limit, so the launch stays as it is unless the link step raises that.
pub fn leave_block_size_to_kernel(device: &Module<'_>, launch: &Launch<'_, '_>) -> bool {
    let (kernel, is_one) = (launch.kernel, |it: &Instruction| {
        it.operand(0).part(0).and_then(Value::as_integer) == Some(1)
    });
    let is_limited =
        Environment::of(device, &kernel.name()).is_some_and(|it| it.get(Field::MaxThreads) == 1);
    let distributes = |part| !StaticInit::all_in(part, Construct::Distribute).is_empty();
    let store = launch
        .thread_limit()
        .filter(|it| it.operand(0).is_constant() && is_one(it));
    let store =
        store.filter(|_| is_limited && parts_from(kernel, kernel).into_iter().any(distributes));
    store
        .inspect(|it| it.set_operand(0, it.operand(0).ty().zero()))
        .is_some()
}
