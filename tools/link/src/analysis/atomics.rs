//! The loops that update a word by compare-and-swap, and what can give a relaxed atomic an order.

use devicertl_llvm::{Block, Call, Instruction, Opcode, Value, closure};
use rustc_hash::FxHashSet;

use crate::ir::callees::Behaviour;
use crate::ir::marks::Origin;
use crate::ir::updates::is_word;

/// A loop of one block that computes a new value from the old one until it can swap them.
pub struct SwapLoop<'m> {
    /// The value that the word is taken to have.
    pub old: Instruction<'m>,
    /// What is to take its place, before any cast to an integer.
    pub new: Instruction<'m>,
    /// It is relaxed, and only its two parts are used.
    pub swap: Instruction<'m>,
    /// The atomic load of the word that gives the first guess, if one does.
    pub first_load: Option<Instruction<'m>>,
}

impl<'m> SwapLoop<'m> {
    pub fn of(block: Block<'m>) -> Option<Self> {
        let ([old], [exit, again]) = (&block.phis()[..], &block.successors()[..]) else {
            return None;
        };
        let success = block.terminator().condition()?;
        let swap = success.source(Opcode::LLVMExtractValue)?.as_instruction()?;
        let is_part =
            |value: Value<'m>| value.source(Opcode::LLVMExtractValue) == Some(swap.value());
        let (&[(first, _)], &[(seen, _)]) = (
            &Vec::from_iter(old.incoming().into_iter().filter(|it| it.1 != block))[..],
            &Vec::from_iter(old.incoming().into_iter().filter(|it| it.1 == block))[..],
        ) else {
            return None;
        };
        let is_loop = swap.opcode() == Opcode::LLVMAtomicCmpXchg
            && block.terminator().opcode() == Opcode::LLVMBr
            && (*again, swap.block()) == (block, block)
            && *exit != block
            && (swap.is_relaxed() && !swap.is_volatile() && is_word(swap.operand(1).ty()))
            && swap.users().into_iter().all(is_part)
            && is_part(same_bits(seen))
            && same_bits(swap.operand(1)) == old.value()
            && is_outside(swap.operand(0), block)
            && block
                .instructions()
                .all(|it| it == swap || only_computes(it));
        let is_guess = |load: &Instruction| {
            load.source(Opcode::LLVMLoad) == Some(swap.operand(0))
                && load.is_atomic()
                && load.is_relaxed()
                && !load.is_volatile()
        };
        is_loop.then_some(())?;
        Some(Self {
            old: *old,
            new: same_bits(swap.operand(2)).as_instruction()?,
            swap,
            first_load: same_bits(first).as_instruction().filter(is_guess),
        })
    }

    pub fn is_old(&self, value: Value<'m>) -> bool {
        same_bits(value) == self.old.value()
    }

    pub fn is_invariant(&self, value: Value<'m>) -> bool {
        is_outside(value, self.swap.block())
    }

    /// The one of `operands` that is invariant, if the other is the old value.
    pub fn other_than_old(&self, [left, right]: [Value<'m>; 2]) -> Option<Value<'m>> {
        let mut orders = [(left, right), (right, left)].into_iter();
        let found = orders.find(|&(old, other)| self.is_old(old) && self.is_invariant(other));
        found.map(|(_, other)| other)
    }
}

fn is_outside<'m>(value: Value<'m>, block: Block<'m>) -> bool {
    value.as_instruction().is_none_or(|it| it.block() != block)
}

fn same_bits(value: Value<'_>) -> Value<'_> {
    value.source(Opcode::LLVMBitCast).map_or(value, same_bits)
}

/// Whether `instruction` touches no memory that the program can name, and meets no other thread.
pub fn only_computes(instruction: Instruction<'_>) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMVAArg => false,
        _ => instruction.as_call().is_none_or(is_arithmetic),
    }
}

fn is_arithmetic(call: Call<'_>) -> bool {
    let takes_numbers = || {
        call.arguments()
            .iter()
            .all(|it| it.ty().address_space().is_none())
    };
    match Behaviour::of(call) {
        Behaviour::Pure | Behaviour::Hint | Behaviour::Register(_) => true,
        Behaviour::Defined(callee) => Origin::Libdevice.wrote(callee) && takes_numbers(),
        _ => false,
    }
}

/// The blocks of `instructions`, and all that `next` leads to from them.
pub fn blocks_from<'m>(
    instructions: impl IntoIterator<Item = Instruction<'m>>,
    next: fn(Block<'m>) -> Vec<Block<'m>>,
) -> FxHashSet<Block<'m>> {
    closure(instructions.into_iter().map(Instruction::block), next)
}

/// The blocks of a kernel that a fence may run in, or that `next` leads to from one that it may.
///
/// A fence in front of a relaxed atomic makes it a release, and one behind it makes it an acquire.
pub fn blocks_beyond_fences<'m>(
    kernel: devicertl_llvm::Function<'m>,
    next: fn(Block<'m>) -> Vec<Block<'m>>,
) -> FxHashSet<Block<'m>> {
    let may_fence = |it: &Instruction| match it.as_call() {
        Some(call) => {
            use Behaviour::{Control, Copy, Fill, Print};
            !is_arithmetic(call) && !matches!(Behaviour::of(call), Copy | Fill | Control | Print)
        }
        None => it.opcode() == Opcode::LLVMFence,
    };
    blocks_from(kernel.instructions().filter(may_fence), next)
}
