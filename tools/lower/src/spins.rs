//! Finds the loops that wait for another thread, and the atomic writes that may end such a wait.
//!
//! Before a barrier or a shuffle `ptxas` has a warp's lanes wait for each other, and it may move an
//! earlier write behind that wait. A lane that spins for the write then never arrives.
//!
//! A loop *spins* if what an atomic read in it returns decides whether it goes on. The value is
//! followed through operands, branches, memory and calls, so the code need not be optimized. Where
//! memory cannot be told apart the loop counts as a spin, which costs only time.

use std::cell::LazyCell;

use devicertl_llvm::{Block, Call, Callee, Function, Instruction, Module, Opcode, Value, closure};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kernels::flow::Flow;

/// The atomic writes that can run in the same kernel as a spin, in the module's order. Only the
/// reads and writes that are `in_scope` count.
pub fn wake_sites<'m>(
    module: &'m Module<'_>,
    in_scope: impl Fn(Instruction<'m>) -> bool,
) -> Vec<Instruction<'m>> {
    let functions = module.definitions();
    let (mut reads, mut writes) = (Reads::default(), Vec::new());
    for &function in &functions {
        let locals = LazyCell::new(|| private_locals(function));
        for instruction in function.instructions() {
            let access = Access::of(instruction, |address| locals.contains_key(&address));
            if (access.reads || access.writes) && in_scope(instruction) {
                reads.direct.extend(access.reads.then_some(instruction));
                writes.extend(access.writes.then_some(instruction));
            }
        }
    }
    let graph = CallGraph::of(&functions);
    let spinning = spinning_functions(reads, &graph);
    let callers = closure(spinning, |function| graph.callers(function));
    // A pointer leads to every function, but is not itself something that runs.
    let callers = callers.into_iter().filter(Option::is_some);
    let beside_a_spin = closure(callers, |function| graph.callees(function));
    writes.retain(|write| beside_a_spin.contains(&Some(write.function())));
    writes
}

/// What an instruction does to memory atomically. Older code has `volatile` for that, which counts too.
struct Access {
    reads: bool,
    writes: bool,
}

impl Access {
    fn of<'m>(instruction: Instruction<'m>, is_private: impl Fn(Value<'m>) -> bool) -> Self {
        // Rust kernels have their scoped atomics as inline PTX.
        let assembly = instruction.as_call().and_then(Call::assembly);
        let opcode = assembly.as_deref().unwrap_or_default().split_whitespace();
        let parts = Vec::from_iter(opcode.take(1).flat_map(|opcode| opcode.split('.')));
        let is_shared = |address| {
            instruction.is_atomic()
                || instruction.is_volatile() && !is_private(instruction.operand(address))
        };
        let (reads, writes) = match (instruction.opcode(), &parts[..]) {
            (Opcode::LLVMLoad, _) => (is_shared(0), false),
            (Opcode::LLVMStore, _) => (false, is_shared(1)),
            (Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg, _) => (true, true),
            (_, ["atom", ..]) => (true, true),
            (_, ["ld", "relaxed" | "acquire", ..]) => (true, false),
            (_, ["st", "relaxed" | "release", ..] | ["red", ..]) => (false, true),
            _ => (false, false),
        };
        Self { reads, writes }
    }
}

/// A function, or `None` for whatever a pointer leads to.
type Node<'m> = Option<Function<'m>>;

/// A function counts as calling all that it names, such as the body of a parallel region.
#[derive(Default)]
struct CallGraph<'m> {
    callees: FxHashMap<Node<'m>, Vec<Node<'m>>>,
    callers: FxHashMap<Node<'m>, Vec<Node<'m>>>,
}

impl<'m> CallGraph<'m> {
    fn of(functions: &[Function<'m>]) -> Self {
        let mut graph = Self::default();
        for &function in functions {
            for user in function.users() {
                if let Some(instruction) = user.as_instruction() {
                    graph.add(Some(instruction.function()), Some(function));
                }
                if (user.as_call()).is_none_or(|call| call.arguments().contains(&function.value()))
                {
                    graph.add(None, Some(function));
                }
            }
            if (function.calls()).any(|call| matches!(call.callee(), Callee::Pointer)) {
                graph.add(Some(function), None);
            }
        }
        graph
    }

    fn add(&mut self, caller: Node<'m>, callee: Node<'m>) {
        self.callees.entry(caller).or_default().push(callee);
        self.callers.entry(callee).or_default().push(caller);
    }

    fn callees(&self, node: Node<'m>) -> Vec<Node<'m>> {
        self.callees.get(&node).cloned().unwrap_or_default()
    }

    fn callers(&self, node: Node<'m>) -> Vec<Node<'m>> {
        self.callers.get(&node).cloned().unwrap_or_default()
    }
}

/// How a function hands what it has read atomically to its caller.
#[derive(Clone, Copy, Default, PartialEq)]
struct Summary {
    by_result: bool,
    by_memory: bool,
}

/// Where values come from that were read atomically.
#[derive(Default)]
struct Reads<'m> {
    direct: FxHashSet<Instruction<'m>>,
    summaries: FxHashMap<Node<'m>, Summary>,
}

impl<'m> Reads<'m> {
    /// That of the function which `instruction` calls, if any.
    fn summary_of(&self, instruction: Instruction<'m>) -> Summary {
        let callee = instruction.as_call().and_then(callee);
        let summary = callee.and_then(|callee| self.summaries.get(&callee).copied());
        summary.unwrap_or_default()
    }

    /// Whether `instruction` reads atomically, itself or in a callee, and the value can matter.
    fn includes(&self, instruction: Instruction<'m>) -> bool {
        let summary = self.summary_of(instruction);
        let has_result = summary.by_result || self.direct.contains(&instruction);
        summary.by_memory || has_result && !instruction.users().is_empty()
    }

    fn are_in(&self, block: Block<'m>) -> bool {
        block.instructions().any(|each| self.includes(each))
    }
}

fn spinning_functions<'m>(mut reads: Reads<'m>, graph: &CallGraph<'m>) -> Vec<Node<'m>> {
    let mut readers = FxHashSet::from_iter(reads.direct.iter().map(|read| Some(read.function())));
    let mut pending = Vec::from_iter(readers.iter().copied());
    while let Some(node) = pending.pop() {
        let summary = match node {
            Some(function) => Body::of(function, &reads).summary(),
            None => Summary {
                by_result: true,
                by_memory: true,
            },
        };
        if reads.summaries.insert(node, summary).unwrap_or_default() != summary {
            readers.extend(graph.callers(node));
            pending.extend(graph.callers(node));
        }
    }
    let spins = |&function: &Function<'m>| Body::of(function, &reads).spins(graph);
    let readers = readers.into_iter().flatten();
    readers.filter(spins).map(Some).collect()
}

/// A local that only its own function can reach, or `None` for all other memory.
type Cell<'m> = Option<Value<'m>>;

/// What depends on an atomic read.
#[derive(Default)]
struct Dependents<'m> {
    values: FxHashSet<Value<'m>>,
    cells: FxHashSet<Cell<'m>>,
    /// The blocks that end in such a branch, each with the blocks that it controls.
    branches: FxHashMap<Block<'m>, FxHashSet<Block<'m>>>,
    controlled: FxHashSet<Block<'m>>,
    /// Where the paths from those branches meet.
    joins: FxHashSet<Block<'m>>,
}

struct Body<'a, 'm> {
    function: Function<'m>,
    flow: Flow<'m>,
    /// For each address in a local that only this function can reach, that local.
    locals: FxHashMap<Value<'m>, Value<'m>>,
    reads: &'a Reads<'m>,
}

impl<'a, 'm> Body<'a, 'm> {
    fn of(function: Function<'m>, reads: &'a Reads<'m>) -> Self {
        Self {
            function,
            flow: Flow::of(function, |block| reads.are_in(block)),
            locals: private_locals(function),
            reads,
        }
    }

    fn summary(&self) -> Summary {
        let blocks = Vec::from_iter(self.function.blocks());
        let dependents = self.follow_reads(&blocks);
        let mut ends = blocks.iter().map(|block| block.terminator());
        Summary {
            by_result: ends.any(|end| {
                end.opcode() == Opcode::LLVMRet
                    && end.operands().count() > 0
                    && dependents.values.contains(&end.value())
            }),
            by_memory: dependents.cells.contains(&None),
        }
    }

    fn spins(&self, graph: &CallGraph<'m>) -> bool {
        let reads = |&block: &Block<'m>| self.reads.are_in(block);
        // What is computed before a loop cannot end it, so each loop is looked at by itself.
        let loops_on_read = |blocks: &Vec<Block<'m>>| {
            let mut branches = self.follow_reads(blocks).branches.into_iter();
            branches.any(|(branch, region)| region.contains(&branch) && region.iter().any(reads))
        };
        let recurses_on_read = || {
            let controlled =
                (self.follow_reads(&Vec::from_iter(self.function.blocks()))).controlled;
            let code = controlled.into_iter().flat_map(Block::instructions);
            let callees = code.filter_map(|each| callee(each.as_call()?));
            closure(callees, |node| graph.callees(node)).contains(&Some(self.function))
        };
        loop_nests(self.function).iter().any(loops_on_read) || recurses_on_read()
    }

    /// What depends on the atomic reads of `blocks`, within them.
    fn follow_reads(&self, blocks: &[Block<'m>]) -> Dependents<'m> {
        let mut found = Dependents::default();
        loop {
            let size = |it: &Dependents| it.values.len() + it.cells.len() + it.branches.len();
            let before = size(&found);
            for instruction in blocks.iter().flat_map(|block| block.instructions()) {
                self.follow(instruction, &mut found);
            }
            if size(&found) == before {
                return found;
            }
        }
    }

    fn follow(&self, instruction: Instruction<'m>, found: &mut Dependents<'m>) {
        let (block, opcode) = (instruction.block(), instruction.opcode());
        let (loaded, stored) = self.plain_accesses(instruction);
        let is_dependent = self.reads.summary_of(instruction).by_memory
            || (instruction.operands()).any(|operand| found.values.contains(&operand))
            || loaded.iter().any(|cell| found.cells.contains(cell))
            || found.controlled.contains(&block)
            || opcode == Opcode::LLVMPHI && found.joins.contains(&block);
        if self.reads.includes(instruction) {
            found.values.insert(instruction.value());
        }
        // OpenMP's scheduler takes the thread's number from memory, but waits for no user's variable.
        let call = instruction.as_call();
        if !is_dependent || call.is_some_and(|call| call.target_name().starts_with("__kmpc_")) {
            return;
        }
        found.values.insert(instruction.value());
        found.cells.extend(stored);
        let is_new_branch = instruction.condition().is_some()
            && self.flow.forks(block)
            && !found.branches.contains_key(&block);
        if is_new_branch && !retries_update(instruction) {
            let region = self.flow.between(block);
            found.controlled.extend(&region);
            found.joins.extend(self.flow.join(block));
            found.branches.insert(block, region);
        }
    }

    /// The memory that `instruction` may read, and that it may write other than atomically.
    fn plain_accesses(&self, instruction: Instruction<'m>) -> (Vec<Cell<'m>>, Vec<Cell<'m>>) {
        let cell = |address: Value<'m>| self.locals.get(&address).copied();
        match (instruction.opcode(), instruction.as_call()) {
            (Opcode::LLVMLoad, _) => (vec![cell(instruction.operand(0))], vec![]),
            (Opcode::LLVMStore, _) if !instruction.is_atomic() => {
                (vec![], vec![cell(instruction.operand(1))])
            }
            (_, Some(call)) if callee(call).is_some() => (vec![None], vec![None]),
            (_, Some(call)) if call.assembly().is_none() => {
                let mut addresses = call.arguments();
                addresses.retain(|argument| argument.ty().address_space().is_some());
                let cells = Vec::from_iter(addresses.into_iter().map(cell));
                (cells.clone(), cells)
            }
            _ => (vec![], vec![]),
        }
    }
}

/// What `call` runs, unless that is assembly or only declared.
fn callee(call: Call<'_>) -> Option<Node<'_>> {
    match call.callee() {
        Callee::Function(function) => function.is_defined().then_some(Some(function)),
        Callee::Pointer => Some(None),
        Callee::Assembly { .. } => None,
    }
}

/// Whether `branch` repeats a failed `cmpxchg` with the value that it found. That is how an atomic
/// update is written, and it succeeds without the help of another thread.
fn retries_update(branch: Instruction<'_>) -> bool {
    let exchange_of = |part| Value::source(part, Opcode::LLVMExtractValue)?.as_instruction();
    let check = || {
        let exchange = exchange_of(branch.condition()?)?;
        exchange.source(Opcode::LLVMAtomicCmpXchg)?;
        let expected = exchange.operand(1).as_instruction()?;
        expected.source(Opcode::LLVMPHI)?;
        let on_failure = *branch.block().successors().get(1)?;
        let is_found =
            |&(value, from): &_| from == branch.block() && exchange_of(value) == Some(exchange);
        Some(on_failure == expected.block() && expected.incoming().iter().any(is_found))
    };
    check().unwrap_or(false)
}

/// Each address in a local of `function` that is not handed on, with that local.
fn private_locals(function: Function<'_>) -> FxHashMap<Value<'_>, Value<'_>> {
    let derives = |user: &Value| {
        use Opcode::{LLVMAddrSpaceCast, LLVMGetElementPtr};
        matches!(
            user.operation(),
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast)
        )
    };
    let stays = |&address: &Value| {
        let mut users = address.users().into_iter();
        users.all(|user| match (user.operation(), user.as_call()) {
            (Some(Opcode::LLVMLoad), _) => true,
            (Some(Opcode::LLVMStore), _) => user.operand(0) != address,
            (_, Some(call)) => callee(call).is_none(),
            _ => derives(&user),
        })
    };
    let mut owners = FxHashMap::default();
    let code = function.instructions();
    for local in code.filter(|each| each.opcode() == Opcode::LLVMAlloca) {
        let derived = |address| Value::users(address).into_iter().filter(derives).collect();
        let addresses = closure([local.value()], derived);
        if addresses.iter().all(stays) {
            owners.extend(addresses.into_iter().map(|each| (each, local.value())));
        }
    }
    owners
}

/// The blocks of each outermost loop.
fn loop_nests(function: Function<'_>) -> Vec<Vec<Block<'_>>> {
    let blocks = Vec::from_iter(function.blocks());
    let numbers = FxHashMap::from_iter(blocks.iter().copied().zip(0usize..));
    let edges = blocks.iter().flat_map(|block| {
        let successors = block.successors().into_iter();
        successors.map(|next| (numbers[block], numbers[&next]))
    });
    let graph = DiGraphMap::<_, ()>::from_edges(edges);
    let mut nests = petgraph::algo::kosaraju_scc(&graph);
    nests.retain(|nest| nest.len() > 1 || graph.contains_edge(nest[0], nest[0]));
    let in_order = |mut nest: Vec<usize>| {
        nest.sort_unstable();
        nest.into_iter().map(|number| blocks[number]).collect()
    };
    nests.into_iter().map(in_order).collect()
}
