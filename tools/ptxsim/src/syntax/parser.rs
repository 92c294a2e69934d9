//! The token cursor, constant expressions and the top level of a file.

use super::lexer::{Lexer, Token, unescape};
use super::{Alias, Formal, Function, Linkage, Literal, Unit};
use crate::error::LoadError;
use crate::limits::MAX_NESTING;
use crate::types::Space;

/// The error is a message about the current token's line.
pub type Parsed<T> = Result<T, String>;

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    depth: usize,
    pub unit: Unit<'a>,
}

pub fn parse<'a>(name: &'a str, text: &'a str) -> Result<Unit<'a>, LoadError> {
    let unit = Unit {
        name,
        ..Unit::default()
    };
    let mut parser = Parser {
        lexer: Lexer::new(text),
        token: Token::End,
        depth: 0,
        unit,
    };
    match parser.file() {
        Ok(()) => Ok(parser.unit),
        Err(message) => Err(LoadError::new(name, parser.line(), message)),
    }
}

impl<'a> Parser<'a> {
    pub fn line(&self) -> u32 {
        self.lexer.line
    }

    pub fn advance(&mut self) -> Parsed<()> {
        self.token = self.lexer.next_token()?;
        Ok(())
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        Err(format!("expected {wanted}, found {}", self.token))
    }

    pub fn eat_token(&mut self, token: Token<'_>) -> Parsed<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn eat(&mut self, mark: u8) -> Parsed<bool> {
        self.eat_token(Token::Punctuation(mark))
    }

    pub fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.eat(mark)? {
            Ok(())
        } else {
            self.unexpected(&Token::Punctuation(mark).to_string())
        }
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        let Token::Word(name) = self.token else {
            return self.unexpected("a name");
        };
        self.advance().map(|()| name)
    }

    pub fn text(&mut self) -> Parsed<&'a str> {
        let Token::Text(text) = self.token else {
            return self.unexpected("a string");
        };
        self.advance().map(|()| text)
    }

    /// A plain number that fits `T`.
    pub fn count<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let Token::Number(Literal::Integer(value)) = self.token else {
            return self.unexpected("an integer");
        };
        let value = T::try_from(value).map_err(|_| format!("{value} is too large here"))?;
        self.advance().map(|()| value)
    }

    /// One or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(b',')? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, and then `close`.
    pub fn closed_by<T>(
        &mut self,
        close: u8,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if self.eat(close)? {
            return Ok(Vec::new());
        }
        let items = self.nested(|parser| parser.separated(item))?;
        self.expect(close).map(|()| items)
    }

    /// Every recursion of the parser passes through here, which bounds its stack.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(format!("nesting is deeper than the limit of {MAX_NESTING}"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    pub fn constant(&mut self) -> Parsed<Literal> {
        self.expression(0)
    }

    pub fn integer(&mut self) -> Parsed<u64> {
        as_integer(self.constant()?)
    }

    /// The `+4` or `-4` after a name, if there is one.
    pub fn offset(&mut self) -> Parsed<u64> {
        if matches!(self.token, Token::Punctuation(b'+' | b'-')) {
            self.integer()
        } else {
            Ok(0)
        }
    }

    fn expression(&mut self, tighter_than: usize) -> Parsed<Literal> {
        const LOOSEST_FIRST: [&[u8]; 6] = [b"|", b"^", b"&", b"<>", b"+-", b"*/"];
        let mut left = self.unary()?;
        while let Token::Punctuation(mark) = self.token
            && let Some(level) = LOOSEST_FIRST.iter().position(|marks| marks.contains(&mark))
            && level >= tighter_than
        {
            self.advance()?;
            if matches!(mark, b'<' | b'>') {
                self.expect(mark)?;
            }
            let (a, b) = (as_integer(left)?, as_integer(self.expression(level + 1)?)?);
            left = Literal::Integer(match mark {
                b'|' => a | b,
                b'^' => a ^ b,
                b'&' => a & b,
                b'<' => a.wrapping_shl(b as u32),
                b'>' => (a as i64).wrapping_shr(b as u32) as u64,
                b'+' => a.wrapping_add(b),
                b'-' => a.wrapping_sub(b),
                b'*' => a.wrapping_mul(b),
                _ => (a as i64)
                    .checked_div(b as i64)
                    .ok_or("the constant division is undefined")? as u64,
            });
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Literal> {
        let mark = match self.token {
            Token::Number(value) => return self.advance().map(|()| value),
            Token::Punctuation(mark @ (b'(' | b'+' | b'-' | b'~')) => mark,
            _ => return self.unexpected("a number"),
        };
        self.advance()?;
        if mark == b'(' {
            let value = self.nested(Self::constant)?;
            return self.expect(b')').map(|()| value);
        }
        Ok(match (mark, self.nested(Self::unary)?) {
            (b'-', Literal::Integer(value)) => Literal::Integer(value.wrapping_neg()),
            (b'-', Literal::Single(bits)) => Literal::Single(bits ^ 1 << 31),
            (b'-', Literal::Double(bits)) => Literal::Double(bits ^ 1 << 63),
            (b'~', value) => Literal::Integer(!as_integer(value)?),
            (_, value) => value,
        })
    }

    fn file(&mut self) -> Parsed<()> {
        self.advance()?;
        self.header()?;
        while self.token != Token::End {
            let line = self.line();
            if self.eat_token(Token::Directive("section"))? {
                self.debug_section()?;
            } else if self.eat_token(Token::Directive("alias"))? {
                let name = self.name()?;
                self.expect(b',')?;
                let target = self.name()?;
                self.expect(b';')?;
                self.unit.aliases.push(Alias { line, name, target });
            } else if !self.annotation()? {
                self.declaration()?;
            }
        }
        Ok(())
    }

    fn header(&mut self) -> Parsed<()> {
        if !self.eat_token(Token::Directive("version"))? {
            return self.unexpected("`.version`");
        }
        self.unary()?;
        let line = self.line();
        if !self.eat_token(Token::Directive("target"))? {
            return self.unexpected("`.target`");
        }
        let sm = |name: &str| {
            name.strip_prefix("sm_")?
                .trim_end_matches(['a', 'f'])
                .parse()
                .ok()
        };
        let target = self.separated(Self::name)?.into_iter().find_map(sm);
        self.unit.target = (target.ok_or("`.target` names no architecture")?, line);
        if self.eat_token(Token::Directive("address_size"))?
            && self.token == Token::Number(Literal::Integer(64))
        {
            return self.advance();
        }
        Err("only `.address_size 64` is supported".into())
    }

    /// Reads a `.file` or a `.pragma`, which may stand almost anywhere.
    pub fn annotation(&mut self) -> Parsed<bool> {
        if self.eat_token(Token::Directive("pragma"))? {
            self.separated(Self::text)?;
            self.expect(b';')?;
        } else if self.eat_token(Token::Directive("file"))? {
            let number = self.count()?;
            let mut path = unescape(self.text()?);
            if matches!(self.token, Token::Text(_)) {
                path = std::path::Path::new(&path)
                    .join(unescape(self.text()?))
                    .display()
                    .to_string();
            }
            while self.eat(b',')? {
                self.count::<u64>()?;
            }
            self.unit.files.push((number, path));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// DWARF data, which does not affect execution.
    fn debug_section(&mut self) -> Parsed<()> {
        self.advance()?;
        self.expect(b'{')?;
        while !self.eat(b'}')? {
            if matches!(self.token, Token::End | Token::Punctuation(b'{' | b';')) {
                return self.unexpected("section data or `}`");
            }
            self.advance()?;
        }
        Ok(())
    }

    fn declaration(&mut self) -> Parsed<()> {
        let linkage = match self.token {
            Token::Directive("extern") => Linkage::Extern,
            Token::Directive("visible") => Linkage::Visible,
            Token::Directive("weak") => Linkage::Weak,
            Token::Directive("common") => Linkage::Common,
            _ => Linkage::Internal,
        };
        if linkage != Linkage::Internal {
            self.advance()?;
        }
        if let Token::Directive(kind @ ("entry" | "func")) = self.token {
            let function = self.function(linkage, kind == "entry")?;
            self.unit.functions.push(function);
        } else if let Some(space @ (Space::Global | Space::Constant | Space::Shared)) = self.space()
        {
            let variables = self.variables(linkage, space)?;
            self.unit.variables.extend(variables);
        } else {
            return self.unexpected("a function or a variable");
        }
        Ok(())
    }

    fn function(&mut self, linkage: Linkage, is_kernel: bool) -> Parsed<Function<'a>> {
        let line = self.line();
        self.advance()?;
        let results = if is_kernel {
            Vec::new()
        } else {
            self.formals()?
        };
        let mut function = Function {
            line,
            name: self.name()?,
            linkage,
            is_kernel,
            never_returns: false,
            results,
            parameters: self.formals()?,
            max_block: None,
            required_block: None,
            body: None,
        };
        while self.annotation()? || self.function_directive(&mut function)? {}
        if !self.eat(b';')? {
            let mut body = Vec::new();
            self.block(&mut body)?;
            function.body = Some(body);
        }
        Ok(function)
    }

    pub fn formals(&mut self) -> Parsed<Vec<Formal<'a>>> {
        if self.eat(b'(')? {
            self.closed_by(b')', Self::formal)
        } else {
            Ok(Vec::new())
        }
    }

    fn function_directive(&mut self, function: &mut Function<'a>) -> Parsed<bool> {
        let Token::Directive(directive) = self.token else {
            return Ok(false);
        };
        match directive {
            "noreturn" => function.never_returns = self.advance().map(|()| true)?,
            "maxntid" => function.max_block = Some(self.extents()?),
            "reqntid" => function.required_block = Some(self.extents()?),
            "minnctapersm"
            | "maxnctapersm"
            | "maxnreg"
            | "maxclusterrank"
            | "abi_preserve"
            | "abi_preserve_control" => {
                self.extents()?;
            }
            _ => return Err(format!("the directive `.{directive}` is not supported")),
        }
        Ok(true)
    }

    /// The one to three numbers after the current directive.
    fn extents(&mut self) -> Parsed<[u32; 3]> {
        self.advance()?;
        match self.separated(Self::count)?[..] {
            [x] => Ok([x, 1, 1]),
            [x, y] => Ok([x, y, 1]),
            [x, y, z] => Ok([x, y, z]),
            _ => Err("more than three dimensions".into()),
        }
    }
}

fn as_integer(value: Literal) -> Parsed<u64> {
    match value {
        Literal::Integer(value) => Ok(value),
        _ => Err("expected an integer, found a floating-point number".into()),
    }
}
