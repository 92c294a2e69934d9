//! Instructions, and calls among them.

use llvm_sys::prelude::LLVMValueRef;

use crate::text::copy_text;
use crate::{Block, Function, Intrinsic, Layout, Opcode, Predicate, Type, Value};

handle! {
    /// An instruction.
    Instruction: Value
}

impl<'m> Instruction<'m> {
    pub(crate) fn new(raw: LLVMValueRef) -> Self {
        Self(Value::new(raw))
    }

    /// What it does.
    pub fn opcode(self) -> Opcode {
        // LLVM 23 has these two in place of `br`, and no value of the type stands for them.
        const BRANCHES: [u32; 2] = [70, 71];
        match llvm!(numbered::LLVMGetInstructionOpcode(self.raw)) {
            number if BRANCHES.contains(&number) => Opcode::LLVMBr,
            // clang 23 takes the difference of pointers with this, where others have `ptrtoint`.
            number if number == Opcode::LLVMPtrToAddr as u32 => Opcode::LLVMPtrToInt,
            _ => llvm!(LLVMGetInstructionOpcode(self.raw)),
        }
    }

    /// The block that it is in.
    pub fn block(self) -> Block<'m> {
        Block::new(llvm!(LLVMGetInstructionParent(self.raw)))
    }

    /// The function that it is in.
    pub fn function(self) -> Function<'m> {
        self.block().function()
    }

    /// The instruction after it, unless it ends its block.
    pub fn next(self) -> Option<Self> {
        Value::optional(llvm!(LLVMGetNextInstruction(self.raw))).map(Self)
    }

    /// The instruction before it, unless it starts its block.
    pub fn previous(self) -> Option<Self> {
        Value::optional(llvm!(LLVMGetPreviousInstruction(self.raw))).map(Self)
    }

    /// Whether it marks the start or the end of a local's life.
    pub fn is_lifetime_marker(self) -> bool {
        let is_marker = |call: Call| {
            call.is_intrinsic("llvm.lifetime.start") || call.is_intrinsic("llvm.lifetime.end")
        };
        self.as_call().is_some_and(is_marker)
    }

    /// Sets one of its operands.
    pub fn set_operand(self, index: usize, value: Value<'_>) {
        llvm!(LLVMSetOperand(self.raw, index as u32, value.raw));
    }

    /// Makes those of its operands that are `old` be `new`.
    pub fn replace_operand(self, old: Value<'m>, new: Value<'_>) {
        for (index, operand) in self.operands().enumerate() {
            if operand == old {
                self.set_operand(index, new);
            }
        }
    }

    /// Deletes an instruction that nothing uses.
    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.raw));
    }

    /// Points every use at `successor`, and deletes this instruction.
    pub fn replace_with(self, successor: Value<'_>) {
        self.replace_uses(successor);
        self.erase();
    }

    /// Whether it is an atomic access or a fence.
    pub fn is_atomic(self) -> bool {
        llvm!(LLVMIsAtomic(self.raw)) != 0
    }

    /// The operation of an `atomicrmw` on integers, as IR spells it, if C has it too.
    pub fn integer_update(self) -> Option<&'static str> {
        use llvm_sys::LLVMAtomicRMWBinOp::*;
        Some(match self.update()? {
            LLVMAtomicRMWBinOpXchg => "xchg",
            LLVMAtomicRMWBinOpAdd => "add",
            LLVMAtomicRMWBinOpSub => "sub",
            LLVMAtomicRMWBinOpAnd => "and",
            LLVMAtomicRMWBinOpNand => "nand",
            LLVMAtomicRMWBinOpOr => "or",
            LLVMAtomicRMWBinOpXor => "xor",
            LLVMAtomicRMWBinOpMax => "max",
            LLVMAtomicRMWBinOpMin => "min",
            LLVMAtomicRMWBinOpUMax => "umax",
            LLVMAtomicRMWBinOpUMin => "umin",
            _ => return None,
        })
    }

    /// Whether an atomic access or a fence concerns no other thread.
    pub fn is_for_one_thread(self) -> bool {
        llvm!(LLVMIsAtomicSingleThread(self.raw)) != 0
    }

    /// Whether a load or store is neither atomic nor volatile.
    pub fn is_plain_access(self) -> bool {
        !self.is_atomic() && llvm!(LLVMGetVolatile(self.raw)) == 0
    }

    /// Whether an addition, subtraction, product or left shift has `nsw`.
    pub fn has_no_signed_wrap(self) -> bool {
        llvm!(LLVMGetNSW(self.raw)) != 0
    }

    /// Whether a `zext` has `nneg`.
    pub fn is_never_negative(self) -> bool {
        llvm!(LLVMGetNNeg(self.raw)) != 0
    }

    /// What a conditional branch or a switch goes by.
    pub fn condition(self) -> Option<Value<'m>> {
        match self.opcode() {
            Opcode::LLVMBr if self.operands().count() > 1 => Some(self.operand(0)),
            Opcode::LLVMSwitch => Some(self.operand(0)),
            _ => None,
        }
    }

    /// The relation that an integer comparison tests.
    pub fn predicate(self) -> Option<Predicate> {
        (self.opcode() == Opcode::LLVMICmp).then(|| llvm!(LLVMGetICmpPredicate(self.raw)))
    }

    /// The type of what an `alloca` makes room for.
    pub fn allocated_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGetAllocatedType(self.raw)))
    }

    /// The values of a `phi`, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value<'m>, Block<'m>)> {
        let pair = |index| {
            (
                Value::new(llvm!(LLVMGetIncomingValue(self.raw, index))),
                Block::new(llvm!(LLVMGetIncomingBlock(self.raw, index))),
            )
        };
        (0..llvm!(LLVMCountIncoming(self.raw))).map(pair).collect()
    }

    /// Gives a `phi` its value for one more edge.
    pub fn add_incoming(self, value: Value<'_>, from: Block<'_>) {
        let (mut value, mut from) = (value.raw, from.raw);
        llvm!(LLVMAddIncoming(self.raw, &mut value, &mut from, 1));
    }

    /// The type of the field, if this is a `getelementptr` that selects one of a struct.
    pub fn selected_field(self) -> Option<Type<'m>> {
        self.source(Opcode::LLVMGetElementPtr)?;
        let fields = Type::new(llvm!(LLVMGetGEPSourceElementType(self.raw))).fields()?;
        let [_, _, index] = Vec::from_iter(self.operands())[..] else {
            return None;
        };
        fields.get(index.as_integer()? as usize).copied()
    }

    /// The bytes that a `getelementptr` adds, if its indices are constants.
    pub fn constant_offset(self, layout: Layout<'_>) -> Option<i64> {
        let mut ty = Type::new(llvm!(LLVMGetGEPSourceElementType(self.raw))).array(0);
        let mut offset = 0i64;
        for index in self.operands().skip(1) {
            let (count, step);
            (count, ty, step) = match (index.as_integer()?, ty.fields()) {
                (index, Some(fields)) => {
                    let field = index as usize;
                    (1, fields[field], layout.offset(ty, field))
                }
                (index, None) => (index, ty.element()?, layout.size(ty.element()?)),
            };
            offset = offset.checked_add(count.checked_mul(step as i64)?)?;
        }
        Some(offset)
    }
}

handle! {
    /// A call instruction.
    Call: Instruction
}

/// What a call runs.
pub enum Callee<'m> {
    /// A function that it names.
    Function(Function<'m>),
    /// Inline assembly.
    Assembly {
        /// Whether it only computes a result.
        is_pure: bool,
    },
    /// Whatever a pointer leads to.
    Pointer,
}

impl<'m> Call<'m> {
    /// The operand that says what to run.
    pub fn called_value(self) -> Value<'m> {
        Value::new(llvm!(LLVMGetCalledValue(self.raw)))
    }

    /// The type of function that it expects.
    pub fn called_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGetCalledFunctionType(self.raw)))
    }

    /// What it runs.
    pub fn callee(self) -> Callee<'m> {
        let called = self.called_value();
        if let Some(function) = called.as_function() {
            Callee::Function(function)
        } else if !llvm!(LLVMIsAInlineAsm(called.raw)).is_null() {
            let is_pure = llvm!(LLVMGetInlineAsmHasSideEffects(called.raw)) == 0;
            Callee::Assembly { is_pure }
        } else {
            Callee::Pointer
        }
    }

    /// The text of the inline assembly that it runs.
    pub fn assembly(self) -> Option<String> {
        let called = self.called_value().raw;
        matches!(self.callee(), Callee::Assembly { .. })
            .then(|| copy_text(|length| llvm!(LLVMGetInlineAsmAsmString(called, length))))
    }

    /// The function that it names.
    pub fn target(self) -> Option<Function<'m>> {
        self.called_value().as_function()
    }

    /// Whether it runs the intrinsic of that `name`, for any types.
    pub fn is_intrinsic(self, name: &str) -> bool {
        let own = self.target().and_then(Function::intrinsic);
        own.is_some() && own == Intrinsic::named(name)
    }

    /// Whether it may meet other threads.
    pub fn is_convergent(self) -> bool {
        self.has("convergent") || self.target().is_some_and(|each| each.has("convergent"))
    }

    /// The name of that function, or nothing.
    pub fn target_name(self) -> String {
        self.target().map(|each| each.name()).unwrap_or_default()
    }

    /// Makes it run `callee`, which takes the same arguments.
    pub fn set_callee(self, callee: Value<'_>) {
        self.set_operand(self.operands().count() - 1, callee);
    }

    /// What it passes.
    pub fn arguments(self) -> Vec<Value<'m>> {
        let count = llvm!(LLVMGetNumArgOperands(self.raw));
        self.operands().take(count as usize).collect()
    }
}
