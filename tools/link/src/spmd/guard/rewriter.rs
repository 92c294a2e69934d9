//! Rewrites a kernel's serial code by its slice: the other threads skip what is the main thread's
//! alone, get the results that they need through shared memory, and wait where they must.

use devicertl_llvm::{Block, Builder, Function, Instruction, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::barriers::{self, Need, Segment, Step};
use crate::analysis::effects::{Access, Effects};
use crate::analysis::points_to::Object;
use crate::analysis::slice::{Collective, Next, Slice};
use crate::ir::code::Code;
use crate::ir::local::team_variable;
use crate::ir::marks::{CombinedLoop, Mark};
use crate::ir::names::entry;

/// Who runs an instruction.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Team,
    MainThread,
    /// Whoever gets there. Only the main thread's result is used, and the others' does no harm.
    Anyone,
}

/// Code that only the main thread runs.
enum Guard<'m> {
    /// From the first instruction to the last, in one block.
    Run(Instruction<'m>, Instruction<'m>),
    /// From a branch, through blocks that are the main thread's alone, to where the team meets again.
    Detour(Instruction<'m>, Block<'m>),
}

/// What the rewriting has added.
pub struct Costs {
    pub barriers: usize,
    pub guards: usize,
    pub broadcasts: usize,
}

pub struct Rewriter<'a, 'm, 'c> {
    code: &'m Code<'a, 'c>,
    kernel: Function<'m>,
    slice: Slice<'m>,
    /// Loads and stores of the stack slots that stand in for values while branches move.
    bookkeeping: FxHashSet<Instruction<'m>>,
    /// Whether the kernel is one `distribute parallel for`.
    is_combined: bool,
}

impl<'a, 'm, 'c> Rewriter<'a, 'm, 'c> {
    pub fn new(
        code: &'m Code<'a, 'c>,
        kernel: Function<'m>,
        slice: Slice<'m>,
        is_combined: bool,
    ) -> Self {
        let bookkeeping = FxHashSet::default();
        Self {
            code,
            kernel,
            slice,
            bookkeeping,
            is_combined,
        }
    }

    pub fn run(mut self) -> Costs {
        let broadcasts = self.add_broadcasts();
        self.demote_phis();
        self.separate_edges();
        let exit = self.kernel.add_block();
        Builder::at_end(exit).finish();
        self.slice.team_blocks.insert(exit);

        let mut blocks: Vec<_> = self.kernel.blocks().collect();
        blocks.retain(|block| self.slice.team_blocks.contains(block));
        let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let (mut segments, mut starts, mut guards) = (Vec::new(), Vec::new(), Vec::new());
        for &block in &blocks {
            let (steps, next) = self.read_block(block, exit, &mut guards);
            let (block_starts, steps) = steps.into_iter().unzip::<_, _, Vec<_>, _>();
            let successors = next.iter().map(|block| numbers[block]).collect();
            segments.push(Segment { steps, successors });
            starts.push(block_starts);
        }
        let barriers = barriers::plan(&segments);
        for (&(segment, step), need) in &barriers {
            let builder = Builder::before(starts[segment][step]);
            let name = match need {
                Need::Always => entry::SYNC_SERIAL,
                Need::InSoleTeam => entry::SYNC_SOLE_TEAM,
            };
            self.code.call(&builder, name, &[]);
        }
        self.add_guards(&guards);
        Costs {
            barriers: barriers.values().filter(|&&it| it == Need::Always).count(),
            guards: guards.len(),
            broadcasts,
        }
    }

    fn runner(&self, instruction: Instruction<'m>) -> Runner {
        use Opcode::*;
        if self.slice.by_team.contains(&instruction) {
            return Runner::Team;
        }
        let may_fault = matches!(
            instruction.opcode(),
            LLVMLoad
                | LLVMStore
                | LLVMCall
                | LLVMAtomicRMW
                | LLVMAtomicCmpXchg
                | LLVMFence
                | LLVMVAArg
                | LLVMUDiv
                | LLVMSDiv
                | LLVMURem
                | LLVMSRem
        );
        let must_run_once = self
            .slice
            .effects
            .get(&instruction)
            .is_some_and(|each| each.must_run_once);
        let is_harmless =
            self.bookkeeping.contains(&instruction) || instruction.is_lifetime_marker();
        match (may_fault || must_run_once) && !is_harmless {
            true => Runner::MainThread,
            false => Runner::Anyone,
        }
    }

    /// Has the main thread store each result that the team needs, and the team load it.
    fn add_broadcasts(&mut self) -> usize {
        let sources = self
            .kernel
            .instructions()
            .filter(|each| self.slice.broadcast.contains(each));
        let sources: Vec<_> = sources.collect();
        for (&source, object) in sources.iter().zip((0..Object::MAX).rev()) {
            let (layout, ty) = (self.code.layout(), source.ty());
            let slot = team_variable(
                self.code,
                layout.size(ty),
                layout.alignment(ty),
                "broadcast",
            );
            let builder = Builder::after(source);
            let store = builder.store(source.ty().poison(), slot);
            let load = builder.load(source.ty(), slot);
            source.replace_uses(load.value());
            store.set_operand(0, source.value());

            let (mut stored, mut loaded) = (Effects::default(), Effects::default());
            stored.access.writes.insert(object);
            loaded.access.reads.insert(object);
            self.slice.shared.insert(object);
            self.slice.effects.extend([(store, stored), (load, loaded)]);
            self.slice.by_team.insert(load);
        }
        sources.len()
    }

    /// Replaces each `phi` by a stack slot, so that edges can be added freely.
    fn demote_phis(&mut self) {
        for phi in self
            .kernel
            .blocks()
            .flat_map(Block::phis)
            .collect::<Vec<_>>()
        {
            let slot = self.kernel.add_local(phi.ty()).value();
            let mut accesses = vec![Builder::after(phi).load(phi.ty(), slot)];
            phi.replace_uses(accesses[0].value());
            for (value, from) in phi.incoming() {
                accesses.push(Builder::before(from.terminator()).store(value, slot));
            }
            match self.slice.by_team.remove(&phi) {
                true => self.slice.by_team.extend(accesses),
                false => self.bookkeeping.extend(accesses),
            }
            self.slice.effects.remove(&phi);
            phi.erase();
        }
    }

    /// Where the team branches into code of the main thread's, puts a block of the team's in between.
    fn separate_edges(&mut self) {
        for block in self.kernel.blocks().collect::<Vec<_>>() {
            if !self.slice.by_team.contains(&block.terminator()) {
                continue;
            }
            let mut successors = block.successors();
            while let Some(successor) = successors.pop() {
                successors.retain(|&other| other != successor);
                if !self.slice.team_blocks.contains(&successor) {
                    let between = successor.insert_before();
                    block.redirect(successor, between);
                    Builder::at_end(between).jump(successor);
                    self.slice.team_blocks.insert(between);
                }
            }
        }
    }

    /// The steps of a block of the team's, each with its first instruction, and the team's next blocks.
    fn read_block(
        &self,
        block: Block<'m>,
        exit: Block<'m>,
        guards: &mut Vec<Guard<'m>>,
    ) -> (Vec<(Instruction<'m>, Step)>, Vec<Block<'m>>) {
        let (mut steps, branch) = (Vec::new(), block.terminator());
        for instruction in block.instructions().take_while(|&each| each != branch) {
            let access = self.slice.shared_access(instruction);
            match (
                self.runner(instruction),
                steps.last_mut(),
                guards.last_mut(),
            ) {
                (Runner::Anyone, ..) => {}
                (
                    Runner::MainThread,
                    Some((_, Step::MainThread(so_far))),
                    Some(Guard::Run(_, last)),
                ) => {
                    so_far.add(&access);
                    *last = instruction;
                }
                (Runner::MainThread, ..) => {
                    steps.push((instruction, Step::MainThread(access)));
                    guards.push(Guard::Run(instruction, instruction));
                }
                (Runner::Team, ..) => {
                    steps.push((instruction, self.team_step(instruction, access)))
                }
            }
        }
        let successors = block.successors();
        if self.slice.by_team.contains(&branch) || branch.opcode() == Opcode::LLVMRet {
            return (steps, successors);
        }
        let next = match self.slice.next_after(block) {
            Next::Block(next) if successors == [next] => return (steps, successors),
            Next::Block(next) => next,
            _ => exit,
        };
        let mut access = Access::default();
        for instruction in self.detour(block).into_iter().flat_map(Block::instructions) {
            access.add(&self.slice.shared_access(instruction));
        }
        steps.push((branch, Step::MainThread(access)));
        guards.push(Guard::Detour(branch, next));
        (steps, vec![next])
    }

    fn team_step(&self, instruction: Instruction<'m>, access: Access) -> Step {
        let callee = instruction.as_call().and_then(|call| call.target());
        match Collective::of(instruction) {
            Some(Collective::LeagueReduction) => Step::Synchronizing,
            Some(Collective::KernelStart) => Step::Team(Access::default()),
            Some(Collective::Region)
                if self.is_combined && callee.and_then(CombinedLoop::of).is_some() =>
            {
                Step::Distributed(access)
            }
            _ => Step::Team(access),
        }
    }

    /// The main thread's blocks between `start` and the team's next.
    fn detour(&self, start: Block<'m>) -> FxHashSet<Block<'m>> {
        let (mut blocks, mut pending) = (FxHashSet::default(), start.successors());
        while let Some(block) = pending.pop() {
            if !self.slice.team_blocks.contains(&block) && blocks.insert(block) {
                pending.extend(block.successors());
            }
        }
        blocks
    }

    fn add_guards(&self, guards: &[Guard<'m>]) {
        let main_only = self
            .kernel
            .blocks()
            .filter(|each| !self.slice.team_blocks.contains(each));
        let mut skipped: Vec<_> = main_only.collect();
        let one = self.code.number(1u32);
        // A split hands a block's predecessors to its head, so the detours get their edges first.
        let mut skips = Vec::new();
        for guard in guards {
            if let Guard::Detour(branch, next) = *guard {
                let skip = self.kernel.add_block();
                Builder::at_end(skip).jump(next);
                skips.push((branch, skip));
            }
        }
        let mut choose = |first: Instruction<'m>, others: Block<'m>| {
            let jump = first.split_off_head().terminator();
            let builder = Builder::before(jump);
            let is_main = self.code.call(&builder, entry::IS_AMONG_FIRST, &[one]);
            builder.branch(is_main.value(), first.block(), others);
            jump.erase();
            skipped.push(first.block());
        };
        for guard in guards {
            if let Guard::Run(first, last) = *guard {
                let after = last.next().expect("a run has no terminator");
                after.split_off_head();
                choose(first, after.block());
            }
        }
        skips
            .into_iter()
            .for_each(|(branch, skip)| choose(branch, skip));
        for instruction in skipped
            .into_iter()
            .flat_map(Block::instructions)
            .collect::<Vec<_>>()
        {
            self.demote(instruction);
        }
    }

    /// A value that the team skips no longer dominates its uses in other blocks, so it goes through
    /// the stack.
    fn demote(&self, instruction: Instruction<'m>) {
        let mut users: Vec<_> = instruction
            .users()
            .into_iter()
            .filter_map(Value::as_instruction)
            .collect();
        users.retain(|user| user.block() != instruction.block());
        if users.is_empty() {
            return;
        }
        let slot = self.kernel.add_local(instruction.ty()).value();
        for user in users {
            let load = Builder::before(user).load(instruction.ty(), slot);
            user.replace_operand(instruction.value(), load.value());
        }
        Builder::after(instruction).store(instruction.value(), slot);
    }
}
