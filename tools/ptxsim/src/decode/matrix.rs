//! The tensor cores' instructions: `mma.sync` for 16-bit floats, and `ldmatrix`.

use std::sync::Arc;

use super::Decoder;
use super::operands::{elements, expect_count};
use crate::lanes;
use crate::opcode::{Decoded, Opcode};
use crate::program::{Collective, Exchange, Guard, Op, Product, Slot, Special};
use crate::syntax::Operand;
use crate::types::{Kind, Space, Type};

const HALF: Type = Type::new(Kind::Float, 16);
const BRAIN: Type = Type::new(Kind::BrainFloat, 16);

impl<'a> Decoder<'a, '_, '_> {
    /// The `count` registers in which a lane holds its part of a matrix.
    fn fragment(
        &mut self,
        operand: &Operand<'a>,
        count: usize,
        slot: fn(&mut Self, &Operand<'a>, Type) -> Decoded<Slot>,
        ty: Type,
    ) -> Decoded<Vec<Slot>> {
        if elements(operand).len() != count {
            return Err(format!("expected a vector of {count} elements"));
        }
        let slots = elements(operand).iter().map(|it| slot(self, it, ty));
        slots.collect()
    }

    /// Emits a collective of all 32 lanes.
    fn whole_warp(&mut self, opcode: &str, exchange: Exchange, outputs: &[Slot], inputs: &[Slot]) {
        let (opcode, members) = (opcode.into(), self.constant(lanes::ALL.into()));
        let op = Op::Collective(Arc::new(Collective { opcode, exchange }));
        self.emit(op, outputs, &[&[members], inputs].concat());
    }

    pub(super) fn multiply_matrices(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        for modifier in ["sync", "aligned", "row", "col"] {
            opcode.require(&[modifier])?;
        }
        let depth = match opcode.require(&["m16n8k8", "m16n8k16"])? {
            "m16n8k8" => 8,
            _ => 16,
        };
        let sums = opcode.ty(|ty| ty == Type::F32 || ty == HALF)?;
        let factors = opcode.ty(|ty| ty == HALF || ty == BRAIN && sums == Type::F32)?;
        opcode.ty(|ty| ty == factors)?;
        opcode.ty(|ty| ty == sums)?;
        opcode.finish()?;

        let [d, a, b, c] = expect_count(operands)?;
        let (registers, ty) = match sums == HALF {
            true => (2, Type::U32),
            false => (4, Type::F32),
        };
        let outputs = self.fragment(d, registers, Self::output, ty)?;
        let mut inputs = self.fragment(a, depth / 4, Self::input, Type::U32)?;
        inputs.extend(self.fragment(b, depth / 8, Self::input, Type::U32)?);
        inputs.extend(self.fragment(c, registers, Self::input, ty)?);
        let product = Product {
            depth,
            factors,
            sums,
        };
        self.whole_warp(opcode.text, Exchange::Product(product), &outputs, &inputs);
        Ok(())
    }

    /// Eight lanes for each matrix load a row each, and then the warp deals out the elements.
    pub(super) fn load_matrices(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        for modifier in ["sync", "aligned", "m8n8", "b16"] {
            opcode.require(&[modifier])?;
        }
        let count = match opcode.require(&["x1", "x2", "x4"])? {
            "x1" => 1,
            "x2" => 2,
            _ => 4,
        };
        let transposes = opcode.flag("trans");
        let space = opcode.take(|name| Space::parse(name).filter(|&it| it == Space::Shared));
        opcode.finish()?;

        let [matrices, address] = expect_count(operands)?;
        let outputs = self.fragment(matrices, count, Self::output, Type::U32)?;
        let (access, base) = self.access_of_words(address, space.unwrap_or(Space::Generic), 4)?;
        let row = [(); 4].map(|()| self.temporary());
        let own_guard = self.guard.take();
        let (lane, loads) = (self.special(Special::Lane), self.temporary());
        let rows = self.constant(8 * count as u64);
        self.compute("setp.lt.u32", loads, &[lane, rows])?;
        if let Some(guard) = own_guard {
            self.guard = Some(Guard {
                negated: !guard.negated,
                ..guard
            });
            self.compute("mov.pred", loads, &[Slot::ZERO])?;
        }
        self.guard = Some(Guard {
            predicate: loads,
            negated: false,
        });
        self.emit(Op::Load(access), &row, &[base]);
        self.guard = own_guard;
        self.whole_warp(opcode.text, Exchange::Rows { transposes }, &outputs, &row);
        Ok(())
    }
}
