//! A view of the atomic updates that order nothing, and whose operator is associative and commutes.

use devicertl_llvm::{Builder, Instruction, Module, Opcode, Predicate, Type, Update, Value};

/// How IR computes an operator without an atomic.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Instruction(Opcode),
    /// A minimum or a maximum.
    Intrinsic(&'static str),
}

/// The value that leaves every other as it is.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    Zero,
    AllOnes,
    /// The lowest signed integer, or the negative zero.
    SignBit,
    Highest,
}

/// Such an operator.
#[derive(Clone, Copy, PartialEq)]
pub struct Operator {
    pub update: Update,
    form: Form,
    identity: Identity,
    /// PTX's name for it, and the letter of its types, if PTX has it.
    pub ptx: Option<(&'static str, char)>,
}

#[rustfmt::skip]
const OPERATORS: [Operator; 11] = {
    use {Form::*, Identity::*, Opcode::*, Update::*};
    const fn row(update: Update, form: Form, identity: Identity, ptx: Option<(&'static str, char)>) -> Operator {
        Operator { update, form, identity, ptx }
    }
    [
        row(LLVMAtomicRMWBinOpAdd, Instruction(LLVMAdd), Zero, Some(("add", 'u'))),
        row(LLVMAtomicRMWBinOpAnd, Instruction(LLVMAnd), AllOnes, Some(("and", 'b'))),
        row(LLVMAtomicRMWBinOpOr, Instruction(LLVMOr), Zero, Some(("or", 'b'))),
        row(LLVMAtomicRMWBinOpXor, Instruction(LLVMXor), Zero, Some(("xor", 'b'))),
        row(LLVMAtomicRMWBinOpMax, Intrinsic("llvm.smax"), SignBit, Some(("max", 's'))),
        row(LLVMAtomicRMWBinOpMin, Intrinsic("llvm.smin"), Highest, Some(("min", 's'))),
        row(LLVMAtomicRMWBinOpUMax, Intrinsic("llvm.umax"), Zero, Some(("max", 'u'))),
        row(LLVMAtomicRMWBinOpUMin, Intrinsic("llvm.umin"), AllOnes, Some(("min", 'u'))),
        row(LLVMAtomicRMWBinOpFAdd, Instruction(LLVMFAdd), SignBit, Some(("add", 'f'))),
        // All ones are a quiet NaN, which these two pass over.
        row(LLVMAtomicRMWBinOpFMax, Intrinsic("llvm.maxnum"), AllOnes, None),
        row(LLVMAtomicRMWBinOpFMin, Intrinsic("llvm.minnum"), AllOnes, None),
    ]
};

impl Operator {
    pub const SUM: Self = OPERATORS[0];
    pub const FLOAT_SUM: Self = OPERATORS[8];

    /// The one that `instruction` computes from its first two operands.
    pub fn computed_by(instruction: Instruction<'_>) -> Option<Self> {
        OPERATORS.into_iter().find(|operator| match operator.form {
            Form::Instruction(opcode) => instruction.opcode() == opcode,
            Form::Intrinsic(name) => instruction
                .as_call()
                .is_some_and(|it| it.is_intrinsic(name)),
        })
    }

    /// Whether it gives one of its operands.
    pub fn is_extreme(self) -> bool {
        matches!(self.form, Form::Intrinsic(_))
    }

    /// Whether another grouping of its operands rounds otherwise.
    pub fn rounds(self) -> bool {
        self == Self::FLOAT_SUM
    }

    pub fn apply<'m>(
        self,
        module: &'m Module<'_>,
        builder: &Builder<'m>,
        [left, right]: [Value<'m>; 2],
    ) -> Value<'m> {
        match self.form {
            Form::Instruction(opcode) => builder.binary(opcode, left, right),
            Form::Intrinsic(name) => {
                (builder.call(module.intrinsic(name, &[left.ty()]), &[left, right])).value()
            }
        }
    }

    /// The value of `ty` that leaves every other as it is.
    pub fn identity<'m>(
        self,
        module: &'m Module<'_>,
        builder: &Builder<'m>,
        ty: Type<'m>,
    ) -> Value<'m> {
        let bits = 8 * module.layout().size(ty) as u32;
        let number = match self.identity {
            Identity::Zero => 0,
            Identity::AllOnes => u64::MAX,
            Identity::SignBit => 1 << (bits - 1),
            Identity::Highest => (1 << (bits - 1)) - 1,
        };
        builder.cast(Opcode::LLVMBitCast, ty.with_bits(bits).constant(number), ty)
    }
}

/// An `atomicrmw` of such an operator, on a type that the hardware updates.
#[derive(Clone, Copy)]
pub struct RelaxedUpdate<'m> {
    pub instruction: Instruction<'m>,
    pub operator: Operator,
    pub address: Value<'m>,
    pub value: Value<'m>,
}

impl<'m> RelaxedUpdate<'m> {
    pub fn of(instruction: Instruction<'m>) -> Option<Self> {
        let update = instruction.update()?;
        let is_plain = instruction.is_relaxed() && !instruction.is_volatile();
        (is_plain && is_word(instruction.ty())).then_some(Self {
            instruction,
            operator: OPERATORS.into_iter().find(|it| it.update == update)?,
            address: instruction.operand(0),
            value: instruction.operand(1),
        })
    }

    /// As [`Self::of`], if nothing uses the old value.
    pub fn blind(instruction: Instruction<'m>) -> Option<Self> {
        Self::of(instruction).filter(|_| instruction.users().is_empty())
    }
}

/// Whether `ty` is an integer or a float of 32 or 64 bits.
pub fn is_word(ty: Type<'_>) -> bool {
    matches!(&*ty.to_string(), "i32" | "i64" | "float" | "double")
}

/// Whether two integers or floats have different bits.
pub fn differ<'m>(module: &Module<'_>, builder: &Builder<'m>, values: [Value<'m>; 2]) -> Value<'m> {
    let ty = values[0].ty();
    let bits = ty.with_bits(8 * module.layout().size(ty) as u32);
    let [left, right] = values.map(|it| builder.cast(Opcode::LLVMBitCast, it, bits));
    builder.compare(Predicate::LLVMIntNE, left, right)
}
