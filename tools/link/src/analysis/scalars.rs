//! The scalars that a target region gets by value, and through which its threads could communicate.
//!
//! clang copies such a scalar for each team and, on a combined construct, for each thread, even where
//! OpenMP says that they share it.

use devicertl_llvm::{Call, Function, Instruction, Module, Opcode, Value};

use super::calls::{is_address_taken, reached_from};
use super::effects::Analysis;
use super::loop_state::is_read_before_set;
use super::points_to::{ELSEWHERE, PointsTo, View};
use crate::ir::callees::Behaviour;
use crate::ir::calls::Fork;
use crate::ir::kernel::{Environment, Field, local_named, parts_from};
use crate::ir::names::clang;

/// The routines between which one thread can leave a value for another, in any team.
const LOCKS: [&str; 7] = [
    "__kmpc_critical",
    "__kmpc_critical_with_hint",
    "__kmpc_flush",
    "omp_set_lock",
    "omp_set_nest_lock",
    "omp_test_lock",
    "omp_test_nest_lock",
];
/// The same within a team.
const BARRIERS: [&str; 5] = [
    clang::BARRIER,
    "__kmpc_cancel_barrier",
    "__kmpc_copyprivate",
    "__kmpc_ordered",
    "__kmpc_doacross_wait",
];

/// The construct that has a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Target,
    Teams,
    /// An outermost parallel region.
    Parallel,
}

/// Where a function keeps its copy of a parameter.
#[derive(Clone, Copy)]
pub struct ScalarCopy<'m> {
    /// An `alloca`, or a call that allocates it on the data-sharing stack.
    pub home: Instruction<'m>,
    /// The store of its first value.
    pub first_store: Instruction<'m>,
}

impl<'m> ScalarCopy<'m> {
    pub fn of(function: Function<'m>, name: &str) -> Option<Self> {
        let parameter = (function.parameters().into_iter()).find(|it| it.name() == name)?;
        let own = Self::stored(parameter)?;
        // If its address is taken, clang goes on to copy it to the data-sharing stack.
        let loads = own.first_store.operand(1).users().into_iter();
        let mut copies =
            loads.filter_map(|load| load.source(Opcode::LLVMLoad).and(Self::stored(load)));
        let is_same_variable = |copy: &Self| {
            let is_allocation = |call: Call| call.target_name() == clang::ALLOCATE_SHARED;
            copy.home.as_call().is_some_and(is_allocation)
                && own.first_store.operand(1).users().len() == 2
        };
        Some(copies.find(is_same_variable).unwrap_or(own))
    }

    /// Where `value` goes, if its only use is a store.
    fn stored(value: Value<'m>) -> Option<Self> {
        let [store] = value.users()[..] else {
            return None;
        };
        store.source(Opcode::LLVMStore).filter(|&it| it == value)?;
        Some(Self {
            home: store.operand(1).without_casts().as_instruction()?,
            first_store: store.as_instruction()?,
        })
    }
}

/// A copy that would behave differently if it were shared.
pub struct Exchange<'m> {
    pub name: String,
    pub level: Level,
    pub copy: ScalarCopy<'m>,
    /// Whether threads of different teams could tell too.
    pub reaches_other_teams: bool,
    /// Whether its address goes to code out of sight.
    pub has_escaped: bool,
}

/// The functions of the outermost parallel regions of `kernel`.
pub fn region_parts(kernel: Function<'_>) -> Vec<Function<'_>> {
    let forks = parts_from(kernel, kernel)
        .into_iter()
        .flat_map(Fork::all_in);
    Vec::from_iter((forks.filter_map(Fork::body)).flat_map(|body| parts_from(body, kernel)))
}

/// Whether `kernel` can have more than one team.
pub fn has_several_teams(module: &Module<'_>, kernel: Function<'_>) -> bool {
    let environment = Environment::of(module, &kernel.name());
    has_teams(kernel) && environment.is_none_or(|it| it.get(Field::MaxTeams) != 1)
}

/// Whether `kernel` has a `teams` construct.
fn has_teams(kernel: Function<'_>) -> bool {
    let mut parts = parts_from(kernel, kernel).into_iter();
    parts.any(|part| local_named(part, ".threadid_temp.").is_some())
}

/// Every such copy in `kernel`.
pub fn exchanges<'m>(module: &'m Module<'_>, kernel: Function<'m>) -> Vec<Exchange<'m>> {
    let names = Vec::from_iter(kernel.parameters().into_iter().map(Value::name));
    let level = |part: Function| match part.parameters().first().map(|first| first.name()) {
        Some(name) if name == ".global_tid." => Level::Teams,
        _ => Level::Target,
    };
    let serial = parts_from(kernel, kernel).into_iter();
    let serial = serial
        .filter(|_| has_teams(kernel))
        .map(|it| (it, level(it)));
    let regions = region_parts(kernel).into_iter();
    let mut exchanges = Vec::new();
    for (part, level) in serial.chain(regions.map(|part| (part, Level::Parallel))) {
        let Some(means) = Means::of(module, part) else {
            continue;
        };
        let points_to = PointsTo::of(module, &means.functions, View::Constructs);
        let analysis = Analysis::of(&means.functions, part, &points_to);
        exchanges.extend(names.iter().filter_map(|name| {
            let copy = ScalarCopy::of(part, name)?;
            let objects = points_to.carried_by(copy.home.value());
            Some(Exchange {
                reaches_other_teams: means.judge(module, &analysis, copy)?,
                has_escaped: !objects.is_disjoint(points_to.escaped()),
                name: name.clone(),
                level,
                copy,
            })
        }));
    }
    exchanges
}

/// How the threads that run a function can order their accesses.
struct Means<'m> {
    /// The function first, and all that it can run.
    functions: Vec<Function<'m>>,
    atomics: Vec<Instruction<'m>>,
    has_locks: bool,
    has_barriers: bool,
    /// Whether they run code out of sight, which may have any of those.
    has_unseen_calls: bool,
}

impl<'m> Means<'m> {
    /// Nothing if they have none.
    fn of(module: &'m Module<'_>, part: Function<'m>) -> Option<Self> {
        let mut functions = reached_from([part]);
        let calls = || functions.iter().flat_map(|function| function.calls());
        if calls().any(|call| call.target().is_none() && call.assembly().is_none()) {
            let pointed_to = module
                .definitions()
                .into_iter()
                .filter(|&it| is_address_taken(it));
            functions = reached_from(pointed_to.chain([part]));
        }
        let code = || functions.iter().flat_map(|it| it.instructions());
        let calls_any = |names: &[&str]| {
            (code().filter_map(|it| it.as_call())).any(|call| names.contains(&&*call.target_name()))
        };
        let means = Self {
            atomics: Vec::from_iter(code().filter(|each| each.is_atomic())),
            has_locks: calls_any(&LOCKS),
            has_barriers: calls_any(&BARRIERS),
            has_unseen_calls: (code().filter_map(|it| it.as_call()))
                .any(|call| Behaviour::of(call) == Behaviour::Unseen),
            functions,
        };
        let has_any = means.has_locks || means.has_barriers || means.has_unseen_calls;
        (has_any || !means.atomics.is_empty()).then_some(means)
    }

    /// Nothing if sharing `copy` would change no valid program, and else whether it matters between teams.
    fn judge(
        &self,
        module: &'m Module<'_>,
        analysis: &Analysis<'_, 'm>,
        copy: ScalarCopy<'m>,
    ) -> Option<bool> {
        let (points_to, part) = (analysis.points_to, copy.home.function());
        let object = *points_to.carried_by(copy.home.value()).first()?;
        let is_on_it = |atomic: &&Instruction<'m>| {
            let mut addresses = atomic
                .operands()
                .filter(|it| it.ty().address_space().is_some());
            let address = match atomic.opcode() {
                Opcode::LLVMStore => addresses.last(),
                _ => addresses.next(),
            };
            address.is_some_and(|address| points_to.carried_by(address).contains(&object))
        };
        let updates = Vec::from_iter(self.atomics.iter().filter(is_on_it));
        if updates.iter().any(|it| it.opcode() != Opcode::LLVMLoad) {
            let code = self.functions.iter().flat_map(|it| it.instructions());
            let mut loads = code.filter(|each| each.opcode() == Opcode::LLVMLoad);
            let is_observed = updates.iter().any(|update| !update.users().is_empty())
                || loads.any(|load| points_to.carried_by(load.operand(0)).contains(&object));
            return is_observed.then_some(true);
        }

        let has_escaped = updates.is_empty() && points_to.escaped().contains(&object);
        let others = part.instructions().filter(|&it| it != copy.first_store);
        // Once its address is in memory that is no local, any store may be to it.
        let may_write = |store: Instruction<'m>| {
            let [value, address] = [0, 1].map(|it| points_to.carried_by(store.operand(it)));
            address.contains(&object) || value.contains(&object) && address.contains(&ELSEWHERE)
        };
        let is_written = match has_escaped {
            true => (self.functions.iter().flat_map(|it| it.instructions()))
                .filter(|&it| it != copy.first_store && it.opcode() == Opcode::LLVMStore)
                .any(may_write),
            false => analysis.of_all(others).access.writes.contains(&object),
        };
        let is_barrier = |call: &Call<'m>| {
            let functions = reached_from(call.target());
            let mut calls = functions.iter().flat_map(|it| it.calls()).chain([*call]);
            calls.any(|call| BARRIERS.contains(&&*call.target_name()))
        };
        // A thread that only reads what it has just written itself needs no other's value.
        let is_read_after = |starts: Vec<Instruction<'m>>| {
            let starts = Vec::from_iter(starts.into_iter().filter_map(Instruction::next));
            is_read_before_set(
                module,
                analysis,
                (object, copy.home.value()),
                &starts,
                |_| true,
            )
        };
        let is_read_first = has_escaped || is_written && is_read_after(vec![copy.first_store]);
        let is_ordered = self.has_locks || self.atomics.iter().any(|it| !it.is_relaxed());
        if is_written && is_read_first && is_ordered {
            return Some(true);
        }
        if has_escaped || !is_written {
            return has_escaped.then_some(false);
        }
        let barriers = || Vec::from_iter(part.calls().filter(is_barrier).map(|call| *call));
        (self.has_barriers && (is_read_first || is_read_after(barriers()))).then_some(false)
    }
}
