//! Gives each iteration of a combined loop to a warp, whose lanes share an inner `simd` or `loop` along a row.
//!
//! ```text
//! for (r = thread; r < rows; r += threads)        if (w >= 32)
//!   simd for (x = 0; x < w; x++)             =>     for (r = warp; r < rows; r += warps)
//!     s += a[r * w + x]                               for (x = lane; x < w; x += 32) s += a[r * w + x]
//!   b[r] = s                                          s = the sum over the lanes; lane 0: b[r] = s
//!                                                 else the loops as they were
//! ```
//!
//! Legal since `simd` lets iterations run together, and regroup their reductions. It keeps dependences
//! that go forward in the text, so the lanes meet before and after each store. All lanes run the rest of
//! an iteration alike, and the first makes its stores. The loop calls nothing, so it cannot ask for its
//! thread. The host is told to launch a team for each row.

use anyhow::Result;
use devicertl::protocol::{Among, mode};
use devicertl_llvm::{Builder, Copies, Function, Instruction, Opcode, Predicate, Value};

use crate::analysis::rows::{Row, Rows};
use crate::analysis::strided_loops::{Strided, value_from};
use crate::ir::calls::Fork;
use crate::ir::code::Code;
use crate::ir::loop_copy::LoopCopy;
use crate::ir::marks::is_simd_loop;
use crate::ir::names::clang;
use crate::ir::strided_loop::{StridedBegin, recompute};
use crate::ir::updates::Operator;
use crate::ir::workspace::Workspace;

const LANES: u64 = 32;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    let is_spmd = workspace
        .environment()
        .is_some_and(|it| it.mode() == mode::SPMD);
    let has_simd = |it: Function| it.blocks().any(|block| is_simd_loop(block.terminator()));
    if !is_spmd || !workspace.tunable_functions().into_iter().any(has_simd) {
        return Ok(());
    }
    // The analysis needs simplified code. A kernel that stays as it is must not be simplified twice.
    let before = workspace.code.module.clone();
    workspace.simplify()?;
    workspace.tidy(Strided::LOOP_FORM)?;
    let Some(rows) = rows_of(workspace) else {
        workspace.code.module = before;
        return Ok(());
    };
    Warp::enter(workspace, &rows).share(&rows);
    workspace.wants_team_per_iteration = true;
    workspace.note("a warp for each iteration, if its inner loop is long enough");
    Ok(())
}

/// The kernel's one loop over all threads, if the whole of each block runs it.
fn rows_of<'m>(workspace: &'m Workspace<'_, '_>) -> Option<Rows<'m>> {
    let functions = workspace.tunable_functions().into_iter();
    let [begin] =
        Vec::from_iter(functions.flat_map(|it| StridedBegin::all_among(it, Among::LeagueThreads)))
            [..]
    else {
        return None;
    };
    let is_whole = |fork: Fork| fork.clauses().map(Value::as_integer) == [Some(1), Some(-1)];
    let rows = Rows::of(begin, workspace.layout())
        .filter(|_| Fork::all(workspace).into_iter().all(is_whole))?;
    let may_be_long = |row: &Row| {
        row.limit
            .as_integer()
            .is_none_or(|it| it >= least_limit(row) as i64)
    };
    rows.inner.iter().all(may_be_long).then_some(rows)
}

fn least_limit(row: &Row<'_>) -> u64 {
    LANES - u64::from(row.includes_limit)
}

/// The copy of the loop that warps run.
struct Warp<'m, 'a, 'c> {
    code: &'m Code<'a, 'c>,
    lane: Value<'m>,
    copies: Copies<'m>,
}

impl<'m, 'a, 'c> Warp<'m, 'a, 'c> {
    /// Copies the loop. Where the copy runs, it has an iteration for each lane of each row.
    fn enter(code: &'m Code<'a, 'c>, rows: &Rows<'m>) -> Self {
        use {Opcode::*, Predicate::*};
        let (builder, bounds) = (Builder::before(*rows.begin.0), rows.begin.bounds());
        let ty = rows.indices[0].ty();
        let [lower, upper] = bounds.map(|it| builder.load(ty, it).value());
        // Neither index may wrap as it grows by the number of lanes.
        let is_low = |it: Value<'m>, spare: u32| {
            builder.compare(
                LLVMIntULT,
                it,
                it.ty()
                    .constant(1 << (it.ty().bits().unwrap_or(64) - spare)),
            )
        };
        let threads = code.call(&builder, clang::BLOCK_SIZE, &[]).value();
        let odd_threads = builder.binary(LLVMAnd, threads, code.number(LANES - 1));
        let mut is_wide = builder.compare(LLVMIntEQ, odd_threads, code.number(0u32));
        let mut conditions = vec![is_low(
            builder.binary(LLVMOr, lower, upper),
            LANES.ilog2() + 2,
        )];
        for row in &rows.inner {
            let limit = builder.freeze(recompute(row.limit, &builder, &mut Copies::default()));
            conditions.extend([
                is_low(limit, 2),
                builder.compare(LLVMIntUGE, limit, limit.ty().constant(least_limit(row))),
            ]);
        }
        is_wide = conditions
            .into_iter()
            .fold(is_wide, |all, each| builder.binary(LLVMAnd, all, each));
        for (address, (bound, lane)) in bounds.into_iter().zip([(lower, 0), (upper, LANES - 1)]) {
            let scaled = builder.binary(LLVMMul, bound, ty.constant(LANES));
            let scaled = builder.binary(LLVMOr, scaled, ty.constant(lane));
            builder.store(builder.select(is_wide, scaled, bound), address);
        }
        let lane = builder.binary(
            LLVMAnd,
            code.thread_in_block(&builder),
            code.number(LANES - 1),
        );
        let mut copies = Copies::default();
        LoopCopy::choose(rows.entry, is_wide).fill(&rows.blocks, &mut copies);
        Self { code, lane, copies }
    }

    fn copy_of(&self, original: Instruction<'m>) -> Instruction<'m> {
        self.copies
            .of(original.value())
            .as_instruction()
            .expect("it is in the loop")
    }

    fn share(&self, rows: &Rows<'m>) {
        let is_outer = |block: &&_| !rows.inner.iter().any(|row| row.blocks.contains(block));
        let outer = rows
            .blocks
            .iter()
            .filter(is_outer)
            .flat_map(|it| it.instructions());
        let stores = Vec::from_iter(outer.filter(|it| it.opcode() == Opcode::LLVMStore));
        rows.inner.iter().for_each(|row| self.share_row(row));
        for index in rows.indices.iter().map(|&it| self.copy_of(it)) {
            let (users, shift) = (index.users(), index.ty().constant(LANES.ilog2().into()));
            let row = Builder::after(index).binary(Opcode::LLVMLShr, index.value(), shift);
            users
                .into_iter()
                .filter_map(Value::as_instruction)
                .for_each(|it| it.replace_operand(index.value(), row));
        }
        for store in stores.into_iter().map(|it| self.copy_of(it)) {
            let next = self.meet_around(store, self.all_lanes());
            next.precede_if(self.is_first(&Builder::before(next)))
                .take(store);
        }
    }

    fn all_lanes(&self) -> Value<'m> {
        self.code.number(u32::MAX)
    }

    fn is_first(&self, builder: &Builder<'m>) -> Value<'m> {
        builder.compare(Predicate::LLVMIntEQ, self.lane, self.lane.ty().zero())
    }

    fn meet(&self, builder: &Builder<'m>, lanes: Value<'m>) -> Instruction<'m> {
        *builder.call(
            self.code.intrinsic("llvm.nvvm.bar.warp.sync", &[]),
            &[lanes],
        )
    }

    /// Gives the second of the two barriers.
    fn meet_around(&self, store: Instruction<'m>, lanes: Value<'m>) -> Instruction<'m> {
        self.meet(&Builder::before(store), lanes);
        self.meet(&Builder::after(store), lanes)
    }

    fn share_row(&self, row: &Row<'m>) {
        use Opcode::*;
        let [entry, header, latch] =
            [row.entry, row.blocks[0], row.latch].map(|it| self.copies.of_block(it));
        let set = |phi: Instruction<'m>, from, value| {
            phi.set_operand(
                phi.incoming()
                    .iter()
                    .position(|it| it.1 == from)
                    .expect("it is a predecessor"),
                value,
            );
        };
        let (index, builder) = (self.copy_of(row.index), Builder::before(entry.terminator()));
        let (ty, lane) = (index.ty(), builder.cast(LLVMZExt, self.lane, index.ty()));
        set(index, entry, lane);
        let next =
            Builder::before(latch.terminator()).binary(LLVMAdd, index.value(), ty.constant(LANES));
        set(index, latch, next);

        let stores = Vec::from_iter(row.instructions().filter(|it| it.opcode() == LLVMStore));
        for store in stores.iter().map(|&it| self.copy_of(it)) {
            // The last pass has only the lanes up to the limit.
            let builder = Builder::before(store);
            let last = builder.binary(
                LLVMSub,
                self.copies.of(row.limit),
                ty.constant((!row.includes_limit).into()),
            );
            let highest =
                builder.binary(LLVMSub, last, builder.binary(LLVMSub, index.value(), lane));
            let highest = builder
                .call(
                    self.code.intrinsic("llvm.umin", &[ty]),
                    &[highest, ty.constant(LANES - 1)],
                )
                .value();
            let missing = builder.binary(
                LLVMSub,
                self.code.number(LANES - 1),
                builder.cast(LLVMTrunc, highest, self.lane.ty()),
            );
            self.meet_around(store, builder.binary(LLVMLShr, self.all_lanes(), missing));
        }

        // In LLVM's closed loop form, only the header leads to the exit, whose `phi`s have the results.
        let inside = Vec::from_iter(row.blocks.iter().map(|&it| self.copies.of_block(it)));
        let exit = header
            .successors()
            .into_iter()
            .find(|it| !inside.contains(it))
            .expect("the header leaves the loop");
        let leaving = Builder::before(exit.start());
        if !stores.is_empty() {
            self.meet(&leaving, self.all_lanes());
        }
        for &(phi, operator) in &row.reductions {
            let phi = self.copy_of(phi);
            let identity = operator.identity(self.code, &builder, phi.ty());
            set(
                phi,
                entry,
                builder.select(self.is_first(&builder), value_from(phi, entry), identity),
            );
            let results = exit
                .phis()
                .into_iter()
                .filter(|it| it.operand(0) == phi.value());
            for result in results {
                result.replace_with(self.reduce(&leaving, operator, phi.value()));
            }
        }
    }

    /// Gives every lane the same total of their `value`s.
    fn reduce(&self, builder: &Builder<'m>, operator: Operator, value: Value<'m>) -> Value<'m> {
        let (code, ty) = (self.code, value.ty());
        let words = code.layout().size(ty) as u32 / 4;
        let vector = code.context().integer(32).vector(words);
        (0..LANES.ilog2()).fold(value, |own, step| {
            let parts = builder.cast(Opcode::LLVMBitCast, own, vector);
            let other = (0..words).fold(parts, |other, word| {
                let arguments = [
                    self.all_lanes(),
                    builder.element(parts, word),
                    code.number(1u32 << step),
                    code.number(LANES - 1),
                ];
                let shuffled = builder.call(
                    code.intrinsic("llvm.nvvm.shfl.sync.bfly.i32", &[]),
                    &arguments,
                );
                builder.with_element(other, word, shuffled.value())
            });
            operator.apply(
                code,
                builder,
                [own, builder.cast(Opcode::LLVMBitCast, other, ty)],
            )
        })
    }
}
