//! Finds the strided loops whose iterations each run `simd` loops along contiguous rows.
//!
//! The function must be simplified, but its loops not yet rotated.

use devicertl_llvm::{Block, Instruction, Layout, Opcode, Predicate, Value};

use super::addresses::root;
use super::atomics::only_computes;
use super::strided_loops::{blocks_between, is_uniform, value_from};
use crate::ir::marks::is_simd_loop;
use crate::ir::static_loop::without_conversions;
use crate::ir::strided_loop::StridedBegin;
use crate::ir::updates::{Operator, is_word};

/// Lanes whose addresses are no further apart than this share sectors.
const NEAR_BYTES: i64 = 16;

/// A strided loop that keeps nothing from one iteration to the next, and calls nothing.
pub struct Rows<'m> {
    pub begin: StridedBegin<'m>,
    /// The header first.
    pub blocks: Vec<Block<'m>>,
    pub entry: Block<'m>,
    /// The loads of its index.
    pub indices: Vec<Instruction<'m>>,
    pub inner: Vec<Row<'m>>,
}

/// A `simd` loop from zero to a limit that is the same for all threads.
pub struct Row<'m> {
    /// The header first. Only that leaves the loop.
    pub blocks: Vec<Block<'m>>,
    pub latch: Block<'m>,
    pub entry: Block<'m>,
    pub index: Instruction<'m>,
    /// It is computed from the function's parameters alone.
    pub limit: Value<'m>,
    pub includes_limit: bool,
    /// The header's other `phi`s.
    pub reductions: Vec<(Instruction<'m>, Operator)>,
}

impl<'m> Rows<'m> {
    /// Nothing unless neighbouring lanes would touch fewer sectors along the rows than across them.
    pub fn of(begin: StridedBegin<'m>, layout: Layout<'_>) -> Option<Self> {
        let [step] = begin.steps()[..] else {
            return None;
        };
        let (latch, index) = (step.block(), step.operand(1));
        latch
            .terminator()
            .condition()
            .filter(|&it| it == step.value())?;
        let (blocks, entry) = natural_loop(latch.successors()[0], latch)?;
        let code = Vec::from_iter(blocks.iter().flat_map(|it| it.instructions()));
        let indices = Vec::from_iter(
            code.iter()
                .copied()
                .filter(|it| it.source(Opcode::LLVMLoad) == Some(index)),
        );

        // With no other local in memory, each lane has its own copy of every private variable.
        let bookkeeping = Vec::from_iter(begin.0.operands().chain([index]).map(root));
        let mut locals = latch
            .function()
            .instructions()
            .filter(|it| it.opcode() == Opcode::LLVMAlloca);
        let is_plain = |it: &Instruction<'m>| match it.opcode() {
            _ if *it == *step || indices.contains(it) => true,
            Opcode::LLVMLoad | Opcode::LLVMStore => {
                it.is_plain_access() && !bookkeeping.contains(&root(address_of(*it)))
            }
            _ => {
                only_computes(*it) && !it.as_call().is_some_and(|call| call.arguments().is_empty())
            }
        };
        let is_read = |address: Value| {
            address
                .users()
                .iter()
                .any(|it| it.operation() == Some(Opcode::LLVMLoad))
        };
        let is_inside = |user: Value| {
            user.as_instruction()
                .is_some_and(|it| blocks.contains(&it.block()))
        };
        let is_simple = blocks[0].phis().is_empty()
            && locals.all(|it| bookkeeping.contains(&it.value()))
            && code
                .iter()
                .all(|it| is_plain(it) && it.users().into_iter().all(is_inside))
            && !is_read(begin.is_last());
        let latches = blocks
            .iter()
            .filter(|&&it| it != latch && is_simd_loop(it.terminator()));
        let inner: Vec<_> = latches
            .map(|&it| Row::ending_in(it))
            .collect::<Option<_>>()?;
        let is_nested = |row: &Row| {
            inner
                .iter()
                .any(|it| it.blocks[1..].contains(&row.blocks[0]))
        };
        let is_flat = !inner.iter().any(is_nested);
        let rows = Self {
            begin,
            blocks,
            entry,
            indices,
            inner,
        };
        let gains =
            !rows.inner.is_empty() && rows.inner.iter().all(|row| rows.is_contiguous(row, layout));
        (is_simple && is_flat && gains).then_some(rows)
    }

    fn is_contiguous(&self, row: &Row<'m>, layout: Layout<'_>) -> bool {
        let is_near =
            |step: Option<i64>| step.is_some_and(|it| (-NEAR_BYTES..=NEAR_BYTES).contains(&it));
        let accesses = row
            .instructions()
            .filter(|it| matches!(it.opcode(), Opcode::LLVMLoad | Opcode::LLVMStore));
        let mut has_gain = false;
        for access in accesses.filter(|it| !self.indices.contains(it)) {
            let along = step_of(address_of(access), &[row.index], layout, STEP_DEPTH);
            // All lanes would store to one place, and the last would not win.
            if !is_near(along) || along == Some(0) && access.opcode() == Opcode::LLVMStore {
                return false;
            }
            has_gain |= along != Some(0)
                && !is_near(step_of(
                    address_of(access),
                    &self.indices,
                    layout,
                    STEP_DEPTH,
                ));
        }
        has_gain
    }
}

impl<'m> Row<'m> {
    fn ending_in(latch: Block<'m>) -> Option<Self> {
        let [header] = latch.successors()[..] else {
            return None;
        };
        let (blocks, entry) = natural_loop(header, latch)?;
        let test = header.terminator().condition()?.as_instruction()?;
        let (index, limit) = (
            test.source(Opcode::LLVMICmp)?.as_instruction()?,
            test.operand(1),
        );
        let goes_on = blocks.contains(&header.successors()[0]);
        let includes_limit = match (test.predicate()?, goes_on) {
            (Predicate::LLVMIntSLT | Predicate::LLVMIntULT, true) => false,
            (Predicate::LLVMIntSGT | Predicate::LLVMIntUGT, false) => true,
            _ => return None,
        };
        header.phis().contains(&index).then_some(())?;
        let next = value_from(index, latch);
        let is_counted = value_from(index, entry).as_integer() == Some(0)
            && next.source(Opcode::LLVMAdd) == Some(index.value())
            && next.operand(1).as_integer() == Some(1)
            && index.ty().bits() >= Some(32)
            && is_uniform(limit);
        let stays = |block: &Block<'m>| block.successors().iter().all(|it| blocks.contains(it));
        let is_inside = |user: &Value| {
            user.as_instruction()
                .is_some_and(|it| blocks.contains(&it.block()))
        };
        let others = Vec::from_iter(header.phis().into_iter().filter(|&it| it != index));
        // What the header computes besides is seen by no code after the loop.
        let is_kept_inside = |it: Instruction<'m>| {
            only_computes(it) && (others.contains(&it) || it.users().iter().all(is_inside))
        };
        // Lanes meet around each store, so every iteration must reach it, and once.
        let always = [header.successors()[usize::from(!goes_on)], latch];
        let is_met = |it: Instruction<'m>| {
            let block = it.block();
            it.opcode() != Opcode::LLVMStore
                || block == latch
                || always.contains(&block) && block.predecessors().len() == 1
        };
        let is_simple = blocks[1..].iter().all(stays)
            && header.instructions().all(is_kept_inside)
            && blocks.iter().flat_map(|it| it.instructions()).all(is_met);
        (is_counted && is_simple).then_some(())?;
        let reduction = |&phi: &Instruction<'m>| {
            let next = value_from(phi, latch).as_instruction()?;
            let is_own = phi
                .users()
                .iter()
                .filter(|it| is_inside(it))
                .eq([&next.value()])
                && next.users().len() == 1;
            Some((
                phi,
                operator_of(phi, next).filter(|_| is_own && is_word(phi.ty()))?,
            ))
        };
        let reductions = others.iter().map(reduction).collect::<Option<_>>()?;
        Some(Self {
            blocks,
            latch,
            entry,
            index,
            limit,
            includes_limit,
            reductions,
        })
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks.iter().flat_map(|it| it.instructions())
    }
}

/// The operator by which `next` adds to `sum`, which it uses once.
fn operator_of<'m>(sum: Instruction<'m>, next: Instruction<'m>) -> Option<Operator> {
    let is_operand = |index| next.operand(index) == sum.value();
    match next.opcode() {
        Opcode::LLVMSub => is_operand(0).then_some(Operator::SUM),
        Opcode::LLVMFSub => is_operand(0).then_some(Operator::FLOAT_SUM),
        _ if next
            .as_call()
            .is_some_and(|it| it.is_intrinsic("llvm.fmuladd")) =>
        {
            is_operand(2).then_some(Operator::FLOAT_SUM)
        }
        _ => Operator::computed_by(next),
    }
}

/// The blocks of the loop, and the one block outside that leads to it and nowhere else.
fn natural_loop<'m>(header: Block<'m>, latch: Block<'m>) -> Option<(Vec<Block<'m>>, Block<'m>)> {
    match header.predecessors()[..] {
        [back, entry] | [entry, back] if back == latch && entry.successors().len() == 1 => {
            Some((blocks_between(header, latch)?, entry))
        }
        _ => None,
    }
}

fn address_of(access: Instruction<'_>) -> Value<'_> {
    access.operand(usize::from(access.opcode() == Opcode::LLVMStore))
}

/// How far back an address is followed.
const STEP_DEPTH: u32 = 12;

/// How much `value` grows as each of `indices` grows by one, if that is a constant. It decides only what is worth doing.
fn step_of<'m>(
    value: Value<'m>,
    indices: &[Instruction<'m>],
    layout: Layout<'_>,
    depth: u32,
) -> Option<i64> {
    let Some(result) = without_conversions(value).as_instruction() else {
        return Some(0);
    };
    let deeper = depth.checked_sub(1)?;
    let step = |index| step_of(result.operand(index), indices, layout, deeper);
    let constant = || result.operand(1).as_integer();
    match result.opcode() {
        _ if indices.contains(&result) => Some(1),
        Opcode::LLVMPHI => Some(0),
        Opcode::LLVMAdd => step(0)?.checked_add(step(1)?),
        Opcode::LLVMSub => step(0)?.checked_sub(step(1)?),
        Opcode::LLVMMul if constant().is_some() => step(0)?.checked_mul(constant()?),
        Opcode::LLVMShl if constant().is_some() => {
            step(0)?.checked_mul(1i64.checked_shl(constant()? as u32)?)
        }
        Opcode::LLVMGetElementPtr => {
            let (mut ty, mut total) = (Some(result.indexed_type()), step(0)?);
            for index in 1..result.operands().count() {
                let (count, size) = (step(index)?, ty.map(|it| layout.size(it) as i64));
                total = total.checked_add(if count == 0 {
                    0
                } else {
                    count.checked_mul(size?)?
                })?;
                ty = ty.and_then(|it| it.element());
            }
            Some(total)
        }
        _ => (0..result.operands().count())
            .all(|it| step(it) == Some(0))
            .then_some(0),
    }
}
