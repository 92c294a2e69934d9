//! What an instruction may do to the locals of one function, and to all other memory.

use devicertl_llvm::{
    Block, Call, Callee, Function, Instruction, Opcode, Predicate, Value, closure,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::named_by;
use super::points_to::{ELSEWHERE, Objects, PointsTo, View};
use crate::ir::callees::{Abilities, Behaviour};
use crate::ir::marks::{Mark, Role};
use crate::ir::names;

/// The objects that some code may read and write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    pub reads: Objects,
    pub writes: Objects,
}

impl Access {
    /// True if it has grown.
    pub fn add(&mut self, other: &Self) -> bool {
        let before = self.reads.len() + self.writes.len();
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.reads.len() + self.writes.len() > before
    }

    /// Whether the order of the two matters.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        !self.writes.is_disjoint(&other.writes)
            || !self.writes.is_disjoint(&other.reads)
            || !self.reads.is_disjoint(&other.writes)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    pub access: Access,
    /// Whether it has other side effects, or a result that depends on the thread.
    pub must_run_once: bool,
}

impl Effects {
    fn add(&mut self, other: &Self) -> bool {
        let is_news = other.must_run_once && !self.must_run_once;
        self.must_run_once |= other.must_run_once;
        self.access.add(&other.access) || is_news
    }
}

/// What a region does.
pub struct RegionAccess {
    pub by_members: Access,
    /// What the main thread alone does, after a reduction has given it the total.
    pub by_main_thread: Access,
}

/// The effects of all functions that one function, the owner, can run.
pub struct Analysis<'a, 'm> {
    pub points_to: &'a PointsTo<'m>,
    /// [`ELSEWHERE`] and the owner's locals. Those of other functions end with their call.
    lasting: Objects,
    functions: FxHashMap<Function<'m>, Effects>,
}

impl<'a, 'm> Analysis<'a, 'm> {
    pub fn of(
        functions: &[Function<'m>],
        owner: Function<'m>,
        points_to: &'a PointsTo<'m>,
    ) -> Self {
        let mut analysis = Self {
            points_to,
            lasting: &points_to.locals_of(owner) | &Objects::from([ELSEWHERE]),
            functions: FxHashMap::default(),
        };
        // Each function starts with its own instructions, and then passes what it has to its callers.
        let mut callers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut own = FxHashMap::default();
        let mut pending = functions.to_vec();
        pending.retain(|&each| Behaviour::of_function(each) != Behaviour::Reduce);
        for &function in &pending {
            own.insert(function, analysis.of_all(function.instructions()));
            for callee in function.calls().flat_map(|call| analysis.run_by(call)) {
                callers.entry(callee).or_default().push(function);
            }
        }
        while let Some(function) = pending.pop() {
            let effects = own[&function].clone();
            for &caller in callers.get(&function).into_iter().flatten() {
                let has_grown = own.get_mut(&caller).is_some_and(|it| it.add(&effects));
                pending.extend(has_grown.then_some(caller));
            }
        }
        analysis.functions = own;
        analysis
    }

    /// The functions whose effects are part of those of `call`.
    fn run_by(&self, call: Call<'m>) -> Vec<Function<'m>> {
        match Behaviour::of(call) {
            Behaviour::Defined(callee) => vec![callee],
            Behaviour::CompilerEntry if self.points_to.view == View::Constructs => named_by(call),
            _ => Vec::new(),
        }
    }

    /// The objects of the owner that `value` may point to.
    pub fn objects(&self, value: Value<'m>) -> Objects {
        let mut objects = self.points_to.objects(value);
        if !objects.is_disjoint(self.points_to.escaped()) {
            objects.insert(ELSEWHERE);
        }
        &objects & &self.lasting
    }

    pub fn of_all(&self, instructions: impl IntoIterator<Item = Instruction<'m>>) -> Effects {
        let mut effects = Effects::default();
        for instruction in instructions {
            effects.add(&self.of_instruction(instruction));
        }
        effects
    }

    /// The effects of code that we know nothing about, which is given `pointers`.
    fn unknown(&self, pointers: impl IntoIterator<Item = Value<'m>>) -> Effects {
        let given = pointers
            .into_iter()
            .flat_map(|it| self.points_to.objects(it));
        let reached = (self.points_to).with_contents(given.chain([ELSEWHERE]).collect());
        let reads = &reached & &self.lasting;
        let writes = reads.clone();
        Effects {
            access: Access { reads, writes },
            must_run_once: true,
        }
    }

    pub fn of_instruction(&self, instruction: Instruction<'m>) -> Effects {
        use Opcode::*;
        let mut effects = Effects::default();
        match instruction.opcode() {
            LLVMLoad => {
                let variable = instruction.operand(0).without_casts().as_variable();
                if !variable.is_some_and(|variable| variable.never_changes()) {
                    effects.access.reads = self.objects(instruction.operand(0));
                }
                // The runtime's own words are volatile only to get past OpenMPOpt.
                let is_runtimes = variable.is_some_and(|it| it.name().starts_with(names::PREFIX));
                if instruction.is_atomic() || !instruction.is_plain_access() && !is_runtimes {
                    // A thread may be waiting for another with it, so it orders like a write.
                    effects.access.writes.insert(ELSEWHERE);
                    effects.must_run_once = true;
                }
            }
            LLVMStore => {
                effects.access.writes = self.objects(instruction.operand(1));
                effects.must_run_once = !instruction.is_plain_access();
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMVAArg => {
                effects = self.unknown(instruction.operands());
            }
            LLVMAlloca => {
                effects.must_run_once = !instruction.operand(0).is_constant()
                    || instruction.block() != instruction.function().entry();
            }
            LLVMCall => effects = self.of_call(instruction.as_call().expect("a call")),
            _ => {}
        }
        effects
    }

    fn of_call(&self, call: Call<'m>) -> Effects {
        let (arguments, mut effects) = (call.arguments(), Effects::default());
        for callee in self.run_by(call) {
            self.functions
                .get(&callee)
                .inspect(|it| _ = effects.add(it));
        }
        match Behaviour::of(call) {
            Behaviour::Defined(callee) => {
                let fixed = callee.parameters().len();
                for (index, &argument) in arguments.iter().enumerate() {
                    if index >= fixed {
                        effects.add(&self.unknown([argument]));
                    } else if callee.by_value(index).is_some() {
                        effects.access.reads.extend(self.objects(argument));
                    }
                }
            }
            Behaviour::Copy => {
                effects.access.writes = self.objects(arguments[0]);
                effects.access.reads = self.objects(arguments[1]);
            }
            Behaviour::Fill => effects.access.writes = self.objects(arguments[0]),
            Behaviour::Hint | Behaviour::Pure => {}
            Behaviour::Register(abilities) => {
                effects.must_run_once = abilities.contains(Abilities::TELL_THREADS);
            }
            Behaviour::Print => {
                effects = self.unknown(arguments);
                effects.access.writes = Objects::from([ELSEWHERE]);
            }
            Behaviour::CompilerEntry | Behaviour::Reduce
                if self.points_to.view == View::Constructs => {}
            // It may read a register that differs between threads.
            Behaviour::Instruction if computes_only(call) => effects.must_run_once = true,
            _ => effects = self.unknown(arguments),
        }
        effects
    }

    pub fn of_region(&self, region: Function<'m>) -> RegionAccess {
        let common = blocks_of_all_members(region);
        let (common, own): (Vec<_>, Vec<_>) =
            region.blocks().partition(|each| common.contains(each));
        let access = |blocks: Vec<Block<'m>>| {
            (self.of_all(blocks.into_iter().flat_map(Block::instructions))).access
        };
        RegionAccess {
            by_members: access(common),
            by_main_thread: access(own),
        }
    }
}

/// Whether `call` runs assembly that has no side effects, and is given no memory to read.
fn computes_only(call: Call<'_>) -> bool {
    matches!(call.callee(), Callee::Assembly { is_pure: true })
        && (call.arguments().iter()).all(|it| it.ty().address_space().is_none())
}

/// The blocks that a thread can reach without having been given the total of the region's reduction.
fn blocks_of_all_members(region: Function<'_>) -> FxHashSet<Block<'_>> {
    closure([region.entry()], |block| {
        let mut successors = block.successors();
        edge_with_total(block.terminator()).inspect(|&edge| _ = successors.remove(edge));
        successors
    })
}

/// The edge of `branch` that is taken when a reduction over the outermost team has given the total.
fn edge_with_total(branch: Instruction<'_>) -> Option<usize> {
    let test = branch.condition()?.as_instruction()?;
    let predicate = (test.predicate()).filter(|_| branch.opcode() == Opcode::LLVMBr)?;
    let callee = test.operand(0).as_call()?.target()?;
    Role::of(callee).filter(|&role| role == Role::OutermostReduction)?;
    match (predicate, test.operand(1).as_integer()?) {
        (Predicate::LLVMIntEQ, 1) | (Predicate::LLVMIntNE, 0) => Some(0),
        (Predicate::LLVMIntEQ, 0) | (Predicate::LLVMIntNE, 1) => Some(1),
        _ => None,
    }
}
