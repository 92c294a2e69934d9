//! Combines a block's atomic updates of a scalar or a small array, and updates the original once.
//!
//! ```text
//! loop: atomicrmw add (%bins + %k), 1   =>   fill @partial with 0; barrier
//!                                            loop: atomicrmw add (@partial + %k), 1
//!                                            barrier; for each k: atomicrmw add (%bins + k), @partial[k]
//! ```
//!
//! Each thread keeps its part of a scalar in a register. Legal since nothing can see an update early:
//!
//! - The kernel has no fence, call, volatile access or atomic with a result, and no barrier after an update.
//!   All its atomics of one type have one operator, and OpenMP gives the atomics of one place one type.
//! - A plain access is ordered with no other thread's update, so it can meet only its own thread's. A test
//!   in front of it delivers what is pending at its address.
//! - Floats are added up only if the compile allows reassociation.

mod busy_teams;
mod rewriter;

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Block, Function, Instruction, Module, Opcode, Value};

use crate::analysis::addresses::{root, without_constant_offset};
use crate::analysis::atomics::{blocks_from, only_computes};
use crate::analysis::strided_loops::lies_on_cycle;
use crate::ir::callees::Behaviour;
use crate::ir::marks::Tag;
use crate::ir::source_facts::SourceFact;
use crate::ir::static_loop::without_conversions;
use crate::ir::updates::RelaxedUpdate;
use crate::ir::workspace::{Kind, Workspace};

/// With no more shared memory than this in all, a multiprocessor still holds 16 blocks.
const MOST_SHARED_BYTES: u64 = 8 << 10;
/// More tests of addresses could cost more than updates that are rare.
const MOST_TESTS: u64 = 24;

/// A scalar or an array, with the updates of it.
struct Target<'m> {
    place: Place<'m>,
    updates: Vec<RelaxedUpdate<'m>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Place<'m> {
    /// An argument of the kernel, or a variable in global memory.
    base: Value<'m>,
    offset: i64,
    /// Nothing for a scalar. An update beyond them goes to global memory as before.
    array_bytes: Option<u64>,
}

/// A plain load or store that may meet a target.
#[derive(Clone, Copy)]
struct Access<'m> {
    instruction: Instruction<'m>,
    address: Value<'m>,
    bytes: u64,
}

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let is_planned = workspace.plan.is_some_and(|plan| plan.kind != Kind::Bare);
    let Some(kernel) = workspace.tunable_kernel().filter(|_| is_planned) else {
        return Ok(());
    };
    let targets = targets(workspace, kernel);
    let Some(accesses) = accesses_beside(workspace, &targets) else {
        return Ok(());
    };
    let slots = |it: &Target| {
        Some(it.place.array_bytes? / workspace.layout().size(it.updates[0].value.ty()))
    };
    let most_slots = targets.iter().filter_map(slots).max();
    let can_limit = workspace
        .plan
        .is_some_and(|it| it.league.most_teams.is_some());
    let has_fewer_teams =
        can_limit && most_slots.is_some_and(|it| busy_teams::limit(workspace, kernel, it));
    rewriter::combine(workspace, kernel, &targets, &accesses);
    if has_fewer_teams {
        workspace.note("a short loop is left to few teams, so that each has updates to combine");
    }
    workspace.note("each block combines its atomic updates first");
    workspace.link(&[])?;
    workspace.optimize()
}

fn targets<'m>(module: &'m Module<'_>, kernel: Function<'m>) -> Vec<Target<'m>> {
    let mut targets = Vec::<Target>::new();
    for update in kernel.instructions().filter_map(RelaxedUpdate::blind) {
        let is_exact = !update.operator.rounds() || Tag::Reassociable.is_on(update.instruction);
        let place = (is_exact && lies_on_cycle(update.instruction.block()))
            .then(|| place_of(module, kernel, update));
        let Some(place) = place.flatten() else {
            continue;
        };
        let is_same =
            |it: &&mut Target| it.place == place && it.updates[0].value.ty() == update.value.ty();
        match targets.iter_mut().find(is_same) {
            Some(target) => target.updates.push(update),
            None => targets.push(Target {
                place,
                updates: vec![update],
            }),
        }
    }
    let shared = module
        .variables()
        .into_iter()
        .filter(|it| it.is_in(AddressSpace::Shared));
    let mut bytes: u64 = shared
        .map(|it| module.layout().size(it.content_type()))
        .sum();
    targets.retain(|target| {
        let total = bytes.saturating_add(rewriter::shared_bytes(module, target));
        (total <= MOST_SHARED_BYTES)
            .then(|| bytes = total)
            .is_some()
    });
    targets
}

fn place_of<'m>(
    module: &'m Module<'_>,
    kernel: Function<'m>,
    update: RelaxedUpdate<'m>,
) -> Option<Place<'m>> {
    let (layout, base) = (module.layout(), root(update.address));
    let (whole, mapped) = match base.as_variable() {
        Some(variable) if variable.is_in(AddressSpace::Shared) => return None,
        Some(variable) => (
            Some((
                layout.size(variable.content_type()),
                variable.alignment().into(),
            )),
            None,
        ),
        None => {
            let position = kernel.parameters().iter().position(|&it| it == base)?;
            let mapped = SourceFact::MappedBytes
                .parameters(kernel)
                .into_iter()
                .find(|it| it.0 == position);
            (
                kernel
                    .by_value(position)
                    .is_none()
                    .then(|| kernel.pointee(position))?,
                mapped.map(|it| it.1),
            )
        }
    };
    let place = |offset, array_bytes| Place {
        base,
        offset,
        array_bytes,
    };
    let (element, offset) = without_constant_offset(update.address, layout);
    if element == base {
        return Some(place(offset, None));
    }
    // An array must start where one of its elements could.
    let size = layout.size(update.value.ty());
    if let Some((bytes, _)) = whole.filter(|&(bytes, alignment)| alignment >= size && bytes >= size)
    {
        return Some(place(0, Some(bytes / size * size)));
    }
    let [start, index] = element.operands().collect::<Vec<_>>()[..] else {
        return None;
    };
    let step = layout.size(element.indexed_type());
    let indexed = likely_count(index).and_then(|count| count.checked_mul(step));
    let bytes = indexed.into_iter().chain(mapped).min()? / size * size;
    (start.without_casts() == base && step.is_multiple_of(size) && bytes > 0)
        .then(|| place(offset, Some(bytes)))
}

/// How many values `index` has, as far as its last operations show.
fn likely_count(index: Value<'_>) -> Option<u64> {
    let index = without_conversions(index);
    let constant = || u64::try_from(index.operand(1).as_integer()?).ok();
    match index.operation() {
        Some(Opcode::LLVMAnd) => constant()?.checked_add(1),
        Some(Opcode::LLVMURem | Opcode::LLVMSRem) => constant(),
        Some(Opcode::LLVMLShr) => {
            1u64.checked_shl(index.ty().bits()?.checked_sub(constant()? as u32)?)
        }
        _ => 1u64.checked_shl(index.ty().bits()?),
    }
}

/// The accesses that can follow an update of one of `targets`, unless other code could see it late.
fn accesses_beside<'m>(module: &'m Module<'_>, targets: &[Target<'m>]) -> Option<Vec<Access<'m>>> {
    let updates = || targets.iter().flat_map(|target| &target.updates);
    let kernel = updates().next()?.instruction.function();
    let later = blocks_from(updates().map(|it| it.instruction), Block::successors);
    let sizes = Vec::from_iter(
        targets
            .iter()
            .map(|it| module.layout().size(it.updates[0].value.ty())),
    );
    let (mut accesses, mut tests) = (Vec::new(), 0);
    for instruction in kernel.instructions() {
        let is_later = later.contains(&instruction.block());
        let (address, ty) = match instruction.opcode() {
            Opcode::LLVMLoad => (instruction.operand(0), instruction.ty()),
            Opcode::LLVMStore => (instruction.operand(1), instruction.operand(0).ty()),
            _ if only_computes(instruction) || ends_kernel(instruction) => continue,
            _ if !is_later && is_barrier_or_copy(instruction) => continue,
            _ => {
                let other = RelaxedUpdate::blind(instruction)?;
                let commutes = |it: &RelaxedUpdate| {
                    it.value.ty() != other.value.ty() || it.operator == other.operator
                };
                updates().all(commutes).then_some(())?;
                continue;
            }
        };
        instruction.is_plain_access().then_some(())?;
        let (base, bytes) = (root(address), module.layout().size(ty));
        let is_apart = base.operation() == Some(Opcode::LLVMAlloca)
            || base
                .as_variable()
                .is_some_and(|it| it.never_changes() || it.is_in(AddressSpace::Shared));
        if is_later && !is_apart {
            // Each test is for one element, and an access must not straddle two unnoticed.
            let is_aligned = |&size: &u64| u64::from(instruction.alignment()) >= size.min(bytes);
            sizes.iter().all(is_aligned).then_some(())?;
            tests += sizes.iter().map(|&size| bytes.div_ceil(size)).sum::<u64>();
            accesses.push(Access {
                instruction,
                address,
                bytes,
            });
        }
    }
    (tests <= MOST_TESTS).then_some(accesses)
}

fn ends_kernel(instruction: Instruction<'_>) -> bool {
    instruction
        .as_call()
        .is_some_and(|it| Behaviour::of(it) == Behaviour::Control)
}

fn is_barrier_or_copy(instruction: Instruction<'_>) -> bool {
    instruction
        .as_call()
        .is_some_and(|call| match Behaviour::of(call) {
            Behaviour::Copy | Behaviour::Fill => true,
            Behaviour::Instruction => call.target().is_some_and(|it| it.has("convergent")),
            _ => false,
        })
}
