//! Branches, calls and returns.

use super::Decoder;
use super::names::{Binding, words};
use super::operands::expect_count;
use crate::limits::MAX_REGISTERS;
use crate::link::Symbol;
use crate::opcode::{Decoded, Opcode};
use crate::program::{Op, Slot};
use crate::syntax::{Literal, Operand};
use crate::types::Type;

impl<'a> Decoder<'a, '_, '_> {
    pub(super) fn leave(&mut self) {
        self.emit(
            if self.function.signature.is_some() {
                Op::Exit
            } else {
                Op::Return
            },
            &[],
            &[],
        );
    }

    fn label(&mut self, name: &'a str) -> Decoded<u32> {
        match self.resolve(name)? {
            Binding::Label(label) => Ok(label),
            _ => Err(format!("`{name}` is not a label")),
        }
    }

    pub(super) fn jump(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        opcode.flag("uni");
        match (opcode.name, operands) {
            ("bra", &[Operand::Name(name, 0)]) => {
                let label = self.label(name)?;
                self.emit(Op::Branch(label), &[], &[]);
            }
            ("brx", [index, Operand::Name(name, 0)]) => {
                opcode.require(&["idx"])?;
                let Binding::Targets(targets) = self.resolve(name)? else {
                    return Err(format!("`{name}` is not a list of branch targets"));
                };
                // A list may be shared, so its copies count toward the module's size.
                self.fresh_registers(targets.len());
                let labels = targets
                    .iter()
                    .map(|target| self.label(target))
                    .collect::<Decoded<_>>()?;
                let index = self.input(index, Type::U32)?;
                self.emit(Op::Switch(labels), &[], &[index]);
            }
            ("bra" | "brx", _) => return Err("the branch needs a target".into()),
            ("ret", _) => expect_count::<0>(operands).map(|_| self.leave())?,
            ("exit", _) => expect_count::<0>(operands).map(|_| self.emit(Op::Exit, &[], &[]))?,
            _ => expect_count::<0>(operands).map(|_| self.emit(Op::Trap, &[], &[]))?,
        }
        Ok(())
    }

    /// Arguments and results pass as 64-bit words, each starting a new one.
    fn words_of(&mut self, list: &[Operand<'a>], are_results: bool) -> Decoded<Vec<Slot>> {
        let mut slots = Vec::new();
        for operand in list {
            let (first, bytes) = match *operand {
                Operand::Name(name, 0) => match self.resolve(name)? {
                    Binding::Words { first, size } => (first, size),
                    Binding::Register(slot, ty) => (slot.index(), ty.bytes()),
                    _ => return Err(format!("`{name}` is neither a register nor a parameter")),
                },
                Operand::Literal(literal) if !are_results => {
                    let ty = if matches!(literal, Literal::Single(_)) {
                        Type::U32
                    } else {
                        Type::U64
                    };
                    slots.push(self.input(operand, ty)?);
                    continue;
                }
                _ => return Err("expected a register or a parameter".into()),
            };
            slots.extend((first..first + words(bytes)).map(Slot::register));
            if slots.len() > MAX_REGISTERS {
                return Err(format!(
                    "the call passes more registers than the limit of {MAX_REGISTERS}"
                ));
            }
        }
        Ok(slots)
    }

    pub(super) fn call(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        opcode.flag("uni");
        let list = |operands: &'a [Operand<'a>]| match operands {
            [Operand::List(items), rest @ ..] => (items.as_slice(), rest),
            _ => (&[][..], operands),
        };
        let (results, rest) = list(operands);
        let [Operand::Name(name, 0), rest @ ..] = rest else {
            return Err("the call needs a target".into());
        };
        let (arguments, prototype) = list(rest);
        let (outputs, mut inputs) = (
            self.words_of(results, true)?,
            self.words_of(arguments, false)?,
        );
        let (callee, never_returns) = match (self.resolve(name)?, prototype) {
            (
                Binding::Symbol(Symbol::Function {
                    index,
                    never_returns,
                }),
                [],
            ) => {
                self.function.uses_functions.push(index);
                (Some(index), never_returns)
            }
            (Binding::Symbol(Symbol::Undefined { weak }), []) => {
                self.note_undefined(name, weak);
                inputs.push(Slot::ZERO);
                (None, true)
            }
            (Binding::Register(..), [Operand::Name(prototype, 0)]) => {
                self.resolve(prototype)?;
                inputs.push(self.register(name, Type::U64)?);
                self.function.calls_indirectly = true;
                (None, false)
            }
            _ => return Err(format!("`{name}` cannot be called like this")),
        };
        self.emit(
            Op::Call {
                callee,
                caller_registers: 0,
            },
            &outputs,
            &inputs,
        );
        if never_returns {
            // Whatever follows in the text is no successor, and must not look like one to the layout.
            self.emit(Op::Trap, &[], &[]);
        }
        Ok(())
    }
}
