//! The state on which the passes over one unit work.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Deref, DerefMut};

use anyhow::Result;
use devicertl_llvm::{Function, Linkage, Machine, Unrolling, Value};
use devicertl_toolkit::Release;

use super::code::Code;
use super::kernel::{Environment, KernelInfo};
use super::lines;
use super::marks::Origin;
use super::names::{clang, entry, fact};
use super::runtime::{Runtime, make_internal};
use crate::options::Options;

/// Inlines, and turns locals into values. It infers nothing about functions and moves no code
/// across calls, so it is right while one call still stands for all the threads of a region.
const SIMPLIFY: &str = "globaldce,function(sroa,early-cse,simplifycfg),ipsccp<no-func-spec>,globalopt,\
    cgscc(inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)),globaldce";
/// A function that was compiled at `-O0` is marked so, and every pass leaves it alone.
const OPTIMIZE: &str = "default<O3>";

/// The entry points whose calls the step reads, which must stay calls until it has.
pub const HELD_BACK: [&str; 3] = [clang::KERNEL_START, clang::KERNEL_END, clang::PARALLEL];

/// A part of the program that is compiled by itself.
#[derive(Default)]
pub struct Unit {
    /// Its kernel, if it has one and nothing else.
    pub kernel: Option<KernelInfo>,
    pub bitcode: Vec<u8>,
    /// The symbols that others use, which the unit must keep.
    pub exports: BTreeSet<String>,
    /// The symbols that it leaves to the common unit or to foreign code.
    pub imports: BTreeSet<String>,
}

impl Unit {
    /// One that has nothing but those symbols of the runtime.
    pub fn defining(exports: BTreeSet<String>) -> Self {
        Self {
            exports,
            ..Self::default()
        }
    }

    /// The symbol of its kernel.
    pub fn kernel_name(&self) -> Option<&str> {
        Some(&self.kernel.as_ref()?.name)
    }
}

/// What a kernel is before it is SPMD-ized.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// clang wrote it for a main thread.
    Generic,
    /// It is one parallel construct.
    Spmd,
    /// Each of its threads is a team.
    ThreadTeams,
    /// As in CUDA, it has no start and no end.
    Bare,
}

impl Kind {
    /// Whether it has code that one thread runs for its team.
    pub fn has_serial_code(self) -> bool {
        matches!(self, Self::Generic | Self::Spmd)
    }
}

/// How a kernel's teams meet the records of their reduction.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct League {
    /// Only that many teams run. The program cannot tell.
    pub most_teams: Option<u64>,
    /// There may be more teams than that many records, so teams are numbered as they start.
    pub shared_records: Option<u64>,
}

/// The decisions for a kernel that is being SPMD-ized.
#[derive(Clone, Copy)]
pub struct Plan {
    pub kind: Kind,
    pub league: League,
    /// Whether nothing in the kernel's own code can tell its teams apart, or learn how many there are.
    pub hides_teams: bool,
    /// Whether nothing in it can learn the size of its block.
    pub hides_block_size: bool,
    /// Whether it can run code of another unit, which may use any of the runtime's shared variables.
    pub has_unseen_calls: bool,
}

/// The error of a pass whose postcondition does not hold. The unit is then compiled again, with the
/// general entry points.
#[derive(Debug)]
pub struct NotSpmd(pub String);

impl fmt::Display for NotSpmd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NotSpmd {}

/// A unit's module on its way through the passes.
pub struct Workspace<'a, 'c> {
    pub code: Code<'a, 'c>,
    pub unit: &'a Unit,
    pub machine: Machine,
    /// Set if the unit's kernel is being SPMD-ized.
    pub plan: Option<Plan>,
    /// Whether a pass has moved the locals that other threads can reach.
    pub has_shared_locals: bool,
    /// Whether a combined loop has work for a team in each iteration.
    pub wants_team_per_iteration: bool,
    /// The mathematical functions whose calls are kept from inlining.
    pub held_math: Vec<String>,
    /// What was decided, for `--explain`.
    pub notes: Vec<String>,
    /// The facts that have been stated, which hold for what is linked later too.
    answers: Vec<(&'static str, u64)>,
    /// Whether the runtime's code gets [lines], which only the simulator reads.
    pub has_marked_lines: bool,
}

impl<'a, 'c> Deref for Workspace<'a, 'c> {
    type Target = Code<'a, 'c>;

    fn deref(&self) -> &Code<'a, 'c> {
        &self.code
    }
}

impl DerefMut for Workspace<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.code
    }
}

impl<'a, 'c> Workspace<'a, 'c> {
    pub fn open(unit: &'a Unit, runtime: &'a Runtime<'c>, options: &'a Options) -> Result<Self> {
        let module = runtime.context().parse(&unit.bitcode)?;
        Ok(Self {
            code: Code {
                module,
                runtime,
                options,
            },
            unit,
            machine: options.machine()?,
            plan: None,
            has_shared_locals: false,
            wants_team_per_iteration: false,
            held_math: Vec::new(),
            notes: Vec::new(),
            answers: vec![
                (fact::RELEASE, options.release.number().into()),
                (fact::HAS_LINK_STEP, 1),
            ],
            has_marked_lines: false,
        })
    }

    /// The unit's kernel, if it has one and nothing else.
    pub fn sole_kernel(&self) -> Option<Function<'_>> {
        self.function(self.unit.kernel_name()?)
    }

    /// The kernel of a unit that has a [`Plan`].
    pub fn planned_kernel(&self) -> Function<'_> {
        self.sole_kernel().expect("a plan is for one kernel")
    }

    /// The environment of the unit's kernel. That of a bare kernel means nothing.
    pub fn environment(&self) -> Option<Environment<'_>> {
        let is_bare = self.plan.is_some_and(|plan| plan.kind == Kind::Bare);
        Environment::of(self, self.unit.kernel_name()?).filter(|_| !is_bare)
    }

    /// The functions whose speed is worth tuning. What libdevice has not inlined is seldom run, and its
    /// registers count for the whole kernel.
    pub fn tunable_functions(&self) -> Vec<Function<'_>> {
        let mut functions = self.definitions();
        functions.retain(|&each| !each.has("optnone") && !Origin::Libdevice.wrote(each));
        functions
    }

    /// The unit's kernel, if it has one and nothing else, and that is to be optimized.
    pub fn tunable_kernel(&self) -> Option<Function<'_>> {
        self.sole_kernel().filter(|it| !it.has("optnone"))
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Records that the kernel is not SPMD-ized, for this `reason`.
    pub fn note_general(&mut self, reason: &str) {
        self.note(format!("a main thread and workers, since {reason}"));
    }

    /// The parameter in which the planned kernel gets the host's description of its launch.
    pub fn launch_parameter(&self) -> Value<'_> {
        let parameters = self.planned_kernel().parameters();
        let is_last = self.options.release >= Release::CLANG_23;
        parameters[if is_last { parameters.len() - 1 } else { 0 }]
    }

    /// Has the planned kernel's own code take that description from its parameter.
    pub fn pass_launch(&self) {
        for call in self.calls_of(entry::LAUNCH) {
            if call.function() == self.planned_kernel() {
                call.replace_with(self.launch_parameter());
            }
        }
    }

    /// Runs LLVM's `passes`, which may unroll loops.
    pub fn run(&mut self, passes: &str) -> Result<()> {
        Ok((self.code.module).run(passes, &self.machine, Unrolling::On)?)
    }

    /// Runs LLVM's `passes` on loops whose shape is to stay.
    pub fn tidy(&mut self, passes: &str) -> Result<()> {
        Ok((self.code.module).run(passes, &self.machine, Unrolling::Off)?)
    }

    /// Has LLVM turn locals into values again, after a pass has changed how they are accessed.
    pub fn take_locals_apart(&mut self) -> Result<()> {
        self.tidy(
            "function(instcombine<no-verify-fixpoint>,adce,sroa,early-cse,instcombine<no-verify-fixpoint>)",
        )
    }

    pub fn simplify(&mut self) -> Result<()> {
        self.run(SIMPLIFY)
    }

    pub fn optimize(&mut self) -> Result<()> {
        self.run(OPTIMIZE)
    }

    /// Links in what the unit needs of the runtime, but for the entry points that are `held_back`.
    pub fn link(&mut self, held_back: &[&str]) -> Result<()> {
        let (unit, runtime) = (self.unit, self.runtime);
        let is_missing = |name: &&String| {
            runtime.defines(name) && !self.symbol(name).is_some_and(|own| own.is_defined())
        };
        let wanted = Vec::from_iter(unit.exports.iter().filter(is_missing).cloned());
        let is_held = |name: &str| held_back.contains(&name) || unit.imports.contains(name);
        runtime.link_into(&mut self.code.module, is_held, &wanted)?;
        if self.has_marked_lines {
            lines::prepare(self)?;
        }
        for function in self.definitions() {
            let name = function.name();
            let is_open = name.starts_with(fact::PREFIX) || unit.exports.contains(&name);
            if function.has_linkage(Linkage::LinkOnceAlike) && !is_open {
                make_internal(*function);
            }
        }
        for &(fact, value) in &self.answers {
            self.replace_question(fact, value);
        }
        Ok(())
    }

    /// States a fact that holds throughout the unit.
    pub fn answer(&mut self, fact: &'static str, value: u64) {
        self.answers.push((fact, value));
        self.replace_question(fact, value);
    }

    fn replace_question(&self, fact: &str, value: u64) {
        for call in self.calls_of(fact) {
            call.replace_with(call.ty().constant(value));
        }
    }

    /// Leaves the questions that are still open to the runtime's own answers.
    pub fn close_questions(&self) {
        for function in self.definitions() {
            if function.name().starts_with(fact::PREFIX) && !function.is_local() {
                make_internal(*function);
                function.force_inlining();
            }
        }
    }
}
