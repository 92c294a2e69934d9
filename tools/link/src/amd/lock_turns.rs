//! Makes the lanes of a wave take turns at the code from the setting of a lock to its unsetting.
//!
//! ```text
//! call @omp_set_lock(%lock)           %lanes = call @__kmpc_warp_active_thread_mask()
//! …                             =>    for each lane of %lanes:
//! call @omp_unset_lock(%lock)           if it is this one:  set, …, unset
//!                                       call @__kmpc_syncwarp(%lanes)
//! ```
//!
//! In lockstep, the lane that gets the lock cannot go on while others of its wave wait for it. clang
//! writes such a loop around `critical` itself, and flang does not.
//!
//! Legal if that code is entered only at its start and left only at its end, and no thread meets another
//! in it: then any order of the lanes is one that independent threads could take. Other uses of a lock
//! stay as they are, and the runtime aborts if one would wait for its own wave.

use anyhow::Result;
use devicertl_llvm::{Builder, Call, Function, Instruction, Opcode, Predicate, closure};
use rustc_hash::FxHashSet;

use crate::analysis::calls::with_callees;
use crate::ir::callees::is_compiler_entry;
use crate::ir::code::Code;
use crate::ir::names::clang;

const CRITICAL: [&str; 2] = ["__kmpc_critical", "__kmpc_critical_with_hint"];
const SET: [&str; 2] = ["omp_set_lock", "omp_set_nest_lock"];
const TEST: [&str; 2] = ["omp_test_lock", "omp_test_nest_lock"];
const UNSET: [&str; 3] = [
    "omp_unset_lock",
    "omp_unset_nest_lock",
    "__kmpc_end_critical",
];
const ACTIVE_LANES: &str = "__kmpc_warp_active_thread_mask";
const SYNC_LANES: &str = "__kmpc_syncwarp";
const IS_FIRST_LANE: &str = "__devicertl_is_first_lane";
/// The other entry points in which the caller waits for no lane that is not with it.
const SOLITARY: [&str; 9] = [
    ACTIVE_LANES,
    SYNC_LANES,
    IS_FIRST_LANE,
    clang::THREAD_NUMBER,
    clang::BLOCK_SIZE,
    clang::ALLOCATE_SHARED,
    clang::FREE_SHARED,
    "__kmpc_flush",
    "__kmpc_get_hardware_thread_id_in_block",
];

type Region<'m> = FxHashSet<Instruction<'m>>;

fn calls(instruction: Instruction<'_>, names: &[&str]) -> bool {
    (instruction.as_call()).is_some_and(|call| names.contains(&call.target_name().as_str()))
}

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let has_clangs_loops = function.instructions().any(|it| calls(it, &[SYNC_LANES]));
    let is_start =
        |it: &Instruction| calls(*it, &SET) || calls(*it, &CRITICAL) && !has_clangs_loops;
    let ends = Vec::from_iter(function.instructions().filter(|&it| calls(it, &UNSET)));
    let mut in_turn = Region::default();
    for start in Vec::from_iter(function.instructions().filter(is_start)) {
        let regions = ends
            .iter()
            .filter_map(|&end| Some((end, enclosed(start, end)?)));
        // OpenMP allows no barrier in `critical`.
        if !in_turn.contains(&start)
            && let Some((end, region)) = regions.min_by_key(|(_, region)| region.len())
            && (calls(start, &CRITICAL)
                || !region.iter().filter_map(|it| it.as_call()).any(may_meet))
        {
            take_turns(code, start, end);
            in_turn.extend(region);
        }
    }
    Ok(())
}

/// The code from `start` to `end`, if it has no other way in or out, and unsets all that it sets.
fn enclosed<'m>(start: Instruction<'m>, end: Instruction<'m>) -> Option<Region<'m>> {
    let after = |each: Instruction<'m>| match each.next() {
        _ if each == end => Vec::new(),
        Some(next) => vec![next],
        None => Vec::from_iter(
            each.block()
                .successors()
                .iter()
                .flat_map(|it| it.instructions().next()),
        ),
    };
    let before = |each: Instruction<'m>| match each.previous() {
        Some(previous) => vec![previous],
        None => Vec::from_iter(each.block().predecessors().iter().map(|it| it.terminator())),
    };
    let region = Region::from_iter(closure([start], after));
    let is_sealed = |&each: &Instruction<'m>| {
        let mut users = each
            .users()
            .into_iter()
            .filter_map(|it| it.as_instruction());
        each.opcode() != Opcode::LLVMRet
            && users.all(|user| region.contains(&user))
            && (before(each).iter()).all(|it| region.contains(it) != (each == start))
    };
    let count = |names: &[&str]| region.iter().filter(|&&it| calls(it, names)).count();
    let is_balanced = count(&UNSET) >= count(&SET) + count(&TEST) + count(&CRITICAL);
    (region.contains(&end) && is_balanced && region.iter().all(is_sealed)).then_some(region)
}

/// Whether `call` may wait for other threads, other than for a lock.
fn may_meet(call: Call<'_>) -> bool {
    let is_collective = |call: Call| match call.target() {
        None => true,
        Some(callee) if callee.is_intrinsic() => call.is_convergent(),
        Some(callee) => {
            let name = callee.name();
            let is_known = [&SOLITARY[..], &CRITICAL, &UNSET]
                .concat()
                .contains(&name.as_str());
            name.starts_with("ompx_") || is_compiler_entry(&name) && !is_known
        }
    };
    let callees = call.target().into_iter().flat_map(with_callees);
    is_collective(call)
        || (callees.filter(|it| it.is_defined())).any(|it| it.calls().any(is_collective))
}

fn take_turns<'m>(code: &'m Code<'_, '_>, start: Instruction<'m>, end: Instruction<'m>) {
    let entry = start.split_off_head();
    let rest = end.next().expect("a call does not end its block");
    let last = rest.split_off_head();
    let (first, exit) = (start.block(), rest.block());
    let (head, latch) = (first.insert_before(), exit.insert_before());
    entry.redirect(first, head);
    last.redirect(exit, latch);

    let lanes = code
        .call(&Builder::before(entry.terminator()), ACTIVE_LANES, &[])
        .value();
    let [at_head, at_latch] = [head, latch].map(Builder::at_end);
    at_head.locate_like(start);
    at_latch.locate_like(end);
    let waiting = at_head.phi(lanes.ty());
    let is_first = code.call(&at_head, IS_FIRST_LANE, &[waiting.value()]);
    at_head.branch(is_first.value(), first, latch);

    code.call(&at_latch, SYNC_LANES, &[lanes]);
    let less_one = at_latch.binary(Opcode::LLVMSub, waiting.value(), lanes.ty().constant(1));
    let others = at_latch.binary(Opcode::LLVMAnd, waiting.value(), less_one);
    at_latch.branch(
        at_latch.compare(Predicate::LLVMIntNE, others, lanes.ty().zero()),
        head,
        exit,
    );
    waiting.add_incoming(lanes, entry);
    waiting.add_incoming(others, latch);
}
