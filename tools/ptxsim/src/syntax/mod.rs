//! PTX text as a tree. This layer knows the grammar, and nothing of what instructions mean.

mod lexer;
mod parser;
mod statements;
mod variables;

pub use parser::parse;

use crate::types::{Space, Type};

/// One PTX file.
#[derive(Default)]
pub struct Unit<'a> {
    pub name: &'a str,
    /// The number in `.target sm_NN`, and its line.
    pub target: (u32, u32),
    /// Global, constant and shared variables, those declared inside functions too.
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    pub aliases: Vec<Alias<'a>>,
    /// The `.file` directives.
    pub files: Vec<(u32, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Declared inside a function.
    Scoped,
    Internal,
    Extern,
    Visible,
    Weak,
    Common,
}

pub struct Alias<'a> {
    pub line: u32,
    pub name: &'a str,
    pub target: &'a str,
}

pub struct Variable<'a> {
    pub line: u32,
    pub name: &'a str,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u64,
    /// Declared with `[]` and no initializer.
    pub open_ended: bool,
    /// Runs of initial bytes, each with its offset. The rest is zero.
    pub data: Vec<(u64, Vec<u8>)>,
    pub relocations: Vec<Relocation<'a>>,
}

/// An address, or one byte of one, in an initializer.
pub struct Relocation<'a> {
    pub offset: u64,
    pub size: u64,
    pub symbol: &'a str,
    pub addend: u64,
    pub generic: bool,
    /// The bits of the address to keep, moved down to bit 0.
    pub mask: u64,
}

pub struct Registers<'a> {
    pub ty: Type,
    pub name: &'a str,
    /// `name<count>` declares `name0`, `name1` and so on.
    pub count: Option<u64>,
}

pub enum Formal<'a> {
    Register(Registers<'a>),
    Variable(Variable<'a>),
}

pub struct Function<'a> {
    pub line: u32,
    pub name: &'a str,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub never_returns: bool,
    pub results: Vec<Formal<'a>>,
    pub parameters: Vec<Formal<'a>>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    /// Statements with their lines; none for a declaration.
    pub body: Option<Vec<(u32, Statement<'a>)>>,
}

/// A `.loc` directive.
#[derive(Clone, Copy, Default)]
pub struct SourceLine {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

pub enum Statement<'a> {
    Open,
    Close,
    Registers(Registers<'a>),
    /// A `.local` or `.param` variable.
    Variable(Box<Variable<'a>>),
    /// A variable of the unit that only this scope can name.
    Static(usize),
    Label(&'a str),
    BranchTargets(&'a str, Vec<&'a str>),
    Location(SourceLine),
    /// The bytes of the next load that matter, one bit each.
    UsedBytes(u32),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    /// The predicate's name, and whether it is negated.
    pub guard: Option<(&'a str, bool)>,
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(u64),
    /// Bits, so that a NaN keeps its payload.
    Single(u32),
    Double(u64),
}

impl Literal {
    /// The literal's bits as an operand or initializer of type `ty`.
    pub fn encode(self, ty: Type) -> Result<u64, String> {
        Ok(match (self, ty) {
            (Self::Integer(value), Type::PRED) => u64::from(value != 0),
            (Self::Integer(value), Type::F32) => (value as i64 as f32).to_bits().into(),
            (Self::Integer(value), Type::F64) => (value as i64 as f64).to_bits(),
            (Self::Integer(value), _) => value,
            (Self::Single(bits), Type { bits: 32, .. }) => bits.into(),
            (Self::Single(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::Double(bits), Type { bits: 64, .. }) => bits,
            (Self::Double(bits), Type::F32) => (f64::from_bits(bits) as f32).to_bits().into(),
            _ => return Err("a floating-point literal does not fit this type".into()),
        })
    }
}

pub enum Operand<'a> {
    /// A register, variable, function or label, plus an offset.
    Name(&'a str, u64),
    Not(&'a str),
    Literal(Literal),
    /// `[name+offset]` or `[offset]`.
    Address(Option<&'a str>, u64),
    /// `{a, b}`.
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`, in a call.
    List(Vec<Operand<'a>>),
    /// `a|b`.
    Pair(&'a str, &'a str),
}
