//! Tells each call of the runtime where its thread stands, and calls regions directly.
//!
//! ```text
//! call @__kmpc_target_init(…)              =>   call @__devicertl_begin_kernel(level 0)
//! call @__kmpc_parallel_60(…, @region, …)  =>   call @region(…)         ; which enters and leaves level 1
//! call @__devicertl_fact_position()        =>   the constant for the caller's level and team
//! ```
//!
//! A function that asks the runtime for its position gets a version for each position that it is called
//! at. Where the position is not known, the function stays as it is, and asks at run time. Legal since all
//! threads will follow the serial code, so each can call a region itself. The way to each region is then
//! inlined. If LLVM cannot do that, as for a variadic function, the kernel keeps its main thread.

use anyhow::Result;
use devicertl::protocol::{Extent, mode};
use devicertl_llvm::{AddressSpace, Builder, Call, Function, Linkage, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::calls::{self, Functions};
use crate::analysis::serial;
use crate::ir::calls::{Fork, RegionCall, load_captures};
use crate::ir::code::Code;
use crate::ir::kernel::Field;
use crate::ir::marks::{CombinedLoop, Mark, Role};
use crate::ir::names::{clang, entry, fact};
use crate::ir::naming::describe;
use crate::ir::workspace::{Kind, NotSpmd, Plan, Workspace};

/// Recursion through regions would ask for versions without end.
const DEEPEST_LEVEL: u32 = 4;

pub fn run(workspace: &mut Workspace<'_, '_>, plan: Plan) -> Result<()> {
    bind_kernel(workspace, plan);
    workspace.link(&[clang::PARALLEL])?;
    for function in workspace.definitions() {
        // These stay calls, with their arguments, until the serial code has been guarded. LLVM changes
        // neither the parameters nor the result of a function that others may call.
        if Role::is_reduction(function) && !function.call_sites().is_empty()
            || [entry::BEGIN_KERNEL, entry::LAUNCH].contains(&function.name().as_str())
        {
            function.set_linkage(Linkage::External);
            function.forbid_inlining();
        }
    }
    workspace.simplify()?;
    match plan.kind.has_serial_code() {
        true => check_inlining(workspace),
        false => Ok(()),
    }
}

fn bind_kernel(workspace: &Workspace<'_, '_>, plan: Plan) {
    let (kernel, environment) = (workspace.planned_kernel(), workspace.environment());
    let on_the_way = serial::on_the_way(workspace, kernel);
    let binder = Binder {
        code: workspace,
        max_threads: environment.map_or(0, |each| each.get(Field::MaxThreads)),
        is_numbered: plan.league.shared_records.is_some(),
    };
    let start = match plan.kind.has_serial_code() {
        true => Position::SERIAL,
        false => Position::BLOCK,
    };
    for [version, original] in binder.bind(kernel, start) {
        if version != kernel && on_the_way.contains(&original) {
            version.force_inlining();
        }
    }

    let begin = |builder| {
        let position = binder.encode(&builder, start);
        workspace
            .call(&builder, entry::BEGIN_KERNEL, &[position])
            .value()
    };
    if plan.kind == Kind::Bare {
        begin(Builder::at_start(kernel));
    }
    for call in workspace.calls_of(clang::KERNEL_START) {
        call.replace_with(begin(Builder::before(*call)));
    }
    for call in workspace.calls_of(clang::KERNEL_END) {
        workspace.call(&Builder::before(*call), entry::END_KERNEL, &[]);
        call.erase();
    }
    let has_team_per_iteration = plan.kind == Kind::Generic || workspace.wants_team_per_iteration;
    if let Some(environment) = environment.filter(|_| has_team_per_iteration) {
        environment.set_mode(mode::GENERIC_SPMD);
    }
}

/// Fails unless the kernel itself makes every call that all threads of the team must make.
fn check_inlining(workspace: &Workspace<'_, '_>) -> Result<()> {
    let kernel = workspace.planned_kernel();
    let is_serial = |function: &Function| !Role::is_region(*function);
    let serial = devicertl_llvm::closure([kernel], |function| {
        Vec::from_iter(function.calls().filter_map(Call::target).filter(is_serial))
    });
    let is_collective = |call: Call| {
        let role = call.target().and_then(Role::of);
        RegionCall::of(call).is_some() || role == Some(Role::LeagueReduction)
    };
    let mut others = workspace.definitions().into_iter();
    match others.find(|&it| it != kernel && serial.contains(&it) && it.calls().any(is_collective)) {
        Some(function) => {
            let name = describe(&function.name());
            Err(NotSpmd(format!("{name} opens a region and cannot be inlined")).into())
        }
        None => Ok(()),
    }
}

/// Where a thread stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    level: u32,
    team: Extent,
    /// In the region of a `distribute parallel for` that hands out chunks.
    is_dispatched: bool,
}

impl Position {
    const SERIAL: Self = Self {
        level: 0,
        team: Extent::Alone,
        is_dispatched: false,
    };
    /// Where a kernel that has no serial code starts.
    const BLOCK: Self = Self {
        level: 1,
        team: Extent::Block,
        is_dispatched: false,
    };
}

/// A function as it is called at a position, if that is known.
type Version<'m> = (Function<'m>, Option<Position>);

struct Binder<'m, 'a, 'c> {
    code: &'m Code<'a, 'c>,
    /// The most threads that a block of the kernel has, or zero.
    max_threads: u64,
    /// Whether teams take their numbers as they start.
    is_numbered: bool,
}

impl<'m> Binder<'m, '_, '_> {
    /// Binds all that `kernel` reaches. Gives the versions of functions for `start`, each with
    /// its original.
    fn bind(&self, kernel: Function<'m>, start: Position) -> Vec<[Function<'m>; 2]> {
        let askers = [fact::POSITION, clang::PARALLEL].map(|name| self.code.function(name));
        let mut sensitive = calls::with_callers(askers.into_iter().flatten());
        sensitive.retain(|function| function.is_defined() && function.name() != fact::POSITION);
        let wanted = self.discover(kernel, start, &sensitive);

        // The original serves where no position is known, or else the first that is.
        let mut versions = FxHashMap::default();
        let mut taken = Functions::default();
        let (unknown, known): (Vec<_>, Vec<_>) = wanted.iter().partition(|(_, at)| at.is_none());
        for &&(function, position) in unknown.iter().chain(&known) {
            let version = match taken.insert(function) {
                true => function,
                false => self.code.copy_function(function, &function.name()),
            };
            versions.insert((function, position), version);
        }
        let mut serial = Vec::new();
        for &(original, position) in known {
            let (version, position) = (versions[&(original, position)], position.expect("known"));
            self.rewrite(version, position, &versions);
            serial.extend((position == start).then_some([version, original]));
        }
        serial
    }

    /// Every version that is needed, in an order that depends on the code alone.
    fn discover(
        &self,
        kernel: Function<'m>,
        start: Position,
        sensitive: &Functions<'m>,
    ) -> Vec<Version<'m>> {
        let is_fork = |user: &Value| Fork::of(*user).is_some();
        let is_handed_on = |function: &Function| {
            let others = function
                .users()
                .into_iter()
                .filter(|user| !is_fork(user))
                .count();
            sensitive.contains(function) && others > function.call_sites().len()
        };
        let handed_on = self.code.definitions().into_iter().filter(is_handed_on);
        let mut pending: Vec<Version> = handed_on.map(|function| (function, None)).collect();
        pending.push((kernel, Some(start)));
        let (mut wanted, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((function, position)) = pending.pop() {
            if !seen.insert((function, position)) {
                continue;
            }
            wanted.push((function, position));
            for call in function.calls() {
                if let Some((region, inner)) = position.and_then(|at| self.region(call, at)) {
                    pending.push((region, Some(inner)));
                } else if is_fork(&call.value()) {
                    let bodies = call.arguments().into_iter().filter_map(Value::as_function);
                    pending.extend(
                        bodies
                            .filter(|body| body.is_defined())
                            .map(|body| (body, None)),
                    );
                } else if let Some(callee) = call.target().filter(|each| sensitive.contains(each)) {
                    pending.push((callee, position));
                }
            }
        }
        wanted
    }

    /// The region that `call` opens at `outer`, and the position inside it, if both are known.
    fn region(&self, call: Call<'m>, outer: Position) -> Option<(Function<'m>, Position)> {
        let fork = Fork::of(call.value()).filter(|_| outer.level < DEEPEST_LEVEL)?;
        let (region, [condition, threads]) = (fork.body()?, fork.clauses());
        let wants_all =
            |threads: i64| threads <= 0 || (1..=threads as u64).contains(&self.max_threads);
        let is_whole = condition.as_integer().is_some_and(|is_on| is_on != 0)
            && threads.as_integer().is_some_and(wants_all);
        let inner = Position {
            level: outer.level + 1,
            team: match outer.team {
                Extent::Alone if is_whole => Extent::Block,
                Extent::Alone => Extent::Partial,
                team => team,
            },
            is_dispatched: outer.level == 0
                && matches!(
                    CombinedLoop::of(region),
                    Some(CombinedLoop::Dynamic | CombinedLoop::DynamicOnce)
                ),
        };
        Some((region, inner))
    }

    /// The runtime's word for `position`.
    fn encode(&self, builder: &Builder<'m>, position: Position) -> Value<'m> {
        let facts = [
            self.code.number(position.level),
            self.code.number(position.team as u32),
            self.code.number(position.is_dispatched),
            self.code.number(self.is_numbered),
        ];
        self.code.call(builder, entry::POSITION, &facts).value()
    }

    fn rewrite(
        &self,
        function: Function<'m>,
        position: Position,
        versions: &FxHashMap<Version<'m>, Function<'m>>,
    ) {
        if position.level == 1 && Role::of(function) == Some(Role::TeamReduction) {
            Role::OutermostReduction.put_on(function);
        }
        for call in function.calls().collect::<Vec<_>>() {
            let Some(callee) = call.target() else {
                continue;
            };
            if callee.name() == fact::POSITION {
                call.replace_with(self.encode(&Builder::before(*call), position));
            } else if let Some((region, inner)) = self.region(call, position) {
                self.call_directly(Fork(call), versions[&(region, Some(inner))], inner);
            } else if let Some(fork) = Fork::of(call.value()) {
                // The general entry point takes the caller's position from this number.
                let (builder, source) = (Builder::before(*call), [fork.source()]);
                let number = self.code.call(&builder, clang::THREAD_NUMBER, &source);
                fork.set_thread_number(number.value());
            } else if let Some(version) = versions.get(&(callee, Some(position))) {
                call.set_callee(version.value());
            }
        }
    }

    fn call_directly(&self, fork: Fork<'m>, region: Function<'m>, inner: Position) {
        let builder = Builder::before(*fork.0);
        let mut size = self.zero();
        if inner.level == 1 && inner.team == Extent::Partial {
            let threads = self.code.call(&builder, entry::TEAM_SIZE, &fork.clauses());
            size = builder.generic(fork.0.function().add_local(threads.ty()).value());
            builder.store(threads.value(), size);
        }
        let captures = load_captures(&builder, fork.captures(), region, 0);
        let is_first_call = !region
            .calls()
            .any(|it| it.target_name() == entry::ENTER_REGION);
        // Bound calls make no use of the "global thread number", but a region loads one.
        builder.call(region, &[&[self.zero(), size], &captures[..]].concat());
        fork.0.erase();
        if is_first_call {
            self.enclose(region, inner);
        }
    }

    /// The address of a constant zero.
    fn zero(&self) -> Value<'m> {
        const NAME: &str = "devicertl.zero";
        let define =
            || (self.code).define_constant(NAME, self.code.number(0u32), AddressSpace::Global);
        let variable = self.code.variable(NAME).unwrap_or_else(define);
        variable.cast_to(self.code.context().pointer())
    }

    /// Has `region` enter and leave its position, and turn away the threads that are not members.
    fn enclose(&self, region: Function<'m>, inner: Position) {
        let is_partial = inner.level == 1 && inner.team == Extent::Partial;
        let returns = region
            .instructions()
            .filter(|each| each.opcode() == Opcode::LLVMRet);
        let returns: Vec<_> = returns.collect();
        let builder = Builder::at_start(region);
        let team = if inner.level == 1 {
            inner.team
        } else {
            Extent::Alone
        };
        let facts = [
            self.code.number(team as u32),
            self.code.number(inner.is_dispatched),
        ];
        let saved = self.code.call(&builder, entry::ENTER_REGION, &facts);
        for end in returns {
            let builder = Builder::before(end);
            self.code
                .call(&builder, entry::LEAVE_REGION, &[saved.value()]);
        }
        if inner.level == 1 {
            let role = if is_partial {
                Role::PartialRegion
            } else {
                Role::BlockRegion
            };
            role.put_on(region);
            // It stays a call until the serial code around it has been given to the right threads.
            region.forbid_inlining();
        }
        if is_partial {
            let (head, outside) = (saved.split_off_head(), region.add_block());
            let jump = head.terminator();
            let builder = Builder::before(jump);
            let size = RegionCall::size_within(self.code, &builder, region);
            let is_member = self.code.call(&builder, entry::IS_AMONG_FIRST, &[size]);
            builder.branch(is_member.value(), saved.block(), outside);
            jump.erase();
            Builder::at_end(outside).finish();
        }
    }
}
