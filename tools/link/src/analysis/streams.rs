//! The loads and stores of a loop whose addresses move by the same distance in each iteration.

use devicertl_llvm::{Instruction, Layout, Opcode, Value};

use super::strided_loops::Strided;

/// Such an access. It is one only while the loop's index stays below the sign bit.
#[derive(Clone)]
pub struct Stream<'m> {
    pub access: Instruction<'m>,
    pub address: Value<'m>,
    pub bytes: u64,
    /// The sums in the address that must not wrap either, which only a test at run time can tell.
    pub sums: Vec<Sum<'m>>,
}

/// The index plus a value that the loop does not change.
#[derive(Clone, Copy)]
pub struct Sum<'m> {
    pub offset: Value<'m>,
    /// Whether it is widened without its sign, so that it must also stay above zero.
    pub is_unsigned: bool,
}

impl<'m> Stream<'m> {
    pub fn of(access: Instruction<'m>, within: &Strided<'m>, layout: Layout<'_>) -> Option<Self> {
        let (address, ty) = match access.opcode() {
            Opcode::LLVMLoad => (access.operand(0), access.ty()),
            Opcode::LLVMStore => (access.operand(1), access.operand(0).ty()),
            _ => return None,
        };
        let mut stream = Self {
            access,
            address,
            bytes: layout.size(ty),
            sums: Vec::new(),
        };
        let is_stream = !within.is_invariant(address)
            && layout.size(address.ty()) == size_of::<u64>() as u64
            && stream.is_linear(address, within, false);
        is_stream.then_some(stream)
    }

    pub fn is_store(&self) -> bool {
        self.access.opcode() == Opcode::LLVMStore
    }

    /// Whether the bits of `value` are a multiple of the index plus an offset. If `is_widened`, the
    /// same must hold for it as a signed number, which does not wrap.
    fn is_linear(&mut self, value: Value<'m>, within: &Strided<'m>, is_widened: bool) -> bool {
        use Opcode::*;
        let is_invariant = |value| within.is_invariant(value);
        let Some(result) = value.as_instruction().filter(|_| !is_invariant(value)) else {
            return true;
        };
        match result.opcode() {
            LLVMPHI => result == within.index,
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl if is_widened && !result.has_no_signed_wrap() => {
                self.take_sum(value, within, false)
            }
            LLVMMul if !result.operands().any(is_invariant) => false,
            LLVMShl if !is_invariant(result.operand(1)) => false,
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMAddrSpaceCast => {
                (result.operands()).all(|part| self.is_linear(part, within, is_widened))
            }
            LLVMZExt if !result.is_never_negative() => {
                result.operand(0) == within.index.value()
                    || self.take_sum(result.operand(0), within, true)
            }
            LLVMSExt | LLVMZExt => self.is_linear(result.operand(0), within, true),
            LLVMGetElementPtr => result.operands().all(|part| {
                let is_narrow = part.ty().bits().is_some_and(|bits| bits < 64);
                self.is_linear(part, within, is_narrow)
            }),
            _ => false,
        }
    }

    /// Records `value` if it is a [`Sum`], as the variable of a loop that does not start at zero is.
    fn take_sum(&mut self, value: Value<'m>, within: &Strided<'m>, is_unsigned: bool) -> bool {
        let offset = match value.operands().collect::<Vec<_>>()[..] {
            [index, offset] | [offset, index] if index == within.index.value() => offset,
            _ => return false,
        };
        self.sums.push(Sum {
            offset,
            is_unsigned,
        });
        value.operation() == Some(Opcode::LLVMAdd) && within.is_invariant(offset)
    }
}
