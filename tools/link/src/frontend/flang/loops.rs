//! Writes out the loops whose body flang passes to the runtime, which has no such entry points.
//!
//! ```text
//! call @__kmpc_for_static_loop_4u(…, @body, %captures, %trips, …)
//!   =>   a strided loop around   call @body(%index, %captures)
//!        call @__kmpc_barrier(…)
//! ```
//!
//! Legal without chunk sizes, since any mapping is then allowed. flang leaves the barrier of a `do` out
//! of device code, so one follows unless the loop has `nowait` or the threads meet next anyway.

use anyhow::Result;
use devicertl::protocol::Among;
use devicertl_fortran::NOWAIT_MARK;
use devicertl_llvm::{Builder, Call, Function, Instruction, Opcode, Predicate, Value};

use crate::ir::calls::{Fork, Reduce, Scope};
use crate::ir::code::Code;
use crate::ir::marks::{CombinedLoop, Mark};
use crate::ir::names::clang;
use crate::ir::strided_loop::{Bounds, IndexType, StridedLoop};

pub const COMBINED_LOOP: &str = "__kmpc_distribute_for_static_loop_";
const ENTRY_POINTS: [(&str, Among); 3] = [
    ("__kmpc_for_static_loop_", Among::TeamThreads),
    ("__kmpc_distribute_static_loop_", Among::Teams),
    (COMBINED_LOOP, Among::LeagueThreads),
];

// The arguments that all three start with, after the position in the source.
const BODY: usize = 1;
const CAPTURES: usize = 2;
const TRIPS: usize = 3;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    for call in function.calls().collect::<Vec<_>>() {
        let kind = |&(stem, among): &(&str, Among)| Some((IndexType::of_call(call, stem)?, among));
        let Some((ty, among)) = ENTRY_POINTS.iter().find_map(kind) else {
            continue;
        };
        let body = call.operand(BODY).as_function();
        let has_nowait = body.is_some_and(take_nowait_mark);
        if among == Among::TeamThreads && !has_nowait && !is_followed_by_wait(call) {
            let (builder, source) = (Builder::after(*call), call.operand(0));
            let number = code.call(&builder, clang::THREAD_NUMBER, &[source]);
            code.call(&builder, clang::BARRIER, &[source, number.value()]);
        }
        // The team's size, where there is one, comes before the chunk sizes, and a promise after them.
        let arguments = call.arguments();
        let first_chunk = TRIPS + if among == Among::Teams { 1 } else { 2 };
        let chunks = &arguments[first_chunk..arguments.len() - 1];
        if let Some(body) = body
            && chunks.iter().all(|chunk| chunk.is_zero())
        {
            write_out(code, call, body, (ty, among));
            call.erase();
            let size = arguments[TRIPS + 1].as_call();
            size.filter(|it| it.users().is_empty())
                .inspect(|it| it.erase());
        }
    }
    Ok(())
}

/// Whether the Fortran stage has marked `body` as that of a loop with `nowait`.
fn take_nowait_mark(body: Function<'_>) -> bool {
    let mark = body.calls().find(|it| it.target_name() == NOWAIT_MARK);
    mark.inspect(|it| it.erase()).is_some()
}

/// Whether the team's threads next wait for each other anyway: for a reduction, or at the region's end.
fn is_followed_by_wait<'m>(call: Call<'m>) -> bool {
    let is_region = (call.function().users().into_iter()).any(|user| Fork::of(user).is_some());
    let after = |each: &Instruction<'m>| match (each.next(), &each.block().successors()[..]) {
        (None, &[next]) if next.predecessors().len() == 1 => Some(next.start()),
        (next, _) => next,
    };
    let is_private = |address: Value| {
        let base = address.source(Opcode::LLVMGetElementPtr).unwrap_or(address);
        base.without_casts().operation() == Some(Opcode::LLVMAlloca)
    };
    let mut code = std::iter::successors(call.next(), after);
    let event = code.find(|each| match each.opcode() {
        Opcode::LLVMStore => !is_private(each.operand(1)),
        Opcode::LLVMBr | Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast => false,
        _ => true,
    });
    event.is_some_and(|event| match event.as_call() {
        Some(call) => Reduce::of(call).is_some_and(|reduce| reduce.scope == Scope::Team),
        None => is_region && event.opcode() == Opcode::LLVMRet,
    })
}

/// Writes the loop of `call` in front of it, with a stride that the runtime gives.
fn write_out<'m>(
    code: &'m Code<'_, '_>,
    call: Call<'m>,
    body: Function<'m>,
    (ty, among): (IndexType, Among),
) {
    let (function, trips) = (call.function(), call.operand(TRIPS));
    let (before, done) = (call.split_off_head(), call.block());
    before.terminator().erase();
    let [start, turn] = [(); 2].map(|()| done.insert_before());
    let [at_before, at_start, at_turn] = [before, start, turn].map(Builder::at_end);
    for builder in [&at_before, &at_start, &at_turn] {
        builder.locate_like(*call);
    }
    let count = trips.ty();
    let [is_last, lower, upper] = [code.context().integer(32), count, count]
        .map(|ty| at_before.generic(function.add_local(ty).value()));
    let is_empty = at_before.compare(Predicate::LLVMIntEQ, trips, count.zero());
    at_before.branch(is_empty, done, start);

    at_start.store(count.zero(), lower);
    let last = at_start.binary(Opcode::LLVMSub, trips, count.constant(1));
    at_start.store(last, upper);
    let bounds = Bounds {
        is_last,
        lower,
        upper,
        ty,
    };
    let jump = at_start.jump(turn);
    let strided = StridedLoop::begin(code, jump, among, bounds);
    Builder::before(jump).branch(strided.has_work, turn, done);
    jump.erase();

    let index = at_turn.load(count, lower).value();
    at_turn.call(body, &[index, call.operand(CAPTURES)]);
    strided.repeat(code, at_turn.jump(done), lower, [turn, done]);

    if among == Among::LeagueThreads {
        mark_region(function);
    }
}

/// flang may outline a loop further. The mark belongs on the region that it ends up in.
fn mark_region(function: Function<'_>) {
    match function.call_sites()[..] {
        [call] if function.users().len() == 1 && !call.function().is_kernel() => {
            mark_region(call.function())
        }
        _ => CombinedLoop::Strided.put_on(function),
    }
}
