//! Register instructions that take more than one step.

use std::sync::Arc;

use super::Decoder;
use super::operands::{elements, expect_count, wrong_count};
use crate::address;
use crate::alu;
use crate::opcode::{Decoded, Opcode};
use crate::program::{Op, Slot, Special};
use crate::syntax::Operand;
use crate::types::{Kind, Space, Type};

/// The register that holds bit `position` of a value that starts in `first`.
pub fn word_at(first: Slot, position: u64) -> Slot {
    if position < 64 {
        first
    } else {
        Slot::register(first.index() + (position / 64) as usize)
    }
}

impl<'a> Decoder<'a, '_, '_> {
    /// Reads a value of type `ty` at bit `position` of the registers from `first` on.
    pub(super) fn extract(
        &mut self,
        output: Slot,
        first: Slot,
        position: u64,
        ty: Type,
    ) -> Decoded<Slot> {
        let word = word_at(first, position);
        match (position % 64, ty.bits, ty.is_signed()) {
            (_, 64, _) => self.compute("mov.b64", output, &[word]),
            (0, 32, false) => self.compute("cvt.u64.u32", output, &[word]),
            (start, length, signed) => {
                let inputs = [word, self.constant(start), self.constant(length.into())];
                self.compute(if signed { "bfe.s64" } else { "bfe.u64" }, output, &inputs)
            }
        }
    }

    /// Writes `bits` bits at `position` of the registers from `first` on, which hold `total` bits.
    pub(super) fn insert(
        &mut self,
        value: Slot,
        first: Slot,
        position: u64,
        bits: u64,
        total: u64,
    ) -> Decoded<Slot> {
        let word = word_at(first, position);
        if bits == 64 || position.is_multiple_of(64) && position + bits == total {
            return self.compute("mov.b64", word, &[value]);
        }
        let inputs = [
            value,
            word,
            self.constant(position % 64),
            self.constant(bits),
        ];
        self.compute("bfi.b64", word, &inputs)
    }

    /// `mov` between a register and its parts, and of 128 bits.
    pub(super) fn repack(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let ty = opcode.ty(|ty| ty.kind == Kind::Bits && ty.bits >= 16)?;
        let [to, from] = expect_count(operands)?.each_ref().map(elements);
        let count = to.len().max(from.len()) as u32;
        if to.len().min(from.len()) != 1 || !matches!(count, 1 | 2 | 4) || ty.bits / count < 8 {
            return Err("`mov` packs or unpacks two or four parts".into());
        }
        let part = Type::new(Kind::Bits, ty.bits / count);
        let position = |index: usize| index as u64 * u64::from(part.bits);
        if to.len() > 1 {
            let whole = self.input(&from[0], ty)?;
            for (index, operand) in to.iter().enumerate() {
                let output = self.output(operand, part)?;
                self.extract(output, whole, position(index), part)?;
            }
            return Ok(());
        }
        let whole = self.output(&to[0], ty)?;
        for (index, operand) in from.iter().enumerate() {
            let (value, at) = (self.input(operand, part)?, position(index));
            if part.bits > 64 {
                self.compute("mov.b64", word_at(whole, 64), &[word_at(value, 64)])?;
            }
            // The first part of each word replaces it, so that the old value is not read.
            self.insert(
                value,
                whole,
                at,
                part.bits.into(),
                at + u64::from(part.bits),
            )?;
        }
        Ok(())
    }

    pub(super) fn compare_twice(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let (direct, complement) = (
            self.builder.operation(opcode.text)?,
            alu::complement(opcode)?,
        );
        let (&Operand::Pair(p, q), true) =
            (&operands[0], operands.len() == direct.inputs.len() + 1)
        else {
            return Err(wrong_count(direct.inputs.len() + 1, operands.len()));
        };
        // Either destination may be the guard or an input.
        if let Some(guard) = self.guard.take() {
            let copy = self.temporary();
            let predicate = self.compute("mov.pred", copy, &[guard.predicate])?;
            self.guard = Some(crate::program::Guard { predicate, ..guard });
        }
        let inputs = self.inputs(&direct.inputs, &operands[1..])?;
        let (p, q, second) = (
            self.named_output(p, Type::PRED)?,
            self.named_output(q, Type::PRED)?,
            self.temporary(),
        );
        self.emit(Op::Compute(Arc::new(complement)), &[second], &inputs);
        self.emit(Op::Compute(direct), &[p], &inputs);
        self.compute("mov.pred", q, &[second]).map(drop)
    }

    pub(super) fn carrying(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let alu::Carrying {
            value,
            carry,
            reads_carry,
        } = alu::carrying(opcode)?;
        let (output, mut inputs) = self.operands_for(
            value.output,
            &value.inputs[..value.inputs.len() - 1],
            operands,
        )?;
        inputs.push(if reads_carry { self.carry } else { Slot::ZERO });
        let Some(carry) = carry else {
            self.emit(Op::Compute(Arc::new(value)), &[output], &inputs);
            return Ok(());
        };
        let flag = self.temporary();
        self.emit(Op::Compute(Arc::new(carry)), &[flag], &inputs);
        self.emit(Op::Compute(Arc::new(value)), &[output], &inputs);
        self.compute("mov.pred", self.carry, &[flag]).map(drop)
    }

    pub(super) fn convert_address(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let step = if opcode.flag("to") {
            "sub.u64"
        } else {
            "add.u64"
        };
        let Some(space) = opcode.take(Space::parse) else {
            return opcode.unsupported();
        };
        let ty = opcode.ty(|ty| ty == Type::U64)?;
        let (output, inputs) = self.operands_for(ty, &[ty], operands)?;
        let window = match space {
            Space::Parameter if self.function.signature.is_some() => {
                self.constant(address::window(space))
            }
            Space::Local | Space::Parameter => self.special(Special::LocalWindow),
            _ => self.constant(address::window(space)),
        };
        self.compute(step, output, &[inputs[0], window]).map(drop)
    }

    pub(super) fn stack(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let ty = opcode.ty(|ty| ty == Type::U64 || ty == Type::U32)?;
        let widen = if ty == Type::U64 {
            "mov.b64"
        } else {
            "cvt.u64.u32"
        };
        match (opcode.name, operands) {
            ("stacksave", [to]) => self
                .output(to, ty)
                .and_then(|to| self.compute(widen, to, &[Slot::STACK]))
                .map(drop),
            ("stackrestore", [from]) => self
                .input(from, ty)
                .and_then(|from| self.compute(widen, Slot::STACK, &[from]))
                .map(drop),
            ("alloca", [to, size, rest @ ..]) => {
                let align = match *rest {
                    [] => 8,
                    [Operand::Literal(crate::syntax::Literal::Integer(align))]
                        if align <= 1 << 23 =>
                    {
                        align.max(8) as u32
                    }
                    _ => {
                        return Err(
                            "the alignment of `alloca` must be a constant up to 2^23".into()
                        );
                    }
                };
                let (to, size, wide) = (
                    self.output(to, ty)?,
                    self.input(size, ty)?,
                    self.temporary(),
                );
                self.compute(widen, wide, &[size])?;
                self.emit(Op::Allocate(align), &[to], &[wide]);
                Ok(())
            }
            _ => Err(wrong_count(
                if opcode.name == "alloca" { 2 } else { 1 },
                operands.len(),
            )),
        }
    }
}
