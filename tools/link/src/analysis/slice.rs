//! Which thread runs each instruction of a kernel's serial code, and where the kernel's locals live.
//!
//! The main thread runs all of it. The others run only what brings them to each region with
//! the right arguments: the backward slice from the regions, through values, locals and branches.
//! A local that they need is a copy in each thread, unless they cannot keep their copies alike.

use devicertl_llvm::{Block, Function, Instruction, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Access, Analysis, Effects};
use super::points_to::{ELSEWHERE, Object, Objects};
use crate::ir::marks::{Mark, Role};
use crate::ir::names::entry;

/// A call that all of a team's threads make.
#[derive(Clone, Copy, PartialEq)]
pub enum Collective {
    Region,
    /// It has a barrier, and gives its result to the main thread.
    LeagueReduction,
    KernelStart,
}

impl Collective {
    pub fn of(instruction: Instruction<'_>) -> Option<Self> {
        let callee = instruction.as_call()?.target()?;
        match Role::of(callee) {
            Some(Role::BlockRegion | Role::PartialRegion) => Some(Self::Region),
            Some(Role::LeagueReduction) => Some(Self::LeagueReduction),
            _ => (callee.name() == entry::BEGIN_KERNEL).then_some(Self::KernelStart),
        }
    }
}

/// The next block that all threads run, as seen from code that the main thread runs alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Next<'m> {
    /// The code traps or never ends.
    Nowhere,
    Block(Block<'m>),
    Return,
    /// It depends on a branch.
    Several,
}

impl Next<'_> {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nowhere, next) | (next, Self::Nowhere) => next,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

#[derive(Default)]
pub struct Slice<'m> {
    /// What all threads run.
    pub by_team: FxHashSet<Instruction<'m>>,
    /// What the main thread runs for a result that all threads need.
    pub broadcast: FxHashSet<Instruction<'m>>,
    /// The blocks that all threads enter.
    pub team_blocks: FxHashSet<Block<'m>>,
    /// For each other block, where the main thread joins the team again.
    pub next: FxHashMap<Block<'m>, Next<'m>>,
    /// The kernel's locals that the team has one copy of, and [`ELSEWHERE`].
    pub shared: Objects,
    /// What each instruction does. A region's is that of all its members.
    pub effects: FxHashMap<Instruction<'m>, Effects>,
    /// The locals of which each thread keeps its copy up to date.
    replicated: Objects,
    writers: FxHashMap<Object, Vec<Instruction<'m>>>,
    pending: Vec<Instruction<'m>>,
}

impl<'m> Slice<'m> {
    /// `bulky` are the locals that are too large for each thread to have a copy.
    pub fn of(kernel: Function<'m>, analysis: &Analysis<'_, 'm>, bulky: &Objects) -> Self {
        let mut slice = Self::default();
        let mut read_by_regions = FxHashMap::default();
        slice.shared = analysis.points_to.escaped().clone();
        for instruction in kernel.instructions() {
            let mut effects = analysis.of_instruction(instruction);
            if Collective::of(instruction) == Some(Collective::Region) {
                let region = instruction.as_call().and_then(|call| call.target());
                let access = analysis.of_region(region.expect("a region is called by name"));
                slice.shared.extend(&access.by_members.writes);
                slice.shared.extend(&access.by_members.reads & bulky);
                read_by_regions.insert(instruction, access.by_members.reads.clone());
                effects.access = access.by_members;
                effects.access.add(&access.by_main_thread);
            }
            // A thread that has a copy of a local must also see where its life starts and ends.
            let marked = instruction.as_call().filter(|it| it.is_lifetime_marker());
            let marked = marked.and_then(|marker| marker.arguments().pop());
            let marked = marked.map_or(Objects::new(), |local| analysis.objects(local));
            for &object in effects.access.writes.union(&marked) {
                slice.writers.entry(object).or_default().push(instruction);
            }
            slice.effects.insert(instruction, effects);
        }
        // A local that turns out to be shared makes its stores effects, so the slice starts over.
        loop {
            slice.shared = analysis
                .points_to
                .with_contents(std::mem::take(&mut slice.shared));
            let known = slice.shared.len();
            slice.trace(kernel, analysis, &read_by_regions);
            if slice.shared.len() == known {
                return slice;
            }
        }
    }

    /// What `instruction` does to memory that the team shares.
    pub fn shared_access(&self, instruction: Instruction<'m>) -> Access {
        self.effects
            .get(&instruction)
            .map_or(Access::default(), |effects| Access {
                reads: &effects.access.reads & &self.shared,
                writes: &effects.access.writes & &self.shared,
            })
    }

    fn can_repeat(&self, instruction: Instruction<'m>) -> bool {
        let effects = &self.effects[&instruction];
        !effects.must_run_once
            && effects.access.writes.is_disjoint(&self.shared)
            && Collective::of(instruction).is_none()
    }

    fn trace(
        &mut self,
        kernel: Function<'m>,
        analysis: &Analysis<'_, 'm>,
        read_by_regions: &FxHashMap<Instruction<'m>, Objects>,
    ) {
        (self.by_team, self.broadcast, self.replicated) = Default::default();
        self.team_blocks = FxHashSet::from_iter([kernel.entry()]);
        for collective in kernel
            .instructions()
            .filter(|&each| Collective::of(each).is_some())
        {
            self.give_to_team(collective);
            read_by_regions
                .get(&collective)
                .inspect(|&reads| self.replicate(reads));
        }
        loop {
            while let Some(instruction) = self.pending.pop() {
                self.need(instruction, analysis);
            }
            self.find_next(kernel);
            let deciding = kernel.blocks().filter(|&block| self.decides(block));
            let deciding = deciding.map(Block::terminator);
            self.pending = deciding
                .filter(|branch| !self.by_team.contains(branch))
                .collect();
            if self.pending.is_empty() {
                return;
            }
        }
    }

    /// All threads need what `instruction` gives or does.
    fn need(&mut self, instruction: Instruction<'m>, analysis: &Analysis<'_, 'm>) {
        if self.can_repeat(instruction) {
            if self.give_to_team(instruction) {
                self.replicate(&self.effects[&instruction].access.reads.clone());
            }
        } else if Collective::of(instruction) != Some(Collective::KernelStart) {
            self.broadcast.insert(instruction);
            self.team_blocks.insert(instruction.block());
            let carried = analysis.points_to.carried_by(instruction.value());
            self.shared.extend(carried);
        }
    }

    /// False if the team has it already.
    fn give_to_team(&mut self, instruction: Instruction<'m>) -> bool {
        if !self.by_team.insert(instruction) {
            return false;
        }
        self.team_blocks.insert(instruction.block());
        self.pending.extend(
            instruction
                .operands()
                .filter_map(|each| each.as_instruction()),
        );
        if instruction.opcode() == Opcode::LLVMPHI {
            self.team_blocks
                .extend(instruction.incoming().iter().map(|&(_, block)| block));
        }
        true
    }

    /// All threads read `objects`.
    fn replicate(&mut self, objects: &Objects) {
        for &object in objects {
            if object == ELSEWHERE
                || self.shared.contains(&object)
                || !self.replicated.insert(object)
            {
                continue;
            }
            let writers = self.writers.get(&object).map_or(&[][..], Vec::as_slice);
            match writers.iter().all(|&writer| self.can_repeat(writer)) {
                true => self.pending.extend(writers),
                false => _ = self.shared.insert(object),
            }
        }
    }

    /// Where a thread that goes to `block` next meets the team.
    pub fn next_at(&self, block: Block<'m>) -> Next<'m> {
        match self.team_blocks.contains(&block) {
            true => Next::Block(block),
            false => self.next.get(&block).copied().unwrap_or(Next::Nowhere),
        }
    }

    /// As [`Slice::next_at`], for one that leaves `block`.
    pub fn next_after(&self, block: Block<'m>) -> Next<'m> {
        if block.terminator().opcode() == Opcode::LLVMRet {
            return Next::Return;
        }
        let ways = block
            .successors()
            .into_iter()
            .map(|each| self.next_at(each));
        ways.fold(Next::Nowhere, Next::join)
    }

    fn find_next(&mut self, kernel: Function<'m>) {
        self.next.clear();
        let mut pending: Vec<_> = kernel.blocks().collect();
        while let Some(block) = pending.pop() {
            let next = self.next_after(block);
            if !self.team_blocks.contains(&block) && next != self.next_at(block) {
                self.next.insert(block, next);
                pending.extend(block.predecessors());
            }
        }
    }

    /// Whether the branch that ends `block` chooses where the team meets next.
    fn decides(&self, block: Block<'m>) -> bool {
        let is_settled = |&successor: &Block<'m>| {
            matches!(self.next_at(successor), Next::Block(_) | Next::Return)
        };
        self.next_after(block) == Next::Several && block.successors().iter().any(is_settled)
    }
}
