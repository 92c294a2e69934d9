//! Turns a function's statements into instructions that run.

mod access;
mod control;
mod copies;
mod layout;
mod matrix;
mod moves;
mod names;
mod operands;
mod registers;
mod sync;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::access::plain;

use self::names::{Binding, Names};
use crate::alu::{self, Operation};
use crate::error::LoadError;
use crate::lanes::WARP_SIZE;
use crate::limits::{MAX_INSTRUCTIONS, MAX_REGISTERS};
use crate::link::Symbols;
use crate::module::FRAME_ALIGN;
use crate::opcode::{Decoded, INSTRUCTIONS, Opcode, is_not_simulated};
use crate::program::{Builtin, Function, Guard, Instruction, Op, Origin, Program, Slot};
use crate::random::Choices;
use crate::syntax::{self, Operand, Statement, Unit};
use crate::types::Type;

/// What the functions of one program share while they are decoded.
pub struct Builder<'a, 'p> {
    program: &'p mut Program,
    constants: FxHashMap<u64, Slot>,
    operations: FxHashMap<&'a str, Arc<Operation>>,
    choices: Choices,
}

/// An instruction before layout. Its branch targets are label numbers, its registers virtual.
struct Draft {
    instruction: Instruction,
    origin: Origin,
}

struct Decoder<'a, 'p, 'b> {
    builder: &'b mut Builder<'a, 'p>,
    unit: &'a Unit<'a>,
    symbols: &'b Symbols<'a>,
    function: Function,
    names: Names<'a>,
    drafts: Vec<Draft>,
    /// The draft that each label stands before.
    labels: Vec<usize>,
    virtual_registers: usize,
    carry: Slot,
    origin: Origin,
    guard: Option<Guard>,
    /// What a pragma says of the next instruction.
    used_bytes: Option<u32>,
}

impl<'a, 'p> Builder<'a, 'p> {
    pub fn new(program: &'p mut Program, seed: u64) -> Self {
        let mut builder = Self {
            program,
            constants: FxHashMap::default(),
            operations: FxHashMap::default(),
            choices: Choices::new(seed, 0),
        };
        let zero = builder.constant(0);
        debug_assert_eq!(zero, Slot::ZERO);
        builder
    }

    fn constant(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| {
            self.program.constants.push([value; WARP_SIZE]);
            Slot::constant(self.program.constants.len() - 1)
        })
    }

    fn operation(&mut self, opcode: &'a str) -> Decoded<Arc<Operation>> {
        if let Some(known) = self.operations.get(opcode) {
            return Ok(known.clone());
        }
        let operation = Arc::new(alu::operation(opcode)?);
        self.operations.insert(opcode, operation.clone());
        Ok(operation)
    }

    fn instruction(&mut self, op: Op, outputs: &[Slot], inputs: &[Slot]) -> Instruction {
        let start = self.program.operands.len();
        self.program.operands.extend(outputs.iter().chain(inputs));
        let bounds =
            [start, start + outputs.len(), self.program.operands.len()].map(|bound| bound as u32);
        Instruction {
            op,
            guard: None,
            counted: false,
            bounds,
        }
    }

    fn append(&mut self, function: Function, drafts: impl IntoIterator<Item = Draft>) {
        self.program.functions.push(Function {
            entry: self.program.code.len() as u32,
            ..function
        });
        for draft in drafts {
            self.program.code.push(draft.instruction);
            self.program.origins.push(draft.origin);
        }
    }

    pub fn add_function(
        &mut self,
        unit_index: usize,
        unit: &'a Unit<'a>,
        function: &'a syntax::Function<'a>,
        symbols: &Symbols<'a>,
    ) -> Result<(), LoadError> {
        let mut decoder = Decoder {
            builder: self,
            unit,
            symbols,
            function: Function {
                name: function.name.into(),
                unit: unit_index,
                local_align: FRAME_ALIGN,
                ..Function::default()
            },
            names: Names::default(),
            drafts: Vec::new(),
            labels: Vec::new(),
            virtual_registers: Slot::FIRST_RESULT,
            carry: Slot::ZERO,
            origin: Origin {
                ptx_line: function.line,
                ..Origin::default()
            },
            guard: None,
            used_bytes: None,
        };
        decoder
            .body(function)
            .map_err(|message| LoadError::new(unit.name, decoder.origin.ptx_line, message))?;
        let Decoder {
            mut function,
            mut drafts,
            labels,
            virtual_registers,
            origin,
            ..
        } = decoder;

        let blocks = layout::blocks(&drafts, &labels);
        let fixed = Slot::FIRST_RESULT + function.result_words + function.parameter_words;
        function.registers = registers::allocate(
            &mut drafts,
            &blocks,
            &mut self.program.operands,
            fixed,
            virtual_registers,
        );
        if function.registers > MAX_REGISTERS {
            let message = format!(
                "`{}` needs more registers than the limit of {MAX_REGISTERS}",
                function.name
            );
            return Err(LoadError::new(unit.name, origin.ptx_line, message));
        }
        let mut code = layout::arrange(
            drafts,
            &blocks,
            &labels,
            self.program.code.len(),
            &mut self.choices,
        );
        for draft in &mut code {
            if let Op::Call {
                caller_registers, ..
            } = &mut draft.instruction.op
            {
                *caller_registers = function.registers;
            }
        }
        function.allocates = (code.iter()).any(|it| matches!(it.instruction.op, Op::Allocate(_)));
        self.append(function, code);
        Ok(())
    }

    /// Gives the functions that the driver supplies a body, so that they are called like any other.
    pub fn add_builtins(&mut self) {
        for (builtin, name, result_words, parameter_words) in Builtin::ALL {
            let registers = Slot::FIRST_RESULT + result_words + parameter_words;
            let words: Vec<_> = (Slot::FIRST_RESULT..registers)
                .map(Slot::register)
                .collect();
            let (results, parameters) = words.split_at(result_words);
            let code = [
                self.instruction(Op::Builtin(builtin), results, parameters),
                self.instruction(Op::Return, &[], &[]),
            ];
            let (name, unit) = (name.into(), usize::MAX);
            let function = Function {
                name,
                unit,
                registers,
                result_words,
                parameter_words,
                local_align: 1,
                ..Function::default()
            };
            self.append(
                function,
                code.map(|instruction| Draft {
                    instruction,
                    origin: Origin::default(),
                }),
            );
        }
    }
}

impl<'a> Decoder<'a, '_, '_> {
    fn body(&mut self, function: &'a syntax::Function<'a>) -> Decoded<()> {
        let body = function.body.as_deref().unwrap_or_default();
        self.declare_labels(body)?;
        self.declare_formals(function, body)?;
        self.carry = self.temporary();
        let mut next_label = 0;
        for (line, statement) in body {
            self.origin.ptx_line = *line;
            match statement {
                Statement::Open => self.names.open(),
                Statement::Close => self.names.close(),
                Statement::Registers(registers) => self.names.declare_registers(registers)?,
                Statement::Variable(variable) => self.declare_variable(variable)?,
                Statement::Static(index) => {
                    self.names.declare(
                        self.unit.variables[*index].name,
                        Binding::Symbol(self.symbols.scoped[index]),
                    )?;
                }
                Statement::Label(_) => {
                    self.labels[next_label] = self.drafts.len();
                    next_label += 1;
                }
                Statement::BranchTargets(..) => {}
                Statement::Location(source) => self.origin.source = *source,
                Statement::UsedBytes(mask) => self.used_bytes = Some(*mask),
                Statement::Instruction(instruction) => self.statement(instruction)?,
            }
            self.check_size()?;
        }
        self.leave();
        Ok(())
    }

    /// A few bytes of text can ask for thousands of operands or registers.
    fn check_size(&self) -> Decoded<()> {
        let program = &self.builder.program;
        let size = (program.code.len() + self.drafts.len())
            .max(program.operands.len() / 8)
            .max(self.virtual_registers / 2);
        if size > MAX_INSTRUCTIONS {
            return Err(format!(
                "the module is larger than the limit of {MAX_INSTRUCTIONS} instructions"
            ));
        }
        Ok(())
    }

    fn statement(&mut self, instruction: &'a syntax::Instruction<'a>) -> Decoded<()> {
        if let Some((name, negated)) = instruction.guard {
            self.guard = Some(Guard {
                predicate: self.register(name, Type::PRED)?,
                negated,
            });
        }
        let (text, operands) = (instruction.opcode, instruction.operands.as_slice());
        let mut opcode = Opcode::new(text);
        let decode = match opcode.name {
            _ if is_not_simulated(text) => |_: &mut Self, it: &mut Opcode<'a>, _| it.unsupported(),
            name if INSTRUCTIONS.binary_search(&name).is_err() => return opcode.unsupported(),
            "mov"
                if text.ends_with("b128")
                    || operands.iter().any(|it| matches!(it, Operand::Vector(_))) =>
            {
                Self::repack
            }
            "setp" if matches!(operands.first(), Some(Operand::Pair(..))) => Self::compare_twice,
            "addc" | "subc" | "madc" => Self::carrying,
            "add" | "sub" | "mad" if text.contains(".cc") => Self::carrying,
            "cvta" => Self::convert_address,
            "ld" | "ldu" | "st" => Self::load_or_store,
            "atom" | "red" => Self::atomic,
            "fence" | "membar" => Self::fence,
            "bar" | "barrier" if !text.contains(".warp") => Self::barrier,
            "bar" | "shfl" | "vote" | "match" | "redux" | "elect" => Self::collective,
            "mma" => Self::multiply_matrices,
            "ldmatrix" => Self::load_matrices,
            "cp" => Self::asynchronous_copy,
            "call" => Self::call,
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => Self::jump,
            "alloca" | "stacksave" | "stackrestore" => Self::stack,
            "activemask" | "nanosleep" | "prefetch" | "prefetchu" | "pmevent"
            | "griddepcontrol" => Self::hint,
            _ => Self::arithmetic,
        };
        let first = self.drafts.len();
        match decode(self, &mut opcode, operands).and_then(|()| opcode.finish()) {
            // The module's other kernels, and this one's other paths, can still run.
            Err(error) if opcode.is_cause_of(&error) => {
                self.drafts.truncate(first);
                self.emit(Op::Unsupported(error.into()), &[], &[]);
            }
            outcome => outcome?,
        }
        self.drafts[first].instruction.counted = true;
        (self.guard, self.used_bytes) = (None, None);
        Ok(())
    }

    fn arithmetic(&mut self, opcode: &mut Opcode<'a>, operands: &'a [Operand<'a>]) -> Decoded<()> {
        let operation = self.builder.operation(opcode.take_all())?;
        let (output, inputs) = self.operands_for(operation.output, &operation.inputs, operands)?;
        self.emit(Op::Compute(operation), &[output], &inputs);
        Ok(())
    }

    fn emit(&mut self, op: Op, outputs: &[Slot], inputs: &[Slot]) {
        let instruction = Instruction {
            guard: self.guard,
            ..self.builder.instruction(op, outputs, inputs)
        };
        self.drafts.push(Draft {
            instruction,
            origin: self.origin,
        });
    }

    /// Emits an arithmetic instruction as a step of a larger one.
    fn compute(&mut self, opcode: &'static str, output: Slot, inputs: &[Slot]) -> Decoded<Slot> {
        let operation = self.builder.operation(opcode)?;
        self.emit(Op::Compute(operation), &[output], inputs);
        Ok(output)
    }

    fn fresh_registers(&mut self, count: usize) -> usize {
        self.virtual_registers += count;
        self.virtual_registers - count
    }

    fn temporary(&mut self) -> Slot {
        Slot::register(self.fresh_registers(1))
    }

    fn constant(&mut self, value: u64) -> Slot {
        self.builder.constant(value)
    }
}
