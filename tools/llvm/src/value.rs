//! Values of any kind: constants, parameters, instructions and symbols.

use std::marker::PhantomData;
use std::{fmt, iter};

use llvm_sys::prelude::{LLVMContextRef, LLVMValueRef};

use crate::text::{copy_counted, copy_text, take_message};
use crate::{Call, Function, Instruction, Opcode, Symbol, Type, Variable};

/// Walks one of LLVM's linked lists.
pub(crate) fn chain<T>(first: *mut T, next: fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    iter::successors(present(first), move |&item| present(next(item)))
}

pub(crate) fn raws(values: &[Value<'_>]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.raw).collect()
}

/// Anything that can be an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m> {
    pub(crate) raw: LLVMValueRef,
    module: PhantomData<&'m ()>,
}

impl<'m> Value<'m> {
    pub(crate) fn new(raw: LLVMValueRef) -> Self {
        let module = PhantomData;
        Self { raw, module }
    }

    pub(crate) fn optional(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub(crate) fn context(self) -> LLVMContextRef {
        let ty = self.ty().raw;
        llvm!(LLVMGetTypeContext(ty))
    }

    /// This handle as a plain value.
    pub fn value(self) -> Self {
        self
    }

    /// Its type.
    pub fn ty(self) -> Type<'m> {
        Type::new(llvm!(LLVMTypeOf(self.raw)))
    }

    /// Its name, which may be empty.
    pub fn name(self) -> String {
        copy_text(|length| llvm!(LLVMGetValueName2(self.raw, length)))
    }

    /// Renames it. If the name is taken, LLVM adds a number.
    pub fn set_name(self, name: &str) {
        let (name, length) = (name.as_ptr().cast(), name.len());
        llvm!(LLVMSetValueName2(self.raw, name, length));
    }

    /// The operands of an instruction or a constant. A variable's is its initial value.
    pub fn operands(self) -> impl Iterator<Item = Self> + use<'m> {
        let has_some = !llvm!(LLVMIsAUser(self.raw)).is_null();
        let count = has_some.then(|| llvm!(LLVMGetNumOperands(self.raw)));
        (0..count.unwrap_or(0) as usize).map(move |index| self.operand(index))
    }

    /// One of its [operands](Self::operands).
    pub fn operand(self, index: usize) -> Self {
        Self::new(llvm!(LLVMGetOperand(self.raw, index as u32)))
    }

    /// What has it as an operand, once for each use.
    pub fn users(self) -> Vec<Self> {
        let first = llvm!(LLVMGetFirstUse(self.raw));
        let uses = chain(first, |each| llvm!(LLVMGetNextUse(each)));
        uses.map(|each| Self::new(llvm!(LLVMGetUser(each))))
            .collect()
    }

    /// The instructions and symbols that use it, directly or inside a constant.
    pub fn final_users(self) -> Vec<Self> {
        let look_through = |user: Self| match user.is_constant() && user.as_symbol().is_none() {
            true => user.final_users(),
            false => vec![user],
        };
        self.users().into_iter().flat_map(look_through).collect()
    }

    /// Points every use at `successor`.
    pub fn replace_uses(self, successor: Value<'_>) {
        llvm!(LLVMReplaceAllUsesWith(self.raw, successor.raw));
    }

    /// Whether it is a constant. The address of a symbol is one.
    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.raw)) != 0
    }

    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        llvm!(LLVMIsUndef(self.raw)) != 0
    }

    /// Whether it is `poison`.
    pub fn is_poison(self) -> bool {
        llvm!(LLVMIsPoison(self.raw)) != 0
    }

    /// Whether it is a constant whose bits are all zero.
    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.raw)) != 0
    }

    /// Whether it is a function's parameter.
    pub fn is_parameter(self) -> bool {
        !llvm!(LLVMIsAArgument(self.raw)).is_null()
    }

    /// The number, if it is a constant integer of up to 64 bits. The top bit is the sign.
    pub fn as_integer(self) -> Option<i64> {
        let is_integer = !llvm!(LLVMIsAConstantInt(self.raw)).is_null();
        (is_integer && self.ty().bits() <= Some(64))
            .then(|| llvm!(LLVMConstIntGetSExtValue(self.raw)))
    }

    /// The nearest `f64`, if it is a constant floating-point number.
    pub fn as_float(self) -> Option<f64> {
        let is_number = !llvm!(LLVMIsAConstantFP(self.raw)).is_null();
        is_number.then(|| llvm!(LLVMConstRealGetDouble(self.raw, &mut 0)))
    }

    /// The contents, if it is a constant array of bytes.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        let is_data = !llvm!(LLVMIsAConstantDataArray(self.raw)).is_null();
        (is_data && llvm!(LLVMIsConstantString(self.raw)) != 0)
            .then(|| copy_counted(|length| llvm!(LLVMGetAsString(self.raw, length))))
    }

    /// A field or element of a constant.
    pub fn part(self, index: usize) -> Option<Self> {
        Self::optional(llvm!(LLVMGetAggregateElement(self.raw, index as u32)))
    }

    /// What an instruction or a constant expression does.
    pub fn operation(self) -> Option<Opcode> {
        if let Some(instruction) = self.as_instruction() {
            return Some(instruction.opcode());
        }
        let is_expression = !llvm!(LLVMIsAConstantExpr(self.raw)).is_null();
        is_expression.then(|| llvm!(LLVMGetConstOpcode(self.raw)))
    }

    /// Its first operand, if it is the result of `opcode`.
    pub fn source(self, opcode: Opcode) -> Option<Self> {
        (self.operation() == Some(opcode)).then(|| self.operand(0))
    }

    /// The pointer that it is, before any cast to another address space.
    pub fn without_casts(self) -> Self {
        self.source(Opcode::LLVMAddrSpaceCast)
            .map_or(self, Self::without_casts)
    }

    /// A constant pointer, cast to another address space if need be.
    pub fn cast_to(self, pointer: Type<'_>) -> Self {
        Self::new(llvm!(LLVMConstPointerCast(self.raw, pointer.raw)))
    }

    /// The address that is `bytes` above a constant pointer.
    pub fn advanced_by(self, bytes: u64) -> Self {
        let (byte, word) = (self.ty().with_bits(8), self.ty().with_bits(64));
        let mut index = word.constant(bytes).raw;
        Self::new(llvm!(LLVMConstGEP2(byte.raw, self.raw, &mut index, 1)))
    }

    /// It, if it is an instruction.
    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        Self::optional(llvm!(LLVMIsAInstruction(self.raw))).map(Instruction)
    }

    /// It, if it is a call.
    pub fn as_call(self) -> Option<Call<'m>> {
        Self::optional(llvm!(LLVMIsACallInst(self.raw))).map(|call| Call(Instruction(call)))
    }

    /// It, if it is a function, a variable or an alias.
    pub fn as_symbol(self) -> Option<Symbol<'m>> {
        Self::optional(llvm!(LLVMIsAGlobalValue(self.raw))).map(Symbol)
    }

    /// It, if it is a function.
    pub fn as_function(self) -> Option<Function<'m>> {
        Self::optional(llvm!(LLVMIsAFunction(self.raw))).map(|value| Function(Symbol(value)))
    }

    /// It, if it is a global variable.
    pub fn as_variable(self) -> Option<Variable<'m>> {
        Self::optional(llvm!(LLVMIsAGlobalVariable(self.raw))).map(|value| Variable(Symbol(value)))
    }

    /// The alignment of a variable, an `alloca` or an access.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw))
    }

    /// Sets its [alignment](Self::alignment).
    pub fn set_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.raw, bytes));
    }
}

/// Its textual IR.
impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&take_message(llvm!(LLVMPrintValueToString(self.raw))))
    }
}
