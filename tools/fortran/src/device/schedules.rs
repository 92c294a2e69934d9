//! Writes out `schedule`, `dist_schedule` and `ordered`, which flang leaves out of device code.
//!
//! ```text
//! omp.wsloop schedule(static, 8) { omp.loop_nest (%i) = 1 to %n { body } }
//!   =>   omp.wsloop { omp.loop_nest (%t) = 1 to threads { for each of this thread's chunks: for %i in it: body } }
//! ```
//!
//! The construct keeps its other clauses, and has one iteration for each thread. That relies on the link
//! step, which deals iterations to the threads of all teams in turn. Loops whose clauses allow that stay.

use anyhow::{Result, ensure};

use crate::mlir::{Builder, Flow, Module, Op, Type, Value};
use crate::omp::{Clause, Iterations};
use crate::scope::{Scope, rewrite_loops};

/// The kinds of schedule, as libomp numbers them. Those of `ordered` loops follow after 32 more.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    StaticChunks = 33,
    Static = 34,
    Dynamic = 35,
    Guided = 36,
    Runtime = 37,
}

struct Schedule {
    /// Nothing if the loop is not divided among teams, and no chunk for `dist_schedule(static)`.
    teams: Option<TeamChunk>,
    /// Nothing if it is not divided among a team's threads.
    threads: Option<Kind>,
    chunk: Option<Value>,
    is_ordered: bool,
}

#[derive(PartialEq)]
enum TeamChunk {
    Any,
    EvenShare,
    Size(Value),
}

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_loops(module, |construct, builder, scope| {
        let schedule = Schedule::of(construct);
        if schedule.allows_turns(scope) {
            return Ok(());
        }
        ensure!(
            !construct.nest().has("tile_sizes"),
            "{}: in device code, a loop with `tile` cannot have a schedule",
            scope.module.position(construct)
        );
        schedule.write_out(construct.nest_mut(), builder);
        construct.for_all_wrappers(|op| {
            let clauses = [
                "dist_schedule_static",
                "schedule_kind",
                "schedule_mod",
                "schedule_simd",
            ];
            clauses.iter().for_each(|it| op.properties.remove(it));
            if !op.clause(Clause::Chunk).is_empty() {
                op.set_clause(Clause::Chunk, &[]);
            }
        });
        Ok(())
    })
}

fn ask(builder: &mut Builder, routine: &str) -> Value {
    let answer = builder.call_routine(routine, &[], "i32");
    builder.convert(&answer, "index")
}

/// How many of `count` iterations each of the `workers` takes, if the last may take fewer.
fn even_share(builder: &mut Builder, count: &Value, workers: &Value) -> Value {
    let sum = builder.add(count, workers);
    let sum = builder.plus(&sum, -1);
    builder.binary("divui", &sum, workers)
}

impl Schedule {
    fn of(construct: &Op) -> Self {
        let chunk = |op: &Op| op.clause(Clause::Chunk).first().cloned();
        let teams = construct
            .wrapper("omp.distribute")
            .map(|op| match chunk(op) {
                Some(size) => TeamChunk::Size(size),
                None if op.has("dist_schedule_static") => TeamChunk::EvenShare,
                None => TeamChunk::Any,
            });
        let workshare = construct.wrapper("omp.wsloop");
        let threads = workshare.map(|op| match op.get("schedule_kind").unwrap_or_default() {
            kind if kind.contains("static") && chunk(op).is_none() => Kind::Static,
            kind if kind.contains("dynamic") => Kind::Dynamic,
            kind if kind.contains("guided") => Kind::Guided,
            kind if kind.contains("runtime") => Kind::Runtime,
            _ => Kind::StaticChunks,
        });
        let mut schedule = Self {
            teams,
            threads,
            chunk: workshare.and_then(chunk),
            is_ordered: workshare.is_some_and(|op| op.has("ordered")),
        };
        // If a team may take one chunk for each thread at a time, there is nothing to balance.
        if schedule.teams == Some(TeamChunk::Any) && threads != Some(Kind::Runtime) {
            schedule.threads = threads.map(|_| Kind::StaticChunks);
        }
        schedule
    }

    /// Whether each thread of each team may take one iteration in turn.
    fn allows_turns(&self, scope: &Scope<'_>) -> bool {
        let is_one = |size: &Value| scope.integer(size) == Some(1);
        let teams_may = match &self.teams {
            None | Some(TeamChunk::Any) => true,
            Some(TeamChunk::EvenShare) => false,
            Some(TeamChunk::Size(size)) => is_one(size) && self.threads.is_none(),
        };
        let threads_may =
            self.threads.is_none_or(|it| it == Kind::StaticChunks) && self.chunk.iter().all(is_one);
        teams_may && threads_may && !self.is_ordered
    }

    fn write_out(&self, nest: &mut Op, before: &mut Builder) {
        let one = before.index(1);
        let teams = self
            .teams
            .as_ref()
            .map_or(one.clone(), |_| ask(before, "omp_get_num_teams"));
        let threads = self
            .threads
            .map_or(one.clone(), |_| ask(before, "omp_get_num_threads"));
        let mut flow = Flow::new(Builder::at(nest), vec![Value::new("index")]);
        let builder = &mut flow.builder;
        let iterations = Iterations::of(builder, nest);
        let chunk = self
            .chunk
            .as_ref()
            .map_or(one.clone(), |it| builder.convert(it, "index"));
        let team_chunk = match &self.teams {
            None | Some(TeamChunk::EvenShare) => even_share(builder, &iterations.count, &teams),
            Some(TeamChunk::Size(size)) => builder.convert(size, "index"),
            Some(TeamChunk::Any) if self.threads == Some(Kind::Runtime) => {
                even_share(builder, &iterations.count, &teams)
            }
            Some(TeamChunk::Any) => builder.multiply(&chunk, &threads),
        };
        let team = match self.teams {
            Some(_) => ask(builder, "omp_get_team_num"),
            None => builder.index(0),
        };
        let (zero, mut body) = (builder.index(0), std::mem::take(&mut nest.regions[0]));
        flow.chunks(
            [&zero, &iterations.count],
            &team_chunk,
            [&team, &teams],
            &mut |flow, range| {
                self.divide_among_threads(
                    flow,
                    range,
                    (&chunk, &threads),
                    &mut |flow, [start, end]| {
                        flow.count([start, end], &one, &mut |flow, number| {
                            let values =
                                iterations.values(&mut flow.builder, number, &body[0].arguments);
                            flow.run(std::mem::take(&mut body), &values);
                            if self.is_ordered {
                                dispatch(&mut flow.builder, "fini", &[], &[]);
                            }
                        });
                    },
                );
            },
        );
        nest.regions[0] = flow.finish();
        nest.set_loop_bounds(&[[one.clone(), before.multiply(&teams, &threads), one]]);
    }

    fn divide_among_threads(
        &self,
        flow: &mut Flow,
        range: [&Value; 2],
        (chunk, threads): (&Value, &Value),
        run: &mut dyn FnMut(&mut Flow, [&Value; 2]),
    ) {
        let builder = &mut flow.builder;
        match self.threads {
            None => run(flow, range),
            Some(kind @ (Kind::Static | Kind::StaticChunks)) if !self.is_ordered => {
                let count = builder.subtract(range[1], range[0]);
                let size = match kind {
                    Kind::Static => even_share(builder, &count, threads),
                    _ => chunk.clone(),
                };
                let thread = ask(builder, "omp_get_thread_num");
                flow.chunks(range, &size, [&thread, threads], run);
            }
            Some(kind) => {
                let kind =
                    builder.constant(kind as i64 + if self.is_ordered { 32 } else { 0 }, "i32");
                let numbers = [
                    range[0].clone(),
                    builder.plus(range[1], -1),
                    builder.index(1),
                    chunk.clone(),
                ];
                let [first, last, step, chunk] = numbers.map(|it| builder.convert(&it, "i64"));
                dispatch(builder, "init", &[&kind, &first, &last, &step, &chunk], &[]);
                let slots = ["i32", "i64", "i64", "i64"].map(|ty| builder.local(&ty.into()));
                let next = |builder: &mut Builder, _: &[Value]| {
                    let more = dispatch(builder, "next", &slots.each_ref(), &["i32".into()]);
                    builder.is_set(&more[0])
                };
                flow.repeat_while(&[], next, &mut |flow, _| {
                    let [first, last] = [&slots[1], &slots[2]].map(|it| flow.builder.load(it));
                    let [start, last] = [first, last].map(|it| flow.builder.convert(&it, "index"));
                    let end = flow.builder.plus(&last, 1);
                    run(flow, [&start, &end]);
                    Vec::new()
                });
            }
        }
    }
}

/// Calls one of the entry points that clang calls for such a loop. They ignore the first two arguments.
fn dispatch(
    builder: &mut Builder,
    step: &str,
    arguments: &[&Value],
    results: &[Type],
) -> Vec<Value> {
    let source = builder.zero(&"!fir.ref<i8>".into());
    // The runtime keeps a thread's state in this number.
    let thread = builder
        .call("__kmpc_global_thread_num", &[&source], &["i32".into()])
        .remove(0);
    let arguments = [&[&source, &thread], arguments].concat();
    builder.call(&format!("__kmpc_dispatch_{step}_8u"), &arguments, results)
}
