//! Keeps a small private array in registers although a loop indexes it by its data.
//!
//! ```text
//! %x = load %array[%i]   =>   %x = select (%i == 1), (load %array[1]), (load %array[0])
//! ```
//!
//! On the stack, the lanes of a warp touch as many lines as they have indices, and each store goes on to
//! the second-level cache. A choice among all elements is more instructions, and less time. Legal if the
//! array's address goes nowhere else, and each access is of one whole element.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Instruction, Layout, Module, Opcode, Predicate, Value};

use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::callees::Behaviour;
use crate::ir::workspace::Workspace;

const MOST_ELEMENTS: u64 = 8;
const MOST_BYTES: u64 = 64;
/// Each becomes a comparison and a choice for every element.
const MOST_ACCESSES: usize = 4;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let functions = workspace.tunable_functions().into_iter();
    if functions
        .filter(|&it| choose_among_elements(workspace, it))
        .count()
        > 0
    {
        workspace.take_locals_apart()?;
    }
    Ok(())
}

/// True if anything has changed.
fn choose_among_elements<'m>(module: &'m Module<'_>, function: Function<'m>) -> bool {
    let (layout, mut has_changed) = (module.layout(), false);
    let locals = function.entry().instructions();
    for local in Vec::from_iter(locals.filter(|it| it.opcode() == Opcode::LLVMAlloca)) {
        let bytes = layout.size(local.allocated_type());
        let is_small = bytes <= MOST_BYTES && local.operand(0).as_integer() == Some(1);
        let Some(accesses) = is_small.then(|| indexed_accesses(local, layout)).flatten() else {
            continue;
        };
        // Alignment shows that an access starts at an element.
        let is_of_element = |&access: &Instruction| {
            let size = layout.size(accessed(access).1.ty());
            let alignment = access.alignment().min(local.alignment());
            size.is_power_of_two()
                && size <= alignment.into()
                && (1..=MOST_ELEMENTS).contains(&(bytes / size))
        };
        if accesses.len() <= MOST_ACCESSES
            && accesses.iter().all(is_of_element)
            && accesses.iter().any(|access| lies_on_cycle(access.block()))
        {
            accesses
                .into_iter()
                .for_each(|access| spell_out(module, access, local));
            has_changed = true;
        }
    }
    has_changed
}

/// The address and the value of a load or store.
fn accessed(access: Instruction<'_>) -> (Value<'_>, Value<'_>) {
    match access.opcode() {
        Opcode::LLVMStore => (access.operand(1), access.operand(0)),
        _ => (access.operand(0), access.value()),
    }
}

/// The loads and stores of `local` at a varying offset, if nothing else keeps it in memory.
fn indexed_accesses<'m>(
    local: Instruction<'m>,
    layout: Layout<'_>,
) -> Option<Vec<Instruction<'m>>> {
    let (mut accesses, mut pending) = (Vec::new(), vec![(local.value(), false)]);
    while let Some((address, varies)) = pending.pop() {
        for user in address.users() {
            let user = user.as_instruction()?;
            let is_fixed_block = user.as_call().is_some_and(|call| {
                matches!(Behaviour::of(call), Behaviour::Copy | Behaviour::Fill)
                    && call.arguments().get(2).is_some_and(|it| it.is_constant())
                    && !varies
            });
            match user.opcode() {
                Opcode::LLVMAddrSpaceCast => pending.push((user.value(), varies)),
                Opcode::LLVMGetElementPtr => pending.push((
                    user.value(),
                    varies || user.constant_offset(layout).is_none(),
                )),
                Opcode::LLVMLoad | Opcode::LLVMStore
                    if user.is_plain_access() && accessed(user).1 != address =>
                {
                    accesses.extend(varies.then_some(user))
                }
                _ if user.is_lifetime_marker() || is_fixed_block => {}
                _ => return None,
            }
        }
    }
    Some(accesses)
}

fn spell_out<'m>(module: &'m Module<'_>, access: Instruction<'m>, local: Instruction<'m>) {
    let (builder, word) = (Builder::before(access), module.context().integer(64));
    let ((address, value), layout) = (accessed(access), module.layout());
    let start = match address.ty() == local.ty() {
        true => local.value(),
        false => builder.cast(Opcode::LLVMAddrSpaceCast, local.value(), address.ty()),
    };
    let [low, high] = [start, address].map(|it| builder.cast(Opcode::LLVMPtrToInt, it, word));
    let (offset, size) = (
        builder.binary(Opcode::LLVMSub, high, low),
        layout.size(value.ty()),
    );
    let mut loaded = None;
    for own in (0..layout.size(local.allocated_type()) / size).map(|index| index * size) {
        let is_meant = builder.compare(Predicate::LLVMIntEQ, offset, word.constant(own));
        let element = builder.offset(start, own);
        let old = builder.load(value.ty(), element).value();
        match access.opcode() {
            Opcode::LLVMStore => _ = builder.store(builder.select(is_meant, value, old), element),
            _ => loaded = Some(loaded.map_or(old, |other| builder.select(is_meant, old, other))),
        }
    }
    match loaded {
        Some(value) => access.replace_with(value),
        None => access.erase(),
    }
}
