//! A linked module in the form that runs: names resolved, blocks in reconvergence order.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::Place;
use crate::address;
use crate::alu::{Combine, Operation};
use crate::error::LoadError;
use crate::lanes::Row;
use crate::syntax::SourceLine;
use crate::types::{Space, Type};

/// An index into [`Program::code`].
pub type Pc = u32;

/// An operand: a register of the current call, or a constant of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u32);

impl Slot {
    const CONSTANT: u32 = 1 << 31;
    /// Where the call's local variables start, in the local space.
    pub const FRAME: Self = Self(0);
    /// Where the thread's stack ends.
    pub const STACK: Self = Self(1);
    /// The words of the results start here, and those of the parameters follow them.
    pub const FIRST_RESULT: usize = 2;
    pub const ZERO: Self = Self(Self::CONSTANT);

    pub fn register(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn constant(index: usize) -> Self {
        Self(index as u32 | Self::CONSTANT)
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub predicate: Slot,
    pub negated: bool,
}

#[derive(Clone)]
pub struct Instruction {
    pub op: Op,
    pub guard: Option<Guard>,
    /// One PTX instruction may become several of these, and only the first counts in statistics.
    pub counted: bool,
    /// Outputs are `operands[bounds[0]..bounds[1]]`, and inputs run on to `bounds[2]`.
    pub bounds: [u32; 3],
}

#[derive(Clone)]
pub enum Op {
    Compute(Arc<Operation>),
    Special(Special),
    /// The first input of an access is its address.
    Load(Access),
    Store(Access),
    Atomic(Access, Arc<Update>),
    Fence(Ordering),
    /// `cp.async`. Inputs: the source, the bytes to read of it, and the destination. A store of the
    /// output follows, which spoils the destination, and is repeated with the data when that arrives.
    StartCopy(Access),
    CommitCopies,
    /// Completes all groups of copies but this many of the newest.
    AwaitCopies(u32),
    /// Inputs: the barrier's number, its thread count or 0, and a predicate to reduce.
    Barrier(Barrier),
    /// The first input is the mask of members.
    Collective(Arc<Collective>),
    ActiveMask,
    Sleep,
    /// A hint with no effect on results.
    Nothing,
    /// `alloca`, with its alignment.
    Allocate(u32),
    Branch(Pc),
    Switch(Box<[Pc]>),
    /// The end of a loop. Every way back to the loop's head leads through it.
    Repeat(Pc),
    /// An indirect call has no callee, and the target as its last input.
    Call {
        callee: Option<usize>,
        caller_registers: usize,
    },
    Builtin(Builtin),
    Return,
    Exit,
    Trap,
    /// Valid PTX, for all that the simulator can tell, with the reason why it cannot be executed.
    Unsupported(Arc<str>),
}

impl Op {
    /// Replaces each position that it jumps to.
    pub fn retarget(&mut self, map: impl Fn(Pc) -> Pc) {
        match self {
            Self::Branch(target) | Self::Repeat(target) => *target = map(*target),
            Self::Switch(targets) => targets.iter_mut().for_each(|target| *target = map(*target)),
            _ => {}
        }
    }
}

/// A cluster is one block here, and nothing runs outside the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Block,
    Device,
}

#[derive(Clone, Copy, Default)]
pub struct Ordering {
    /// None for a weak access.
    pub scope: Option<Scope>,
    pub acquire: bool,
    pub release: bool,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    /// At most 64 bits; a 128-bit value is two elements.
    pub element: Type,
    pub count: u8,
    /// More than the size in the first part of a load that was split.
    pub least_alignment: u8,
    pub offset: u64,
    /// The bits of the address register.
    pub address_mask: u64,
    pub ordering: Ordering,
    /// Part of a 32-bit atomic update, which may stand in for a narrower one.
    pub is_atomic_word: bool,
}

impl Access {
    #[inline]
    pub fn size(&self) -> u64 {
        self.element.bytes() * u64::from(self.count)
    }

    #[inline]
    pub fn alignment(&self) -> u64 {
        self.size().max(self.least_alignment.into())
    }
}

pub enum Update {
    Exchange,
    CompareAndSwap,
    Combine {
        in_global: Combine,
        in_shared: Combine,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarrierKind {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}

#[derive(Clone, Copy)]
pub struct Barrier {
    pub kind: BarrierKind,
    pub aligned: bool,
}

pub struct Collective {
    /// Lanes meet at instructions with the same opcode, wherever these are.
    pub opcode: String,
    pub exchange: Exchange,
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

pub enum Exchange {
    Sync,
    Shuffle(Shuffle),
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny(Type),
    MatchAll(Type),
    Reduce(Combine),
    Elect,
    /// `mma`. The registers of A, B and C follow the mask.
    Product(Product),
    /// The second half of `ldmatrix`. The four words of the lane's row follow the mask.
    Rows {
        transposes: bool,
    },
}

/// A matrix of 16 × `depth` times one of `depth` × 8, plus one of 16 × 8.
#[derive(Clone, Copy)]
pub struct Product {
    pub depth: usize,
    pub factors: Type,
    pub sums: Type,
}

#[derive(Clone, Copy)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    /// The lanes below, at and above this one.
    LaneMask([bool; 3]),
    Multiprocessor,
    Launch,
    /// Simulated nanoseconds, shifted right.
    Time(u32),
    DynamicShared,
    TotalShared,
    /// The generic address of the thread's local address 0.
    LocalWindow,
}

#[derive(Clone, Copy)]
pub enum Builtin {
    Printf,
    Malloc,
    Free,
    AssertFail,
}

impl Builtin {
    /// Each with its name, and the words of its result and parameters.
    pub const ALL: [(Self, &str, usize, usize); 4] = [
        (Self::Printf, "vprintf", 1, 2),
        (Self::Malloc, "malloc", 1, 1),
        (Self::Free, "free", 0, 1),
        (Self::AssertFail, "__assertfail", 0, 5),
    ];
}

/// Where a kernel expects one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its position in [`Launch::arguments`](crate::Launch::arguments).
    pub offset: usize,
    /// Its length in bytes.
    pub size: usize,
}

#[derive(Clone)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    pub unit: usize,
    pub entry: Pc,
    pub registers: usize,
    pub result_words: usize,
    pub parameter_words: usize,
    pub local_bytes: u64,
    pub local_align: u64,
    /// Only a kernel has one.
    pub signature: Option<Signature>,
    /// The functions that it calls or takes the address of.
    pub uses_functions: Vec<usize>,
    pub uses_shared: Vec<usize>,
    pub calls_indirectly: bool,
    /// Whether it has an `alloca`.
    pub allocates: bool,
    /// Its first use of an undefined symbol, which is an error only if a kernel can reach it.
    pub undefined: Option<LoadError>,
}

#[derive(Clone)]
pub struct SharedVariable {
    pub name: String,
    pub size: u64,
    pub align: u64,
}

/// The index of the shared variable that stands for the launch's dynamic shared memory.
pub const DYNAMIC_SHARED: usize = 0;
/// The index of the shared memory that the system sets aside, where cooperative groups keep state.
pub const RESERVED_SHARED: usize = 1;
pub const RESERVED_SHARED_BYTES: u64 = 1024;

#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub ptx_line: u32,
    pub source: SourceLine,
}

#[derive(Clone)]
pub struct UnitNames {
    pub name: String,
    pub files: Vec<(u32, String)>,
}

#[derive(Clone)]
pub struct Guest {
    pub id: u64,
    /// From the index of a function in its own module to that in [`Program::functions`].
    pub callable: FxHashMap<usize, usize>,
}

#[derive(Clone, Default)]
pub struct Program {
    pub id: u64,
    pub code: Vec<Instruction>,
    /// Parallel to `code`.
    pub origins: Vec<Origin>,
    pub operands: Vec<Slot>,
    pub constants: Vec<Row>,
    /// In the order of their code.
    pub functions: Vec<Function>,
    /// The functions whose address is taken anywhere.
    pub indirect_targets: Vec<usize>,
    /// Whether a variable starts out with the address of a function.
    pub publishes_functions: bool,
    /// The other modules whose code follows its own.
    pub guests: Vec<Guest>,
    pub shared: Vec<SharedVariable>,
    pub units: Vec<UnitNames>,
    /// Made when [`places`](Self::places) is first called.
    pub places: OnceLock<(Vec<Place>, Vec<u32>)>,
}

impl Program {
    #[inline]
    pub fn outputs(&self, instruction: &Instruction) -> &[Slot] {
        &self.operands[instruction.bounds[0] as usize..instruction.bounds[1] as usize]
    }

    #[inline]
    pub fn inputs(&self, instruction: &Instruction) -> &[Slot] {
        &self.operands[instruction.bounds[1] as usize..instruction.bounds[2] as usize]
    }

    #[inline]
    pub fn at(&self, pc: Pc) -> &Instruction {
        &self.code[pc as usize]
    }

    pub fn function_at(&self, pc: Pc) -> &Function {
        &self.functions[self.function_index(pc)]
    }

    pub fn function_index(&self, pc: Pc) -> usize {
        (self.functions).partition_point(|function| function.entry <= pc) - 1
    }

    /// The function at `address`, unless that is a kernel.
    pub fn callable_at(&self, address: u64) -> Option<usize> {
        let own = address::function(self.id, address).filter(|&it| it < self.functions.len());
        let of_guest = |guest: &Guest| {
            let index = address::function(guest.id, address)?;
            guest.callable.get(&index).copied()
        };
        own.or_else(|| self.guests.iter().find_map(of_guest))
            .filter(|&index| self.functions[index].signature.is_none())
    }

    /// Every function that may run below `roots`, these included.
    pub fn reachable(&self, roots: impl IntoIterator<Item = usize>) -> Vec<&Function> {
        let mut pending: Vec<usize> = roots.into_iter().collect();
        let mut seen = vec![false; self.functions.len()];
        let mut indirect = self.indirect_targets.as_slice();
        let mut found = Vec::new();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut seen[index], true) {
                let function = &self.functions[index];
                pending.extend(&function.uses_functions);
                if function.calls_indirectly {
                    pending.extend(std::mem::take(&mut indirect));
                }
                found.push(function);
            }
        }
        found
    }

    /// Names the source line if there are line tables, and always the function and the PTX line.
    pub fn locate(&self, pc: Pc) -> String {
        let function = self.function_at(pc);
        let Origin { ptx_line, source } = self.origins[pc as usize];
        let Some(unit) = self.units.get(function.unit) else {
            return function.name.clone();
        };
        let in_ptx = format!("{} ({}:{ptx_line})", function.name, unit.name);
        match unit.path_of(source) {
            Some(path) if source.column == Place::INLINED_LIBRARY_COLUMN => {
                format!("{path}:{} in {in_ptx}", source.line)
            }
            Some(path) => format!("{path}:{}:{} in {in_ptx}", source.line, source.column),
            None => in_ptx,
        }
    }

    /// The places that a profile tells apart, and the index of each instruction's place.
    pub fn places(&self) -> &(Vec<Place>, Vec<u32>) {
        self.places.get_or_init(|| {
            let (mut places, mut known) = (Vec::new(), FxHashMap::default());
            let place_of = (0..).zip(&self.origins).map(|(pc, origin)| {
                let (index, source) = (self.function_index(pc), origin.source);
                let is_inlined_library = source.column == Place::INLINED_LIBRARY_COLUMN;
                let key = (index, source.file, source.line, is_inlined_library);
                *known.entry(key).or_insert_with(|| {
                    let function = &self.functions[index];
                    let unit = self.units.get(function.unit);
                    let path = unit.and_then(|unit| unit.path_of(source));
                    places.push(Place {
                        function: function.name.clone(),
                        source: path.map(|path| (path.to_owned(), source.line)),
                        is_inlined_library,
                    });
                    places.len() as u32 - 1
                })
            });
            let place_of = place_of.collect();
            (places, place_of)
        })
    }
}

impl UnitNames {
    /// The file of `source`. Compilers put the name of one that does not exist in angle brackets.
    fn path_of(&self, source: SourceLine) -> Option<&str> {
        let (_, path) = self
            .files
            .iter()
            .find(|(number, _)| *number == source.file)?;
        (source.line != 0 && !path.ends_with('>')).then_some(path)
    }
}
