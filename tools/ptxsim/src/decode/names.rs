//! What the names inside a function stand for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Decoder;
use crate::limits::{MAX_LOCAL_BYTES, MAX_PARAMETER_BYTES};
use crate::link::Symbol;
use crate::opcode::Decoded;
use crate::program::{Op, Parameter, Signature, Slot};
use crate::syntax::{self, Formal, Operand, Registers, Statement, Variable};
use crate::types::{Space, Type};

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// A 128-bit register is this one and the next.
    Register(Slot, Type),
    /// A register that gets its slot at its first use.
    Unused(Type),
    /// A `.param` variable of a call, kept in one register for each 8 bytes.
    Words {
        first: usize,
        size: u64,
    },
    /// An offset in the call's local memory.
    Local(u64),
    Symbol(Symbol),
    Label(u32),
    Targets(&'a [&'a str]),
}

/// Scopes are numbered in the order in which they open; 0 holds the parameters.
#[derive(Default)]
pub struct Names<'a> {
    bindings: FxHashMap<(u32, &'a str), Binding<'a>>,
    families: FxHashMap<(u32, &'a str), (Type, u64)>,
    outer: Vec<u32>,
    current: u32,
    opened: u32,
}

impl<'a> Names<'a> {
    pub fn open(&mut self) {
        self.outer.push(self.current);
        self.opened += 1;
        self.current = self.opened;
    }

    pub fn close(&mut self) {
        self.current = self.outer.pop().unwrap_or_default();
    }

    pub fn declare(&mut self, name: &'a str, binding: Binding<'a>) -> Decoded<()> {
        match self.bindings.insert((self.current, name), binding) {
            Some(_) => Err(format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    pub fn declare_registers(
        &mut self,
        &Registers { ty, name, count }: &Registers<'a>,
    ) -> Decoded<()> {
        let Some(count) = count else {
            return self.declare(name, Binding::Unused(ty));
        };
        self.families.insert((self.current, name), (ty, count));
        Ok(())
    }

    fn find(&self, name: &'a str) -> Option<(u32, Binding<'a>)> {
        std::iter::once(&self.current)
            .chain(self.outer.iter().rev())
            .find_map(|&scope| {
                let binding = self
                    .bindings
                    .get(&(scope, name))
                    .copied()
                    .or_else(|| self.family_member(scope, name));
                Some((scope, binding?))
            })
    }

    fn family_member(&self, scope: u32, name: &'a str) -> Option<Binding<'a>> {
        // A family's own name may end in digits too.
        let digits = name
            .bytes()
            .rev()
            .take(20)
            .take_while(u8::is_ascii_digit)
            .count();
        (name.len() - digits..name.len()).find_map(|split| {
            let &(ty, count) = self.families.get(&(scope, &name[..split]))?;
            (name[split..].parse::<u64>().ok()? < count).then_some(Binding::Unused(ty))
        })
    }
}

/// The names whose address the body takes.
fn address_taken<'a>(
    body: &[(u32, Statement<'a>)],
    among: &FxHashSet<&'a str>,
) -> FxHashSet<&'a str> {
    let taken = body.iter().filter_map(|(_, statement)| match statement {
        Statement::Instruction(syntax::Instruction { operands, .. }) => match operands[..] {
            [Operand::Name(..), Operand::Name(name, _)] => among.get(name).copied(),
            _ => None,
        },
        _ => None,
    });
    taken.collect()
}

impl<'a> Decoder<'a, '_, '_> {
    pub(super) fn lookup(&mut self, name: &'a str) -> Option<Binding<'a>> {
        match self.names.find(name) {
            Some((scope, Binding::Unused(ty))) => {
                let binding =
                    Binding::Register(Slot::register(self.fresh_registers(words(ty.bytes()))), ty);
                self.names.bindings.insert((scope, name), binding);
                Some(binding)
            }
            Some((_, binding)) => Some(binding),
            None => self.symbols.by_name.get(name).copied().map(Binding::Symbol),
        }
    }

    pub(super) fn resolve(&mut self, name: &'a str) -> Decoded<Binding<'a>> {
        self.lookup(name)
            .ok_or_else(|| format!("`{name}` is not declared"))
    }

    /// Labels come first, since a branch may precede its target.
    pub(super) fn declare_labels(&mut self, body: &'a [(u32, Statement<'a>)]) -> Decoded<()> {
        let start = self.origin;
        for (line, statement) in body {
            self.origin.ptx_line = *line;
            match statement {
                Statement::Open => self.names.open(),
                Statement::Close => self.names.close(),
                Statement::Label(name) => {
                    self.names
                        .declare(name, Binding::Label(self.labels.len() as u32))?;
                    self.labels.push(0);
                }
                Statement::BranchTargets(name, targets) => {
                    self.names.declare(name, Binding::Targets(targets))?
                }
                _ => {}
            }
        }
        (self.names.opened, self.origin) = (0, start);
        Ok(())
    }

    pub(super) fn declare_variable(&mut self, variable: &Variable<'a>) -> Decoded<()> {
        let binding = match variable.space {
            Space::Local => Binding::Local(self.reserve_local(variable.size, variable.align)?),
            _ => Binding::Words {
                first: self.parameter_words(variable.size)?,
                size: variable.size,
            },
        };
        self.names.declare(variable.name, binding)
    }

    fn parameter_words(&mut self, size: u64) -> Decoded<usize> {
        check_parameter_bytes(size)?;
        self.check_size()?;
        Ok(self.fresh_registers(words(size)))
    }

    fn reserve_local(&mut self, size: u64, align: u64) -> Decoded<u64> {
        let offset = self.function.local_bytes.next_multiple_of(align);
        self.function.local_bytes = offset + size;
        self.function.local_align = self.function.local_align.max(align);
        if self.function.local_bytes.max(align) > MAX_LOCAL_BYTES.into() {
            return Err(format!(
                "the local variables are larger than the limit of {MAX_LOCAL_BYTES} bytes"
            ));
        }
        Ok(offset)
    }

    pub(super) fn declare_formals(
        &mut self,
        function: &'a syntax::Function<'a>,
        body: &[(u32, Statement<'a>)],
    ) -> Decoded<()> {
        if function.is_kernel {
            return self.declare_kernel_parameters(function);
        }
        let variables = function
            .parameters
            .iter()
            .filter_map(|formal| match formal {
                Formal::Variable(variable) => Some(variable.name),
                Formal::Register(_) => None,
            });
        let in_memory = address_taken(body, &variables.collect());
        for formal in &function.results {
            self.declare_formal(formal, &in_memory)?;
        }
        self.function.result_words = self.virtual_registers - Slot::FIRST_RESULT;
        for formal in &function.parameters {
            self.declare_formal(formal, &in_memory)?;
        }
        self.function.parameter_words =
            self.virtual_registers - Slot::FIRST_RESULT - self.function.result_words;
        Ok(())
    }

    fn declare_formal(
        &mut self,
        formal: &Formal<'a>,
        in_memory: &FxHashSet<&'a str>,
    ) -> Decoded<()> {
        match formal {
            &Formal::Register(Registers { ty, name, .. }) => {
                let first = self.parameter_words(ty.bytes())?;
                self.names
                    .declare(name, Binding::Register(Slot::register(first), ty))
            }
            // A parameter whose address is taken is copied to the stack on entry.
            Formal::Variable(variable) if in_memory.contains(variable.name) => {
                let first = self.parameter_words(variable.size)?;
                let offset =
                    self.reserve_local(variable.size.next_multiple_of(8), variable.align.max(8))?;
                for word in 0..words(variable.size) {
                    let access =
                        super::access::plain(Space::Local, Type::U64, offset + 8 * word as u64);
                    self.emit(
                        Op::Store(access),
                        &[],
                        &[Slot::FRAME, Slot::register(first + word)],
                    );
                }
                self.names.declare(variable.name, Binding::Local(offset))
            }
            Formal::Variable(variable) => self.declare_variable(variable),
        }
    }

    fn declare_kernel_parameters(&mut self, function: &syntax::Function<'a>) -> Decoded<()> {
        let mut parameters = Vec::new();
        let mut end = 0u64;
        for formal in &function.parameters {
            let Formal::Variable(variable) = formal else {
                return Err("a kernel's parameters must be `.param`".into());
            };
            let address = end.next_multiple_of(variable.align);
            end = address + variable.size;
            check_parameter_bytes(end)?;
            parameters.push(Parameter {
                offset: address as usize,
                size: variable.size as usize,
            });
            self.names.declare(
                variable.name,
                Binding::Symbol(Symbol::Variable {
                    space: Space::Parameter,
                    address,
                }),
            )?;
        }
        let &syntax::Function {
            max_block,
            required_block,
            ..
        } = function;
        self.function.signature = Some(Signature {
            parameters,
            max_block,
            required_block,
        });
        Ok(())
    }
}

pub fn words(bytes: u64) -> usize {
    bytes.div_ceil(8) as usize
}

fn check_parameter_bytes(size: u64) -> Decoded<()> {
    if size > MAX_PARAMETER_BYTES {
        return Err(format!(
            "the parameters are larger than the limit of {MAX_PARAMETER_BYTES} bytes"
        ));
    }
    Ok(())
}
