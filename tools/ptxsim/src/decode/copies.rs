//! `cp.async`, and the instructions that group such copies and wait for them.

use super::Decoder;
use super::access::without_cache_hints;
use super::operands::{expect_count, wrong_count};
use crate::opcode::{Decoded, Opcode};
use crate::program::{Op, Slot};
use crate::syntax::Operand;
use crate::types::{Space, Type};

fn literal(operand: &Operand<'_>) -> Decoded<u64> {
    match operand {
        Operand::Literal(literal) => literal.encode(Type::U32),
        _ => Err("expected a constant".into()),
    }
}

impl<'a> Decoder<'a, '_, '_> {
    pub(super) fn asynchronous_copy(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        opcode.require(&["async"])?;
        match opcode.one_of(&["commit_group", "wait_group", "wait_all"]) {
            None => return self.start_copy(opcode, operands),
            Some("wait_group") => {
                let [groups] = expect_count(operands)?;
                self.emit(Op::AwaitCopies(literal(groups)? as u32), &[], &[]);
            }
            Some(kind) => {
                expect_count::<0>(operands)?;
                self.emit(Op::CommitCopies, &[], &[]);
                if kind == "wait_all" {
                    self.emit(Op::AwaitCopies(0), &[], &[]);
                }
            }
        }
        Ok(())
    }

    fn start_copy(&mut self, opcode: &mut Opcode<'a>, operands: &'a [Operand<'a>]) -> Decoded<()> {
        opcode.require(&["ca", "cg"])?;
        opcode.require(&["shared", "shared::cta"])?;
        opcode.require(&["global"])?;
        let [to, from, size, rest @ ..] = without_cache_hints(opcode, operands) else {
            return Err(wrong_count(3, operands.len()));
        };
        let bytes @ (4 | 8 | 16) = literal(size)? else {
            return Err("a copy has 4, 8 or 16 bytes".into());
        };
        let whole = self.constant(bytes);
        let read = match rest {
            [] => whole,
            [operand] => match self.input(operand, Type::U32) {
                Ok(size) => size,
                Err(_) => {
                    let (ignores, size) = (self.input(operand, Type::PRED)?, self.temporary());
                    self.compute("selp.b32", size, &[Slot::ZERO, whole, ignores])?
                }
            },
            _ => return Err(wrong_count(4, operands.len())),
        };
        let words = bytes as usize / 4;
        let (source, from) = self.access_of_words(from, Space::Global, words)?;
        let (destination, to) = self.access_of_words(to, Space::Shared, words)?;
        let undefined = self.temporary();
        self.emit(Op::StartCopy(source), &[undefined], &[from, read, to]);
        let inputs = [vec![to], vec![undefined; words]].concat();
        self.emit(Op::Store(destination), &[], &inputs);
        Ok(())
    }
}
