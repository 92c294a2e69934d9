//! Moving a variable to another address space.

use crate::text::UNNAMED;
use crate::value::raws;
use crate::{Builder, Error, Function, Instruction, Opcode, Result, Type, Value, Variable};

impl<'m> Value<'m> {
    /// The type into which this `getelementptr` indexes.
    pub fn indexed_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGetGEPSourceElementType(self.raw)))
    }

    /// This `getelementptr`, from another `base`.
    fn index_again(self, base: Value<'m>, builder: &Builder<'m>) -> Value<'m> {
        let mut indices = raws(&self.operands().skip(1).collect::<Vec<_>>());
        let ty = self.indexed_type().raw;
        let (start, count) = (indices.as_mut_ptr(), indices.len() as u32);
        Value::new(llvm!(LLVMBuildGEP2(
            builder.raw,
            ty,
            base.raw,
            start,
            count,
            UNNAMED
        )))
    }

    /// Points every use of this pointer at the generic address `successor`. AMDGPU's stack has an
    /// address space of its own, so what is computed from the pointer may change its type too.
    pub fn redirect_pointer(self, successor: Value<'m>) -> Result<()> {
        if self.ty() == successor.ty() {
            self.replace_uses(successor);
        }
        while let Some(user) = self.users().first().and_then(|user| user.as_instruction()) {
            let name = user
                .as_call()
                .map(|call| call.target_name())
                .unwrap_or_default();
            match user.opcode() {
                Opcode::LLVMAddrSpaceCast => user.replace_with(successor),
                Opcode::LLVMLoad | Opcode::LLVMPtrToInt => user.replace_operand(self, successor),
                Opcode::LLVMStore if user.operand(0) != self => {
                    user.replace_operand(self, successor)
                }
                Opcode::LLVMGetElementPtr => {
                    user.redirect_pointer(user.index_again(successor, &Builder::before(user)))?;
                    user.erase();
                }
                _ if name.starts_with("llvm.mem") => user.move_again(self, successor, &name),
                _ => {
                    return Err(Error(format!(
                        "its address must be on the stack in `{}`",
                        *user
                    )));
                }
            }
        }
        Ok(())
    }
}

impl<'m> Variable<'m> {
    /// [Replaces it](Instruction::replace_variable) throughout `function`.
    pub fn replace_in(self, function: Function<'m>, successor: Value<'m>, builder: &Builder<'m>) {
        let users = self
            .final_users()
            .into_iter()
            .filter_map(Value::as_instruction);
        for user in users.filter(|user| user.function() == function) {
            user.replace_variable(self, successor, builder);
        }
    }

    /// `constant` with the generic address `successor` for this variable, if it names that.
    fn rebuild(
        self,
        constant: Value<'m>,
        successor: Value<'m>,
        builder: &Builder<'m>,
    ) -> Option<Value<'m>> {
        if constant == self.value() {
            return Some(successor);
        }
        let opcode = constant.operation().filter(|_| constant.is_constant())?;
        let rebuilt: Vec<_> = constant
            .operands()
            .map(|each| self.rebuild(each, successor, builder))
            .collect();
        rebuilt.iter().find(|each| each.is_some())?;
        let operand = |index: usize| rebuilt[index].unwrap_or(constant.operand(index));
        Some(match (opcode, rebuilt.len()) {
            (Opcode::LLVMAddrSpaceCast, _) => operand(0),
            (Opcode::LLVMGetElementPtr, _) => constant.index_again(operand(0), builder),
            (_, 1) => builder.cast(opcode, operand(0), constant.ty()),
            _ => builder.binary(opcode, operand(0), operand(1)),
        })
    }
}

impl<'m> Instruction<'m> {
    /// Uses the generic address `successor` for `variable`. Where that is part of a constant,
    /// `builder` computes the like.
    pub fn replace_variable(
        self,
        variable: Variable<'m>,
        successor: Value<'m>,
        builder: &Builder<'m>,
    ) {
        for (index, operand) in self.operands().enumerate().collect::<Vec<_>>() {
            if let Some(rebuilt) = variable.rebuild(operand, successor, builder) {
                self.set_operand(index, rebuilt);
            }
        }
    }

    /// Deletes this `alloca`, whose variable is at the generic address `storage` from now on.
    pub fn replace_local(self, storage: Value<'m>) -> Result<()> {
        for user in self.users().into_iter().filter_map(Value::as_instruction) {
            if user.is_lifetime_marker() {
                user.erase();
            }
        }
        self.redirect_pointer(storage)?;
        self.erase();
        Ok(())
    }

    /// Replaces this `memset`, `memcpy` or `memmove` by one that has `new` for `old`.
    fn move_again(self, old: Value<'m>, new: Value<'m>, name: &str) {
        let operand = |index| {
            Some(self.operand(index))
                .filter(|&each| each != old)
                .unwrap_or(new)
                .raw
        };
        let (builder, [to, from, bytes]) = (Builder::before(self), [0, 1, 2].map(operand));
        match name.starts_with("llvm.memset") {
            true => llvm!(LLVMBuildMemSet(builder.raw, to, from, bytes, 1)),
            false => llvm!(LLVMBuildMemMove(builder.raw, to, 1, from, 1, bytes)),
        };
        self.erase();
    }
}
