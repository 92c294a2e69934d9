//! Restores the `distribute` part that clang 23 leaves out of a combined loop with a reduction.
//!
//! ```text
//! store 0, %.omp.is_last                     call @__devicertl_distribute_all_4u(…, %.omp.is_last, …)
//! call @__kmpc_parallel_60(…)          =>    call @__kmpc_parallel_60(…)
//!
//! %i = load %.omp.iv   ; never set     =>    a strided loop among the teams, around the same body
//! ```
//!
//! The first form has lost the flag that tells a team to copy out `lastprivate` variables. The second
//! is a `teams loop` without a parallel part, of which no loop is left at all. Legal since the function
//! has the variables of a `distribute` loop and no call that starts one, which no other code has.

use anyhow::{Context, Result};
use devicertl::protocol::Among;
use devicertl_llvm::{Builder, Function, Instruction, Opcode, Value};
use devicertl_toolkit::Release;

use crate::ir::calls::Fork;
use crate::ir::code::Code;
use crate::ir::kernel::local_named;
use crate::ir::names::is_named;
use crate::ir::naming::describe;
use crate::ir::static_loop::{Construct, StaticInit};
use crate::ir::strided_loop::{self, Bounds, IndexType, StridedLoop};

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let is_in_use = code.options.release >= Release::CLANG_23;
    let Some(lost) = is_in_use.then(|| LostLoop::of(function)).flatten() else {
        return Ok(());
    };
    if let Some(start) = lost.first_use_of_unset_index() {
        return lost.write_out(code, start).with_context(|| {
            let place = describe(&function.name());
            format!("clang 23 has dropped the loop of {place}. Write `distribute` for `loop`.")
        });
    }
    if let Some(&fork) = Fork::all_in(function).first() {
        strided_loop::find_last_team(code, *fork.0, fork, lost.bounds);
    }
    Ok(())
}

/// The variables of a `distribute` loop that asks the runtime for nothing.
struct LostLoop<'m> {
    index: Instruction<'m>,
    bounds: Bounds<'m>,
}

impl<'m> LostLoop<'m> {
    fn of(function: Function<'m>) -> Option<Self> {
        let generic = |local: Instruction<'m>| {
            let mut casts = local.users().into_iter();
            (casts.find(|it| it.source(Opcode::LLVMAddrSpaceCast).is_some()))
                .unwrap_or(local.value())
        };
        let bound = |name| local_named(function, name).map(generic);
        let index = local_named(function, ".omp.iv")?;
        let bounds = Bounds {
            is_last: bound(".omp.is_last")?,
            lower: bound(".omp.comb.lb")?,
            upper: bound(".omp.comb.ub")?,
            // Indices count from zero, so the unsigned entry points serve a signed one too.
            ty: IndexType::unsigned(index.allocated_type().bits()?),
        };
        let is_lost = StaticInit::all_in(function, Construct::Distribute).is_empty();
        is_lost.then_some(Self { index, bounds })
    }

    fn first_use_of_unset_index(&self) -> Option<Instruction<'m>> {
        let is_index = |address: Value| address.without_casts() == self.index.value();
        let mut code = self.index.function().instructions();
        let first_access = code.find(|it| match it.opcode() {
            Opcode::LLVMLoad => is_index(it.operand(0)),
            Opcode::LLVMStore => is_index(it.operand(1)),
            _ => false,
        });
        first_access.filter(|it| it.opcode() == Opcode::LLVMLoad)
    }

    /// Makes a loop of the body, which begins with `start`.
    fn write_out(&self, code: &'m Code<'_, '_>, start: Instruction<'m>) -> Option<()> {
        let blocks = start.function().blocks();
        let exit = (blocks.filter(|it| is_named(&it.value().name(), "omp.loop.exit"))).last()?;
        let [latch] = exit.predecessors()[..] else {
            return None;
        };
        let (end, jump) = (latch.terminator(), start.split_off_head().terminator());
        let strided = StridedLoop::begin(code, jump, Among::Teams, self.bounds);
        let builder = Builder::before(jump);
        let first = builder.load(start.ty(), self.bounds.lower);
        builder.store(first.value(), self.index.value());
        builder.branch(strided.has_work, start.block(), exit);
        jump.erase();
        strided.repeat(code, end, self.index.value(), [start.block(), exit]);
        Some(())
    }
}
