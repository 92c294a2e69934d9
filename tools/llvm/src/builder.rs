//! Making instructions.

use std::marker::PhantomData;
use std::ptr::null_mut;

use llvm_sys::prelude::{LLVMBuilderRef, LLVMContextRef};

use crate::text::UNNAMED;
use crate::value::raws;
use crate::{Block, Call, Function, Instruction, Opcode, Predicate, Type, Value};

/// Adds instructions at one point of a block. Those on constants fold to constants.
pub struct Builder<'m> {
    pub(crate) raw: LLVMBuilderRef,
    context: LLVMContextRef,
    module: PhantomData<&'m ()>,
}

impl<'m> Builder<'m> {
    /// At the end of `block`.
    pub fn at_end(block: Block<'m>) -> Self {
        let (context, module) = (block.value().context(), PhantomData);
        let raw = llvm!(LLVMCreateBuilderInContext(context));
        llvm!(LLVMPositionBuilderAtEnd(raw, block.raw));
        Self {
            raw,
            context,
            module,
        }
    }

    /// Just before `instruction`, and at its source line.
    pub fn before(instruction: Instruction<'m>) -> Self {
        let builder = Self::at_end(instruction.block());
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.raw));
        builder.locate_like(instruction);
        builder
    }

    /// As soon as the value of `instruction` exists, and at its source line.
    pub fn after(instruction: Instruction<'m>) -> Self {
        let next = match instruction.opcode() {
            Opcode::LLVMPHI => instruction.block().start(),
            _ => instruction.next().expect("a terminator has no value"),
        };
        let builder = Self::before(next);
        builder.locate_like(instruction);
        builder
    }

    /// After the `alloca`s that `function` starts with.
    pub fn at_start(function: Function<'m>) -> Self {
        let mut all = function.entry().instructions();
        let first = all.find(|each| each.opcode() != Opcode::LLVMAlloca);
        Self::before(first.expect("a block has a terminator"))
    }

    /// Gives what it makes from now on the source line of `model`, or else of that one's function.
    pub fn locate_like(&self, model: Instruction<'_>) {
        let location = model.location_or_default().unwrap_or(null_mut());
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, location));
    }

    fn integer(&self, bits: u32) -> Type<'m> {
        Type::new(llvm!(LLVMIntTypeInContext(self.context, bits)))
    }

    /// Moves `instruction` here.
    pub fn take(&self, instruction: Instruction<'m>) {
        llvm!(LLVMInstructionRemoveFromParent(instruction.raw));
        self.insert(instruction);
    }

    /// Adds an instruction that is in no block, with the source line that it has.
    pub(crate) fn insert(&self, instruction: Instruction<'m>) {
        let location = llvm!(LLVMGetCurrentDebugLocation2(self.raw));
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, null_mut()));
        llvm!(LLVMInsertIntoBuilder(self.raw, instruction.raw));
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, location));
    }

    /// Calls `callee`.
    pub fn call(&self, callee: Function<'_>, arguments: &[Value<'_>]) -> Call<'m> {
        let (mut arguments, count) = (raws(arguments), arguments.len() as u32);
        let (ty, arguments) = (callee.content_type().raw, arguments.as_mut_ptr());
        let call = llvm!(LLVMBuildCall2(
            self.raw, ty, callee.raw, arguments, count, UNNAMED
        ));
        llvm!(LLVMSetInstructionCallConv(call, callee.convention()));
        Call(Instruction::new(call))
    }

    /// Loads a `ty` that is aligned as its type asks.
    pub fn load(&self, ty: Type<'_>, address: Value<'_>) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildLoad2(
            self.raw,
            ty.raw,
            address.raw,
            UNNAMED
        )))
    }

    /// Stores `value` where it is aligned as its type asks.
    pub fn store(&self, value: Value<'_>, address: Value<'_>) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildStore(self.raw, value.raw, address.raw)))
    }

    /// Copies `bytes` between places that both have the `alignment`.
    pub fn copy(&self, to: Value<'_>, from: Value<'_>, bytes: u64, alignment: u32) {
        let bytes = self.integer(64).constant(bytes).raw;
        llvm!(LLVMBuildMemCpy(
            self.raw, to.raw, alignment, from.raw, alignment, bytes
        ));
    }

    /// The address that is `bytes` above `base`.
    pub fn offset(&self, base: Value<'_>, bytes: u64) -> Value<'m> {
        self.index(self.integer(8), base, self.integer(64).constant(bytes))
    }

    /// The address of an element of the array of `ty` at `base`.
    pub fn index(&self, ty: Type<'_>, base: Value<'_>, index: Value<'_>) -> Value<'m> {
        let mut index = index.raw;
        Value::new(llvm!(LLVMBuildGEP2(
            self.raw, ty.raw, base.raw, &mut index, 1, UNNAMED
        )))
    }

    /// Converts `value`, unless it has the type already.
    pub fn cast(&self, opcode: Opcode, value: Value<'_>, ty: Type<'_>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildCast(
            self.raw, opcode, value.raw, ty.raw, UNNAMED
        )))
    }

    /// `pointer` as a generic address.
    pub fn generic(&self, pointer: Value<'_>) -> Value<'m> {
        let generic = Type::new(llvm!(LLVMPointerTypeInContext(self.context, 0)));
        self.cast(Opcode::LLVMAddrSpaceCast, pointer, generic)
    }

    /// `value`, or any one value if that is poison.
    pub fn freeze(&self, value: Value<'_>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildFreeze(self.raw, value.raw, UNNAMED)))
    }

    /// An arithmetic or bitwise operation.
    pub fn binary(&self, opcode: Opcode, left: Value<'_>, right: Value<'_>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildBinOp(
            self.raw, opcode, left.raw, right.raw, UNNAMED
        )))
    }

    /// Compares integers or pointers.
    pub fn compare(&self, predicate: Predicate, left: Value<'_>, right: Value<'_>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildICmp(
            self.raw, predicate, left.raw, right.raw, UNNAMED
        )))
    }

    /// Whether two floats are equal. A NaN equals nothing.
    pub fn equal_floats(&self, left: Value<'_>, right: Value<'_>) -> Value<'m> {
        let equal = llvm_sys::LLVMRealPredicate::LLVMRealOEQ;
        Value::new(llvm!(LLVMBuildFCmp(
            self.raw, equal, left.raw, right.raw, UNNAMED
        )))
    }

    /// One of two values.
    pub fn select(&self, condition: Value<'_>, yes: Value<'_>, no: Value<'_>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildSelect(
            self.raw,
            condition.raw,
            yes.raw,
            no.raw,
            UNNAMED
        )))
    }

    /// An element of a vector.
    pub fn element(&self, vector: Value<'_>, index: u32) -> Value<'m> {
        let index = self.integer(32).constant(index.into()).raw;
        Value::new(llvm!(LLVMBuildExtractElement(
            self.raw, vector.raw, index, UNNAMED
        )))
    }

    /// A vector with one element changed.
    pub fn with_element(&self, vector: Value<'_>, index: u32, element: Value<'_>) -> Value<'m> {
        let index = self.integer(32).constant(index.into()).raw;
        Value::new(llvm!(LLVMBuildInsertElement(
            self.raw,
            vector.raw,
            element.raw,
            index,
            UNNAMED
        )))
    }

    /// A struct with one field changed.
    pub fn with_field(&self, whole: Value<'_>, index: u32, field: Value<'_>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildInsertValue(
            self.raw, whole.raw, field.raw, index, UNNAMED
        )))
    }

    /// A `phi` that has no values yet.
    pub fn phi(&self, ty: Type<'_>) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildPhi(self.raw, ty.raw, UNNAMED)))
    }

    /// Branches to `target`.
    pub fn jump(&self, target: Block<'_>) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildBr(self.raw, target.raw)))
    }

    /// Branches to one of two blocks.
    pub fn branch(&self, condition: Value<'_>, yes: Block<'_>, no: Block<'_>) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildCondBr(
            self.raw,
            condition.raw,
            yes.raw,
            no.raw
        )))
    }

    /// Branches to the block of the case that equals `value`, or else to `otherwise`.
    pub fn switch(
        &self,
        value: Value<'_>,
        cases: &[(Value<'_>, Block<'_>)],
        otherwise: Block<'_>,
    ) -> Instruction<'m> {
        let count = cases.len() as u32;
        let switch = llvm!(LLVMBuildSwitch(self.raw, value.raw, otherwise.raw, count));
        for (case, block) in cases {
            llvm!(LLVMAddCase(switch, case.raw, block.raw));
        }
        Instruction::new(switch)
    }

    /// Returns `value`, or nothing if its type is `void`.
    pub fn give_back(&self, value: Value<'_>) -> Instruction<'m> {
        match value.ty().is_void() {
            true => self.finish(),
            false => Instruction::new(llvm!(LLVMBuildRet(self.raw, value.raw))),
        }
    }

    /// Returns from a function that has no result.
    pub fn finish(&self) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildRetVoid(self.raw)))
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&self) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildUnreachable(self.raw)))
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

impl<'m> Function<'m> {
    /// Adds a local variable, in the address space of the target's stack.
    pub fn add_local(self, ty: Type<'_>) -> Instruction<'m> {
        let builder = Builder::at_end(self.entry());
        if let Some(first) = self.entry().instructions().next() {
            llvm!(LLVMPositionBuilderBefore(builder.raw, first.raw));
        }
        Instruction::new(llvm!(LLVMBuildAlloca(builder.raw, ty.raw, UNNAMED)))
    }
}
