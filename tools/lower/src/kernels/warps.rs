//! What the threads of a warp have in common beyond those of their block.
//!
//! If a block's rows are whole warps, a warp has one `tid.y` and one `tid.z`, and its values of
//! `tid.x` differ only in their five lowest bits. So `thread::index_1d() / 32` is the same for all.

use devicertl_llvm::{Function, Instruction, Opcode, Value};
use rustc_hash::FxHashSet;

use super::agreement::SAME_IN_WARP;

const LANE_BITS: u32 = 5;
const LANE_MASK: i64 = (1 << LANE_BITS) - 1;

pub(super) struct Warps<'m> {
    /// Whether the kernel's `#[block]` makes each row of a block whole warps.
    has_whole_rows: bool,
    /// `tid.x` plus multiples of the warp's size.
    lane_indices: FxHashSet<Value<'m>>,
}

fn reads(instruction: Instruction<'_>, register: &str) -> bool {
    let callee = instruction.as_call().map(|call| call.target_name());
    callee.is_some_and(|name| name.strip_prefix("llvm.nvvm.read.ptx.sreg.") == Some(register))
}

fn is_multiple_of_warp(value: Value<'_>) -> bool {
    match value.operation() {
        Some(Opcode::LLVMShl) => value.operand(1).as_integer() >= Some(LANE_BITS.into()),
        Some(Opcode::LLVMMul | Opcode::LLVMAnd) => value.operands().any(is_multiple_of_warp),
        Some(Opcode::LLVMAdd | Opcode::LLVMOr | Opcode::LLVMZExt | Opcode::LLVMTrunc) => {
            value.operands().all(is_multiple_of_warp)
        }
        _ => value.as_integer().is_some_and(|it| it & LANE_MASK == 0),
    }
}

/// Whether `user` drops the lane's bits of its first operand.
fn drops_lane(user: Instruction<'_>) -> bool {
    match user.opcode() {
        Opcode::LLVMLShr => user.operand(1).as_integer() >= Some(LANE_BITS.into()),
        Opcode::LLVMAnd | Opcode::LLVMUDiv => is_multiple_of_warp(user.operand(1)),
        // As `tid.x < 64`.
        Opcode::LLVMICmp => {
            user.predicate() == Some(devicertl_llvm::Predicate::LLVMIntULT)
                && is_multiple_of_warp(user.operand(1))
        }
        _ => false,
    }
}

impl<'m> Warps<'m> {
    pub fn of(kernel: Function<'m>, block_width: Option<i64>) -> Self {
        let has_whole_rows = block_width.is_some_and(|width| width & LANE_MASK == 0);
        let starts = kernel.instructions();
        let starts = starts.filter(|&each| has_whole_rows && reads(each, "tid.x"));
        let keep_lane = |index: Value<'m>| {
            let mut users = index.users();
            users.retain(|user| match user.operation() {
                Some(Opcode::LLVMZExt) => true,
                Some(Opcode::LLVMTrunc) => user.ty().bits() > Some(LANE_BITS),
                Some(Opcode::LLVMAdd | Opcode::LLVMOr) => user.operands().any(is_multiple_of_warp),
                _ => false,
            });
            users
        };
        Self {
            has_whole_rows,
            lane_indices: devicertl_llvm::closure(starts.map(|each| *each), keep_lane),
        }
    }

    /// Whether `value` differs in the lane's bits, whatever holds for its others.
    pub fn is_lane_index(&self, value: Value<'m>) -> bool {
        self.lane_indices.contains(&value)
    }

    /// Whether `instruction` turns a lane index into a difference of any kind.
    pub fn exposes_lane(&self, instruction: Instruction<'m>) -> bool {
        let mut operands = instruction.operands().enumerate();
        !self.is_lane_index(*instruction)
            && operands.any(|(position, operand)| {
                self.is_lane_index(operand)
                    && self.depends_on(instruction, position)
                    && !(position == 0 && drops_lane(instruction))
            })
    }

    /// Whether equal operands, of those that it [depends on](Self::depends_on), give equal results.
    pub fn keeps_equality(&self, instruction: Instruction<'m>) -> bool {
        let is_position = ["tid.x", "tid.y", "tid.z"].map(|it| reads(instruction, it));
        shared_operands(instruction).is_some() || self.has_whole_rows && is_position.contains(&true)
    }

    /// Whether a difference in the operand at `position` can reach the result of `instruction`.
    pub fn depends_on(&self, instruction: Instruction<'m>, position: usize) -> bool {
        shared_operands(instruction).is_none_or(|all| all.contains(&position))
    }
}

/// For a call that gives a warp one result, the operands on which its lanes must agree for that.
fn shared_operands(instruction: Instruction<'_>) -> Option<&'static [usize]> {
    match &*instruction.as_call()?.target_name() {
        SAME_IN_WARP => Some(&[]),
        "llvm.nvvm.vote.ballot.sync" => Some(&[0]),
        "llvm.nvvm.shfl.sync.idx.i32" => Some(&[0, 2, 3]),
        name if name.starts_with("llvm.nvvm.redux.sync.") => Some(&[1]),
        _ => None,
    }
}
