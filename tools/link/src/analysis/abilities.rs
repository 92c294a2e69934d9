//! What code can learn of its launch, and what it may do to its team.
//!
//! The answer for a routine of the runtime comes from that routine's own code, so no list can go stale.

use std::cell::RefCell;

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Block, Call, Function, Module, Opcode, Value, closure};
use rustc_hash::FxHashMap;

use super::calls::named_by;
use crate::ir::callees::{Abilities, Behaviour, is_compiler_entry};
use crate::ir::calls::Reduce;
use crate::ir::marks::Origin;
use crate::ir::names::{CONTROL_VARIABLES, clang, fact};
use crate::ir::runtime::Runtime;

/// Finds abilities, and remembers those of the runtime's routines.
pub struct Finder<'a, 'c> {
    runtime: &'a Runtime<'c>,
    routines: RefCell<FxHashMap<String, Abilities>>,
}

impl<'a, 'c> Finder<'a, 'c> {
    pub fn new(runtime: &'a Runtime<'c>) -> Self {
        let routines = RefCell::default();
        Self { runtime, routines }
    }

    /// Those of `roots` and all that they call or hand on. The callee of a call that `is_left_out`
    /// does not count, but the functions that it is given do. Of a reduction's, that is the combiner.
    pub fn of<'m>(
        &self,
        roots: impl IntoIterator<Item = Function<'m>>,
        is_left_out: impl Fn(Call<'m>) -> bool,
    ) -> Result<Abilities> {
        let counted = |call: Call<'m>| {
            if let Some(combiner) = Reduce::of(call)
                .and_then(Reduce::combiner)
                .filter(|_| is_left_out(call))
            {
                return vec![combiner];
            }
            let mut named = named_by(call);
            named.retain(|&each| Some(each) != call.target() || !is_left_out(call));
            named
        };
        let functions = closure(roots, |function| {
            let calls = live_blocks(function).flat_map(Block::instructions);
            Vec::from_iter(calls.filter_map(|it| it.as_call()).flat_map(counted))
        });
        let mut abilities = Abilities::empty();
        for function in functions {
            abilities |= match Behaviour::of_function(function) {
                _ if function.is_defined() => own_abilities(function),
                Behaviour::Register(abilities) => abilities,
                Behaviour::Heap => Abilities::ALLOCATE,
                // A barrier, a shuffle or a register that the table does not know.
                Behaviour::Instruction if function.has("convergent") => Abilities::TELL_THREADS,
                Behaviour::Unseen | Behaviour::CompilerEntry | Behaviour::Reduce => {
                    self.of_routine(&function.name())?
                }
                _ => Abilities::empty(),
            };
        }
        Ok(abilities)
    }

    /// Those of a function that is only declared.
    pub fn of_routine(&self, name: &str) -> Result<Abilities> {
        if name == clang::PARALLEL {
            return Ok(Abilities::all() - Abilities::RUN_UNSEEN);
        } else if !self.runtime.defines(name) {
            return Ok(Abilities::RUN_UNSEEN);
        }
        if let Some(&known) = self.routines.borrow().get(name) {
            return Ok(known);
        }
        let mut scratch: Module = self.runtime.context().parse("")?;
        self.runtime.share_target_with(&scratch);
        self.runtime.entry(&scratch, name);
        self.runtime.link_into(&mut scratch, |_| false, &[])?;
        let abilities = self.of(scratch.function(name), |_| false)?;
        self.routines.borrow_mut().insert(name.into(), abilities);
        Ok(abilities)
    }
}

/// Whether `call` is one that compilers make to run a construct. It tells the program nothing.
pub fn runs_construct(call: Call<'_>) -> bool {
    let is_runtimes = |callee: Function| !callee.is_defined() || Origin::Runtime.wrote(callee);
    call.target().is_some_and(is_runtimes) && is_compiler_entry(&call.target_name())
}

/// The blocks of `function`, but for those in which the runtime prints a last message and aborts.
fn live_blocks(function: Function<'_>) -> impl Iterator<Item = Block<'_>> {
    let is_runtimes = function.is_defined() && Origin::Runtime.wrote(function);
    let aborts = |block: &Block| block.terminator().opcode() == Opcode::LLVMUnreachable;
    (function.blocks()).filter(move |block| !(is_runtimes && aborts(block)))
}

/// Those of the instructions of `function`, without its callees'.
fn own_abilities(function: Function<'_>) -> Abilities {
    let mut abilities = Abilities::empty();
    if function.name() == fact::POSITION {
        abilities |= Abilities::USE_TEAM_STATE;
    }
    for instruction in live_blocks(function).flat_map(Block::instructions) {
        instruction
            .operands()
            .for_each(|operand| abilities |= of_constant(operand));
        abilities |= match instruction.as_call() {
            Some(call) if call.target().is_some() => continue,
            // libdevice's assembly is arithmetic, and the runtime reads registers by intrinsics.
            Some(call) if call.assembly().is_some() && Origin::is_library(function) => continue,
            Some(_) => Abilities::RUN_UNSEEN,
            None => continue,
        };
    }
    abilities
}

/// Those that come with naming `value`.
fn of_constant(value: Value<'_>) -> Abilities {
    match value.as_variable() {
        Some(variable) if variable.name() == CONTROL_VARIABLES => {
            Abilities::USE_TEAM_STATE | Abilities::DIRECT_TEAM
        }
        Some(variable) if variable.is_in(AddressSpace::Shared) => Abilities::USE_TEAM_STATE,
        None if value.is_constant() && value.as_symbol().is_none() => {
            value.operands().map(of_constant).collect()
        }
        _ => Abilities::empty(),
    }
}
