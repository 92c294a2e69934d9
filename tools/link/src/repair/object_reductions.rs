//! Reduces objects where they are, if moving their bytes to another thread could break them.
//!
//! ```text
//! %r = call @__kmpc_nvptx_parallel_reduce_nowait_v2(…)   turn:  br (call @__devicertl_has_turn(%t)), %combine, %next
//! br (%r == 1), %combine, %done                     =>   combine: …; br %next
//! combine: …; br %done                                   next:  br (call @__devicertl_end_turn(%t++)), %turn, %done
//! ```
//!
//! Every thread combines its own copy with the original, in the order of the threads' numbers. Teams do
//! so under a lock. Legal for any reduction, since OpenMP leaves the order open, but slow. So it is done
//! only for a struct that has a pointer, or that may hold the address of a local in some other form.

use anyhow::{Result, bail};
use devicertl_llvm::{Block, Builder, Function, Instruction, Opcode, Type};

use crate::analysis::calls::reached_from;
use crate::analysis::points_to::{ELSEWHERE, PointsTo, View};
use crate::ir::calls::{Reduce, Scope};
use crate::ir::code::Code;
use crate::ir::naming::locate;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let mut reductions = Reduce::all_in(function);
    reductions.retain(|&reduce| !can_move(code, reduce));
    for reduce in reductions {
        let Some((branch, done)) = reduce.combination() else {
            bail!(
                "{} reduces an object that cannot be moved as bytes, in a form that the link step \
                 does not know. Combine the objects in a `critical` construct.",
                locate(*reduce.call)
            );
        };
        let next = done.insert_before();
        for block in done.predecessors() {
            block.redirect(done, next);
        }
        let at_next = Builder::at_end(next);
        at_next.locate_like(*reduce.call);
        match reduce.scope {
            Scope::Team => take_turns(code, branch, (&at_next, done)),
            Scope::League => {
                let builder = Builder::before(*reduce.call);
                code.call(&builder, "__devicertl_begin_league_turn", &[]);
                code.call(&at_next, "__devicertl_end_league_turn", &[]);
                at_next.jump(done);
            }
        }
        reduce.replace_with(code.number(1u32));
    }
    Ok(())
}

/// Runs `branch` once for each thread, and has that thread alone take its first edge.
fn take_turns<'m>(
    code: &'m Code<'_, '_>,
    branch: Instruction<'m>,
    (at_next, done): (&Builder<'m>, Block<'m>),
) {
    let before = branch.split_off_head();
    let builder = Builder::before(branch);
    let turn = builder.phi(code.context().integer(32));
    let has_turn = code.call(&builder, "__devicertl_has_turn", &[turn.value()]);
    branch.set_operand(0, has_turn.value());

    let has_next = code.call(at_next, "__devicertl_end_turn", &[turn.value()]);
    let next = at_next.binary(Opcode::LLVMAdd, turn.value(), code.number(1u32));
    let latch = at_next.branch(has_next.value(), branch.block(), done);
    turn.add_incoming(code.number(0u32), before);
    turn.add_incoming(next, latch.block());
}

/// Whether a copy of the bytes of each variable of `reduce` is as good as the variable.
fn can_move<'m>(code: &'m Code<'_, '_>, reduce: Reduce<'m>) -> bool {
    let types = reduce.remote_copies().into_iter();
    let mut structs = Vec::from_iter(types.map(|copy| innermost_element(copy.allocated_type())));
    structs.retain(|ty| ty.fields().is_some());
    if structs.is_empty() {
        return true;
    }
    if structs.into_iter().any(has_pointer) {
        return false;
    }
    let functions = reached_from([reduce.call.function()]);
    let points_to = PointsTo::of(code, &functions, View::Constructs);
    let mut variables = points_to.contents(&points_to.objects(reduce.list()));
    variables.remove(&ELSEWHERE);
    (points_to.contents(&variables).into_iter()).all(|held| held == ELSEWHERE)
}

fn innermost_element(ty: Type<'_>) -> Type<'_> {
    ty.element().map_or(ty, innermost_element)
}

fn has_pointer(ty: Type<'_>) -> bool {
    let ty = innermost_element(ty);
    ty.address_space().is_some() || ty.fields().into_iter().flatten().any(has_pointer)
}
