//! Function bodies.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Instruction, Linkage, Operand, SourceLine, Statement};
use crate::opcode::is_not_simulated;
use crate::types::Space;

type Body<'a> = Vec<(u32, Statement<'a>)>;

fn byte_mask(text: &str) -> Parsed<u32> {
    let mask = match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    };
    mask.map_err(|_| format!("`{text}` is no mask of 32 bytes"))
}

impl<'a> Parser<'a> {
    /// Appends a pair of braces and everything between them.
    pub fn block(&mut self, body: &mut Body<'a>) -> Parsed<()> {
        body.push((self.line(), Statement::Open));
        self.expect(b'{')?;
        while self.token != Token::Punctuation(b'}') {
            self.statement(body)?;
        }
        body.push((self.line(), Statement::Close));
        self.advance()
    }

    fn statement(&mut self, body: &mut Body<'a>) -> Parsed<()> {
        let line = self.line();
        let mut push = |statement| body.push((line, statement));
        match self.token {
            Token::Punctuation(b'{') => self.nested(|parser| parser.block(body))?,
            Token::Punctuation(b';') => self.advance()?,
            Token::Punctuation(b'@') => {
                self.advance()?;
                let negated = self.eat(b'!')?;
                let (guard, opcode) = (self.name()?, self.name()?);
                push(self.instruction(Some((guard, negated)), opcode)?);
            }
            Token::Word(word) => {
                self.advance()?;
                push(if self.eat(b':')? {
                    self.labelled(word)?
                } else {
                    self.instruction(None, word)?
                });
            }
            Token::Directive("loc") => push(Statement::Location(self.location()?)),
            Token::Directive("pragma") => {
                self.advance()?;
                for text in self.closed_by(b';', Self::text)? {
                    if let Some(mask) = text.strip_prefix("used_bytes_mask") {
                        push(Statement::UsedBytes(byte_mask(mask.trim())?));
                    }
                }
            }
            Token::Directive("reg") => self
                .registers()?
                .into_iter()
                .map(Statement::Registers)
                .for_each(push),
            _ => match self.space() {
                Some(space) => {
                    for variable in self.variables(Linkage::Scoped, space)? {
                        if matches!(space, Space::Local | Space::Parameter) {
                            push(Statement::Variable(Box::new(variable)));
                        } else {
                            push(Statement::Static(self.unit.variables.len()));
                            self.unit.variables.push(variable);
                        }
                    }
                }
                None if self.annotation()? => {}
                None => return self.unexpected("an instruction or a declaration"),
            },
        }
        Ok(())
    }

    fn labelled(&mut self, label: &'a str) -> Parsed<Statement<'a>> {
        if self.eat_token(Token::Directive("branchtargets"))? {
            return Ok(Statement::BranchTargets(
                label,
                self.closed_by(b';', Self::name)?,
            ));
        }
        if self.eat_token(Token::Directive("calltargets"))? {
            self.closed_by(b';', Self::name)?;
        } else if self.eat_token(Token::Directive("callprototype"))? {
            self.formals()?;
            self.name()?;
            self.formals()?;
            self.eat_token(Token::Directive("noreturn"))?;
            self.expect(b';')?;
        }
        Ok(Statement::Label(label))
    }

    /// A position inside an inlined function is kept; where that was inlined is not.
    fn location(&mut self) -> Parsed<SourceLine> {
        let position = |parser: &mut Self| -> Parsed<SourceLine> {
            Ok(SourceLine {
                file: parser.count()?,
                line: parser.count()?,
                column: parser.count()?,
            })
        };
        self.advance()?;
        let location = position(self)?;
        while self.eat(b',')? {
            if self.eat_token(Token::Word("inlined_at"))? {
                position(self)?;
            } else if self.eat_token(Token::Word("function_name"))? {
                self.advance()?;
                self.offset()?;
            } else {
                return self.unexpected("`function_name` or `inlined_at`");
            }
        }
        Ok(location)
    }

    fn instruction(
        &mut self,
        guard: Option<(&'a str, bool)>,
        opcode: &'a str,
    ) -> Parsed<Statement<'a>> {
        // Their operands have a grammar of their own, and are never needed.
        while is_not_simulated(opcode) && self.token != Token::Punctuation(b';') {
            if self.token == Token::End {
                return self.unexpected("`;`");
            }
            self.advance()?;
        }
        let is_call = opcode.starts_with("call");
        let operands = self.closed_by(b';', |parser| {
            if is_call && parser.eat(b'(')? {
                parser.closed_by(b')', Self::operand).map(Operand::List)
            } else {
                parser.operand()
            }
        })?;
        Ok(Statement::Instruction(Instruction {
            guard,
            opcode,
            operands,
        }))
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        if let Token::Word(name) = self.token {
            self.advance()?;
            Ok(if self.eat(b'|')? {
                Operand::Pair(name, self.name()?)
            } else {
                Operand::Name(name, self.offset()?)
            })
        } else if self.eat(b'[')? {
            let address = match self.token {
                Token::Word(_) => Operand::Address(Some(self.name()?), self.offset()?),
                _ => Operand::Address(None, self.integer()?),
            };
            self.expect(b']').map(|()| address)
        } else if self.eat(b'{')? {
            self.closed_by(b'}', Self::operand).map(Operand::Vector)
        } else if self.eat(b'!')? {
            self.name().map(Operand::Not)
        } else {
            self.constant().map(Operand::Literal)
        }
    }
}
