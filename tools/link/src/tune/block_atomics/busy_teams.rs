//! Leaves a short loop to so few teams that each has many updates to combine.
//!
//! ```text
//! %teams = nctaid.x   =>   %teams = min(nctaid.x, iterations / (12 * slots) + 1); if ctaid.x >= %teams: return
//! ```
//!
//! Legal for a kernel whose teams `size-records` may limit: it then runs as a launch of that many would.
//! It pays only if an iteration does little else, since the other teams' threads stay idle.

use devicertl_llvm::{Builder, Copies, Function, Opcode, Predicate};

use crate::analysis::strided_loops::{Strided, is_uniform};
use crate::ir::code::Code;
use crate::ir::strided_loop::recompute;

/// A team makes about this many updates for each that it delivers.
const UPDATES_FOR_SLOT: u64 = 12;
const MOST_INSTRUCTIONS: usize = 32;
const TEAMS: &str = "llvm.nvvm.read.ptx.sreg.nctaid.x";
const TEAM: &str = "llvm.nvvm.read.ptx.sreg.ctaid.x";

/// Limits the teams of `kernel`, each of which delivers up to that many `slots`. False if that would not pay.
pub fn limit<'m>(code: &'m Code<'_, '_>, kernel: Function<'m>, slots: u64) -> bool {
    let [only] = &Strided::all_in(kernel)[..] else {
        return false;
    };
    let calls = Vec::from_iter(kernel.calls().filter(|it| it.is_intrinsic(TEAMS)));
    let is_light = only.instructions().count() <= MOST_INSTRUCTIONS && !only.has_inner_loop();
    if !is_light || !is_uniform(only.limit) || calls.is_empty() {
        return false;
    }
    let mut code_after_locals = kernel.entry().instructions();
    let start = code_after_locals.find(|it| it.opcode() != Opcode::LLVMAlloca);
    let start = start.expect("a block has a terminator");
    let builder = Builder::before(start);
    let [launched, own] =
        [TEAMS, TEAM].map(|it| builder.call(code.intrinsic(it, &[]), &[]).value());
    let iterations = builder.freeze(recompute(only.limit, &builder, &mut Copies::default()));
    let share = iterations.ty().constant(UPDATES_FOR_SLOT * slots);
    let further = builder.binary(Opcode::LLVMUDiv, iterations, share);
    let widened = builder.cast(Opcode::LLVMZExt, launched, further.ty());
    let is_short = builder.compare(Predicate::LLVMIntULT, further, widened);
    let further = builder.cast(Opcode::LLVMTrunc, further, launched.ty());
    let needed = builder.binary(Opcode::LLVMAdd, further, launched.ty().constant(1));
    let teams = builder.select(is_short, needed, launched);
    let is_idle = builder.compare(Predicate::LLVMIntUGE, own, teams);
    let head = start.split_off_head();
    let exit = kernel.add_block();
    Builder::at_end(exit).finish();
    head.terminator().erase();
    Builder::at_end(head).branch(is_idle, exit, start.block());
    calls.into_iter().for_each(|it| it.replace_with(teams));
    true
}
