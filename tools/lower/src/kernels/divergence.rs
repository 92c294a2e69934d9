//! Finds the values that may differ between the threads of a warp, a block or a grid, and the code
//! that only some of them may reach.

use std::collections::HashMap;

use devicertl_llvm::{Block, Call, Callee, Function, Instruction, Opcode, Value, closure};
use rustc_hash::FxHashSet;

use super::agreement::SAME_IN_WARP;
use super::flow::Flow;
use super::loads::Loads;
use super::loops::UNROLL;
use super::warps::Warps;

/// The threads that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Among {
    Warp,
    Block,
    Grid,
}

/// What may differ in one kernel. It errs towards a difference.
pub(super) struct Divergence<'m> {
    values: FxHashSet<Value<'m>>,
    /// For each block that only some threads may reach, the branch at which they part.
    branches: HashMap<Block<'m>, Instruction<'m>>,
    /// Only among a warp.
    warps: Option<Warps<'m>>,
}

impl<'m> Divergence<'m> {
    /// `block_width` is the first side of the kernel's `#[block]`.
    pub fn of(
        kernel: Function<'m>,
        flow: &Flow<'m>,
        among: Among,
        block_width: Option<i64>,
    ) -> Self {
        let (mut values, mut branches) = (FxHashSet::default(), HashMap::new());
        let warps = (among == Among::Warp).then(|| Warps::of(kernel, block_width));
        let loads = Loads::of(kernel, among);
        let sources = kernel.instructions().filter(|&each| match &warps {
            Some(warps) if warps.exposes_lane(each) => true,
            Some(warps) if warps.keeps_equality(each) => false,
            _ => is_source(each, among, &loads),
        });
        let mut waiting = Vec::from_iter(sources);
        while let Some(instruction) = waiting.pop() {
            if is_vote(instruction, among) || !values.insert(instruction.value()) {
                continue;
            }
            let is_affected = |user: &Instruction<'m>| {
                let mut uses = user
                    .operands()
                    .enumerate()
                    .filter(|it| it.1 == *instruction);
                (warps.as_ref()).is_none_or(|warps| uses.any(|it| warps.depends_on(*user, it.0)))
            };
            let users = match instruction.opcode() {
                Opcode::LLVMAlloca => users_of_contents(*instruction),
                _ => instruction.users(),
            };
            waiting.extend(
                users
                    .into_iter()
                    .filter_map(Value::as_instruction)
                    .filter(is_affected),
            );
            // All that is read from a local variable varies, once anything written to it does.
            waiting.extend(written_by(instruction).and_then(local_at));
            let block = instruction.block();
            // A branch that is itself between another and its join adds no block to those.
            if instruction == block.terminator()
                && flow.forks(block)
                && !branches.contains_key(&block)
            {
                for parted in flow.between(block) {
                    branches.insert(parted, instruction);
                    // Threads leave a loop with the values of different rounds.
                    waiting.extend(parted.instructions());
                }
                waiting.extend(flow.join(block).into_iter().flat_map(Block::phis));
            }
        }
        Self {
            values,
            branches,
            warps,
        }
    }

    /// Whether threads may have different values of `value`.
    pub fn varies(&self, value: Value<'m>) -> bool {
        self.values.contains(&value)
            || self
                .warps
                .as_ref()
                .is_some_and(|it| it.is_lane_index(value))
    }

    /// The branch that may keep some threads from `block`.
    pub fn parting_before(&self, block: Block<'m>) -> Option<Instruction<'m>> {
        self.branches.get(&block).copied()
    }
}

/// The address that a store, a copy or a fill writes to.
fn written_by(instruction: Instruction<'_>) -> Option<Value<'_>> {
    match instruction.as_call() {
        Some(call) => call
            .target_name()
            .starts_with("llvm.mem")
            .then(|| call.operand(0)),
        None => (instruction.opcode() == Opcode::LLVMStore).then(|| instruction.operand(1)),
    }
}

/// The local variable that `address` plainly points into.
fn local_at(address: Value<'_>) -> Option<Instruction<'_>> {
    match address.source(Opcode::LLVMGetElementPtr) {
        Some(base) => local_at(base),
        None => address
            .as_instruction()
            .filter(|each| each.opcode() == Opcode::LLVMAlloca),
    }
}

/// What can depend on the contents of a local variable. A loop over its elements does not, since
/// the positions in it are the same for all threads.
fn users_of_contents<'m>(local: Value<'m>) -> Vec<Value<'m>> {
    let only_moves = |user: &Value<'_>| {
        use Opcode::{LLVMGetElementPtr, LLVMPHI, LLVMSelect};
        matches!(
            user.operation(),
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect)
        )
    };
    let addresses = closure([local], |address| {
        Vec::from_iter(address.users().into_iter().filter(only_moves))
    });
    let compares_positions = |user: &Value<'m>| {
        let is_own = |side: Value<'m>| side.is_zero() || addresses.contains(&side);
        user.operation() == Some(Opcode::LLVMICmp) && user.operands().all(is_own)
    };
    let mut users = Vec::from_iter(addresses.iter().flat_map(|address| address.users()));
    users.retain(|user| !only_moves(user) && !compares_positions(user));
    users
}

/// Whether something could write through `address` that [`written_by`] and [`local_at`] miss.
fn escapes(address: Value<'_>) -> bool {
    let mut users = address
        .users()
        .into_iter()
        .filter_map(Value::as_instruction);
    users.any(|user| match user.opcode() {
        Opcode::LLVMGetElementPtr => escapes(*user),
        Opcode::LLVMLoad => false,
        Opcode::LLVMStore => user.operand(0) == address,
        _ => {
            let callee = user.as_call().map(Call::target_name).unwrap_or_default();
            !callee.starts_with("llvm.mem") && !callee.starts_with("llvm.lifetime.")
        }
    })
}

/// A block's vote has one result, whatever each thread brings.
fn is_vote(instruction: Instruction<'_>, among: Among) -> bool {
    let callee = instruction.as_call().map(Call::target_name);
    among != Among::Grid
        && callee.is_some_and(|name| name.starts_with("llvm.nvvm.barrier.cta.red."))
}

/// Whether `instruction`, or a function that it calls, can give different results for equal operands.
fn is_source<'m>(instruction: Instruction<'m>, among: Among, loads: &Loads<'m>) -> bool {
    let callee = instruction.as_call().and_then(Call::target);
    let called = closure(callee, |function| {
        function.calls().filter_map(Call::target).collect()
    });
    let mut inside = called.into_iter().flat_map(Function::instructions);
    // Nothing that varies can get into a callee's own variables, unless its arguments do.
    let is_unseen = instruction.opcode() == Opcode::LLVMAlloca && escapes(*instruction);
    let differs = |each| is_own_source(each, among) || loads.may_differ(each, instruction);
    is_unseen || differs(instruction) || inside.any(differs)
}

fn is_own_source(instruction: Instruction<'_>, among: Among) -> bool {
    // Each block has its own copy of a shared variable at the same address.
    let may_be_shared = |operand: Value<'_>| {
        let is_address = operand.ty().address_space().is_some() && operand.as_function().is_none();
        is_address && operand.is_constant() && !operand.is_zero()
    };
    if among == Among::Grid && instruction.operands().any(may_be_shared) {
        return true;
    }
    match instruction.opcode() {
        Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => true,
        // `Loads` judges the plain ones.
        Opcode::LLVMLoad => {
            !instruction.is_plain_access() && local_at(instruction.operand(0)).is_none()
        }
        _ => instruction
            .as_call()
            .is_some_and(|call| !keeps_equality(call, among)),
    }
}

fn keeps_equality(call: Call<'_>, among: Among) -> bool {
    const FOR_THE_GRID: [&str; 4] = [
        "sreg.ntid.",
        "sreg.nctaid.",
        "sreg.dynamic_smem_size",
        ".approx.",
    ];
    match call.callee() {
        Callee::Function(callee) if callee.name().starts_with("llvm.nvvm.") => {
            let is_named = |part: &&str| callee.name().contains(part);
            FOR_THE_GRID.iter().any(is_named) || among != Among::Grid && is_named(&"sreg.ctaid.")
        }
        Callee::Function(callee) => {
            callee.is_defined()
                || callee.is_intrinsic()
                || [SAME_IN_WARP, UNROLL].contains(&&*callee.name())
        }
        // A move, unless it is from a special register.
        Callee::Assembly { is_pure } => {
            let is_move = |text: String| text.starts_with("mov.") && !text.contains('%');
            is_pure && call.assembly().is_some_and(is_move)
        }
        Callee::Pointer => false,
    }
}
