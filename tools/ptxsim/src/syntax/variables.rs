//! Declarations of variables and parameters, and initializers.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Formal, Linkage, Literal, Registers, Relocation, Variable};
use crate::limits::{MAX_DEVICE_BYTES, MAX_NESTING};
use crate::types::{Space, Type};

/// What stands between a declaration's space and its names.
#[derive(Clone, Copy)]
struct Element {
    ty: Type,
    vector: u64,
    align: u64,
}

fn too_large() -> String {
    format!("the variable is larger than the limit of {MAX_DEVICE_BYTES} bytes")
}

impl<'a> Parser<'a> {
    /// The space that the current token names.
    pub fn space(&self) -> Option<Space> {
        let Token::Directive(name) = self.token else {
            return None;
        };
        Space::parse(name)
    }

    /// A declaration from its space to its semicolon.
    pub fn variables(&mut self, linkage: Linkage, space: Space) -> Parsed<Vec<Variable<'a>>> {
        let element = self.element()?;
        let variables = self.separated(|parser| parser.variable(linkage, space, element))?;
        self.expect(b';').map(|()| variables)
    }

    /// A declaration from `.reg` to its semicolon.
    pub fn registers(&mut self) -> Parsed<Vec<Registers<'a>>> {
        let ty = self.register_type()?;
        let registers = self.separated(|parser| {
            let name = parser.name()?;
            let count = if parser.eat(b'<')? {
                Some(parser.count()?)
            } else {
                None
            };
            if count.is_some() {
                parser.expect(b'>')?;
            }
            Ok(Registers { ty, name, count })
        })?;
        self.expect(b';').map(|()| registers)
    }

    fn register_type(&mut self) -> Parsed<Type> {
        let element = self.element()?;
        if element.vector == 1 {
            Ok(element.ty)
        } else {
            Err("vector registers are not supported".into())
        }
    }

    pub fn formal(&mut self) -> Parsed<Formal<'a>> {
        match self.token {
            Token::Directive("reg") => Ok(Formal::Register(Registers {
                ty: self.register_type()?,
                name: self.name()?,
                count: None,
            })),
            Token::Directive("param") => {
                let element = self.element()?;
                self.variable(Linkage::Scoped, Space::Parameter, element)
                    .map(Formal::Variable)
            }
            _ => self.unexpected("`.param` or `.reg`"),
        }
    }

    /// Skips the current directive and reads those after it.
    fn element(&mut self) -> Parsed<Element> {
        self.advance()?;
        let (mut ty, mut vector, mut align, mut is_pointer) = (None, 1, 1, false);
        while let Token::Directive(directive) = self.token {
            self.advance()?;
            match directive {
                "align" => match self.count::<u32>()? {
                    bytes if !bytes.is_power_of_two() => {
                        return Err("alignment must be a power of two".into());
                    }
                    // After `.ptr` it describes what the parameter points to.
                    _ if is_pointer => {}
                    bytes => align = bytes.into(),
                },
                "v2" => vector = 2,
                "v4" => vector = 4,
                "ptr" => is_pointer = true,
                "attribute" => {
                    self.expect(b'(')?;
                    if !self.eat_token(Token::Directive("managed"))? {
                        return self.unexpected("`.managed`");
                    }
                    self.expect(b')')?;
                }
                _ if is_pointer && Space::parse(directive).is_some() => {}
                _ => match Type::parse(directive) {
                    Some(found) if ty.is_none() => ty = Some(found),
                    _ => {
                        return Err(format!(
                            "`.{directive}` is not supported in this declaration"
                        ));
                    }
                },
            }
        }
        let ty = ty.ok_or("the declaration has no type")?;
        Ok(Element {
            ty,
            vector,
            align: align.max(ty.bytes() * vector),
        })
    }

    fn variable(
        &mut self,
        linkage: Linkage,
        space: Space,
        element: Element,
    ) -> Parsed<Variable<'a>> {
        let (line, name) = (self.line(), self.name()?);
        let mut extents = Vec::new();
        let mut open_ended = false;
        while self.eat(b'[')? {
            if extents.len() == MAX_NESTING {
                return Err(format!(
                    "the array has more dimensions than the limit of {MAX_NESTING}"
                ));
            }
            let is_open = extents.is_empty() && self.token == Token::Punctuation(b']');
            open_ended |= is_open;
            extents.push(if is_open { 0 } else { self.integer()? });
            self.expect(b']')?;
        }
        if element.vector > 1 {
            extents.push(element.vector);
        }
        // The size of the whole, of one row of it, and so on down to one element.
        let mut sizes = vec![element.ty.bytes()];
        for &extent in extents.iter().rev() {
            let size = sizes[0]
                .checked_mul(extent)
                .filter(|&size| size <= MAX_DEVICE_BYTES);
            sizes.insert(0, size.ok_or_else(too_large)?);
        }
        let mut variable = Variable {
            line,
            name,
            linkage,
            space,
            size: sizes[0],
            align: element.align,
            open_ended,
            data: Vec::new(),
            relocations: Vec::new(),
        };
        if self.eat(b'=')? {
            if !matches!(space, Space::Global | Space::Constant) {
                return Err(format!("a {space} variable cannot have an initializer"));
            }
            if open_ended {
                sizes[0] = MAX_DEVICE_BYTES;
            }
            let filled = self.initializer(&mut variable, element.ty, 0, &sizes)?;
            if open_ended {
                (variable.size, variable.open_ended) = (filled, false);
            }
        }
        Ok(variable)
    }

    /// Fills the `sizes[0]` bytes at `offset`, and returns how many the text covered.
    fn initializer(
        &mut self,
        variable: &mut Variable<'a>,
        ty: Type,
        offset: u64,
        sizes: &[u64],
    ) -> Parsed<u64> {
        if sizes.len() == 1 {
            return self
                .initial_value(variable, ty, offset)
                .map(|()| ty.bytes());
        }
        self.expect(b'{')?;
        let mut filled = 0;
        self.closed_by(b'}', |parser| {
            if filled + sizes[1] > sizes[0] {
                return Err("the initializer is longer than the variable".into());
            }
            parser.initializer(variable, ty, offset + filled, &sizes[1..])?;
            filled += sizes[1];
            Ok(())
        })?;
        Ok(filled)
    }

    fn initial_value(&mut self, variable: &mut Variable<'a>, ty: Type, offset: u64) -> Parsed<()> {
        let size = ty.bytes().min(8);
        let mut relocate = |parser: &mut Self, mask| {
            let generic = parser.eat_token(Token::Word("generic"))?;
            if generic {
                parser.expect(b'(')?;
            }
            let symbol = parser.name()?;
            if generic {
                parser.expect(b')')?;
            }
            let addend = parser.offset()?;
            variable.relocations.push(Relocation {
                offset,
                size,
                symbol,
                addend,
                generic,
                mask,
            });
            Ok(())
        };
        if matches!(self.token, Token::Word(_)) {
            return relocate(self, u64::MAX);
        }
        let literal = self.constant()?;
        if let Literal::Integer(mask @ 1..) = literal
            && self.eat(b'(')?
        {
            relocate(self, mask)?;
            return self.expect(b')');
        }
        let bytes = &literal.encode(ty)?.to_le_bytes()[..size as usize];
        match variable.data.last_mut() {
            Some((start, run)) if *start + run.len() as u64 == offset => run.extend(bytes),
            _ => variable.data.push((offset, bytes.to_vec())),
        }
        Ok(())
    }
}
