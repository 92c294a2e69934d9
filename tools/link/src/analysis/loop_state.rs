//! Whether the program could tell which iterations of a loop share a thread or a team.
//!
//! It can if a private variable has a value before the loop, and one iteration leaves it for the next.

use devicertl_llvm::{Block, Function, Instruction, Module, Opcode, Value, closure};
use rustc_hash::FxHashSet;

use super::calls::reached_from;
use super::effects::Analysis;
use super::points_to::{Object, Objects, PointsTo, View};
use crate::ir::calls::Reduce;
use crate::ir::names::is_bookkeeping;

pub type Blocks<'m> = FxHashSet<Block<'m>>;

/// Does `work` with the effects of `function` and all that it runs, as the source sees them.
pub fn with_effects<'m, T>(
    module: &'m Module<'_>,
    function: Function<'m>,
    work: impl FnOnce(&Analysis<'_, 'm>) -> T,
) -> T {
    let functions = reached_from([function]);
    let points_to = PointsTo::of(module, &functions, View::Constructs);
    work(&Analysis::of(&functions, function, &points_to))
}

/// The blocks of the loop that starts at `start`, and whose iterations end at `steps`.
pub fn blocks_of<'m>(start: Instruction<'m>, steps: &[Instruction<'m>]) -> Blocks<'m> {
    let around = |next: fn(Block<'m>) -> Vec<Block<'m>>| {
        closure(steps.iter().map(|step| step.block()), |block| {
            Vec::from_iter(next(block).into_iter().filter(|&it| it != start.block()))
        })
    };
    &around(Block::successors) & &around(Block::predecessors)
}

/// The private variables of the reductions in `function`.
pub fn reduction_variables<'m>(points_to: &PointsTo<'m>, function: Function<'m>) -> Objects {
    let lists = Reduce::all_in(function).into_iter().map(Reduce::list);
    points_to.with_contents(lists.flat_map(|list| points_to.objects(list)).collect())
}

/// Whether a local other than a reduction's may carry a value from before the loop with these `blocks`
/// through its iterations.
pub fn carries_state<'m>(
    module: &'m Module<'_>,
    analysis: &Analysis<'_, 'm>,
    blocks: &Blocks<'m>,
) -> bool {
    let Some(function) = blocks.iter().next().map(|block| block.function()) else {
        return true;
    };
    let writes = |blocks: &Blocks<'m>| {
        let code = blocks.iter().flat_map(|block| block.instructions());
        analysis.of_all(code).access.writes
    };
    let earlier = &closure(blocks.iter().copied(), Block::predecessors) - blocks;
    let (set_before, set_inside) = (writes(&earlier), writes(blocks));
    let reduced = reduction_variables(analysis.points_to, function);
    let is_entered = |block: &&Block| block.predecessors().iter().any(|it| !blocks.contains(it));
    let starts = Vec::from_iter(blocks.iter().filter(is_entered).map(|block| block.start()));

    let mut locals = analysis.points_to.locals();
    locals.any(|(object, address, owner)| {
        let is_users = owner == function && !is_bookkeeping(&address.name());
        is_users
            && set_before.contains(&object)
            && !reduced.contains(&object)
            && (analysis.points_to.escaped().contains(&object)
                || set_inside.contains(&object)
                    && is_read_before_set(module, analysis, (object, address), &starts, |it| {
                        blocks.contains(&it)
                    }))
    })
}

/// Whether some way from one of `starts`, through blocks that are `within`, may read the local
/// `object` at `address` before a store has replaced all of it.
pub fn is_read_before_set<'m>(
    module: &'m Module<'_>,
    analysis: &Analysis<'_, 'm>,
    (object, address): (Object, Value<'m>),
    starts: &[Instruction<'m>],
    within: impl Fn(Block<'m>) -> bool,
) -> bool {
    let replaces = |store: Instruction<'m>| {
        let stored = store.source(Opcode::LLVMStore);
        stored.is_some_and(|stored| {
            store.operand(1).without_casts() == address && fills(module, stored, address)
        })
    };
    let (mut pending, mut seen) = (starts.to_vec(), Blocks::default());
    'ways: while let Some(start) = pending.pop() {
        for instruction in std::iter::successors(Some(start), |each| each.next()) {
            if (analysis.of_instruction(instruction).access.reads).contains(&object) {
                return true;
            } else if replaces(instruction) {
                continue 'ways;
            }
        }
        let next = start.block().successors().into_iter();
        pending.extend((next.filter(|&it| within(it) && seen.insert(it))).map(Block::start));
    }
    false
}

/// Whether `stored` is all that the local at `address` holds.
fn fills(module: &Module<'_>, stored: Value<'_>, address: Value<'_>) -> bool {
    let bytes = module.layout().size(stored.ty());
    match (address.as_call(), address.as_instruction()) {
        (Some(allocation), _) => allocation.operand(0).as_integer() == Some(bytes as i64),
        // clang keeps a captured scalar of any type in an integer of eight bytes.
        (_, Some(local)) => {
            let ty = local.allocated_type();
            ty.bits().is_some() || module.layout().size(ty) == bytes
        }
        _ => false,
    }
}
