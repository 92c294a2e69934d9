//! Statements that every thread of a team runs. Their results do not depend on its size.

use crate::features::Feature;
use crate::loops::{SharedLoop, schedule};
use crate::pointers::Disguised;
use crate::scope::{Scope, directive};
use crate::{serial, variables};

/// Code in a region, with what must stand around the region for its variables to be shared.
#[derive(Default)]
pub struct TeamCode {
    pub before: String,
    pub inside: String,
    pub after: String,
    /// The variables that `after` reads, each after a comma.
    pub results: String,
    /// For the region's directive.
    pub clauses: String,
}

impl From<String> for TeamCode {
    fn from(inside: String) -> Self {
        Self {
            inside,
            ..Self::default()
        }
    }
}

type Write = fn(&Scope<'_>, bool) -> TeamCode;

/// One to three statements. Only with `can_share` do they have code before and after the region.
pub fn statements(scope: &Scope<'_>, can_share: bool) -> TeamCode {
    let mut all = TeamCode::default();
    for (index, percent) in [100, 45, 20].into_iter().enumerate() {
        let scope = scope.part("statement", index);
        if scope.dice.is_present(percent) {
            let code = statement(&scope, can_share);
            all.before += &code.before;
            all.inside += &format!("{{\n{}}}\n", code.inside);
            all.after += &code.after;
            all.results += &code.results;
            all.clauses += &code.clauses;
        }
    }
    all
}

fn statement(scope: &Scope<'_>, can_share: bool) -> TeamCode {
    let mut kinds: Vec<(usize, Write)> = vec![
        (3, one_thread),
        (8, work_sharing),
        (1, sections),
        (1, broadcast),
    ];
    if scope.depth > 0 {
        kinds.extend([(3, call as Write), (1, repeat), (2, with_private)]);
    }
    if can_share {
        kinds.extend([
            (2, exchange as Write),
            (1, tally),
            (1, census),
            (2, publish),
            (1, write_shared_scalar),
            (1, write_own_copy),
        ]);
    }
    kinds.extend(scope.unit.is_cxx.then_some((2, lambda_loop as Write)));
    scope.dice.kind(&kinds)(scope, can_share)
}

fn one_thread(scope: &Scope<'_>, _: bool) -> TeamCode {
    let construct = scope
        .dice
        .pick(&["single", "single nowait", "masked", "master"]);
    let body = serial::statements(&scope.inner());
    let barrier = scope.dice.maybe(25, "#pragma omp barrier\n");
    format!("{}{{\n{body}}}\n{barrier}", directive(&[construct])).into()
}

fn work_sharing(scope: &Scope<'_>, can_share: bool) -> TeamCode {
    let kinds = [(8, "for"), (1, "for simd"), (1, "loop")];
    let construct = scope.dice.kind(&kinds);
    let more = match construct {
        "loop" => "bind(parallel)".to_owned(),
        _ => scope.dice.maybe(35, "nowait"),
    };
    let SharedLoop {
        variables,
        clauses,
        code,
    } = SharedLoop::new(scope, construct, 200, can_share);
    TeamCode {
        inside: directive(&[construct, &clauses, &variables.reductions, &more]) + &code,
        before: variables.declarations,
        after: variables.observations,
        results: variables.results,
        clauses: String::new(),
    }
}

fn sections(scope: &Scope<'_>, _: bool) -> TeamCode {
    let mut code = directive(&["sections", &scope.dice.maybe(35, "nowait")]) + "{\n";
    for index in 0..=scope.dice.below(3) {
        let mut body = scope.part("section", index).inner();
        body.depth = body.depth.min(1);
        code += &format!("#pragma omp section\n{{\n{}}}\n", serial::statements(&body));
    }
    (code + "}\n").into()
}

fn broadcast(scope: &Scope<'_>, _: bool) -> TeamCode {
    let (name, key) = (scope.unit.name("v"), &scope.key);
    let check = scope.expect(&format!("{name}.bits == {key}"));
    format!("Tally {name} = tally(0);\n#pragma omp single copyprivate({name})\n{name} = tally({key});\n{check}").into()
}

fn call(scope: &Scope<'_>, _: bool) -> TeamCode {
    scope.unit.call(scope, true).into()
}

fn repeat(scope: &Scope<'_>, _: bool) -> TeamCode {
    let (index, trips) = (scope.unit.name("i"), 1 + scope.dice.below(3));
    let body = scope.iterations(trips, &index, |body, _| statements(&body, false).inside);
    let trips = scope.number(trips as i64);
    format!("for (int {index} = 0; {index} < {trips}; {index}++) {body}").into()
}

/// Each thread has the variable, with the same value.
fn with_private(scope: &Scope<'_>, can_share: bool) -> TeamCode {
    let mut owner = scope.clone();
    let declaration = variables::local(&mut owner);
    let code = statements(&owner.inner(), can_share);
    TeamCode {
        inside: declaration + &code.inside,
        ..code
    }
}

fn lambda_loop(scope: &Scope<'_>, _: bool) -> TeamCode {
    serial::call_with_lambda(scope, "shared_out", "&", 200, |body| body).into()
}

/// Threads read what others wrote to a shared array, which only a barrier orders.
fn exchange(scope: &Scope<'_>, _: bool) -> TeamCode {
    let (name, length) = (
        scope.unit.name("v"),
        1 + scope.dice.below(scope.room.min(70)),
    );
    let each = |clauses: &str, phase| {
        let directive = directive(&["for", &schedule(&scope.part("phase", phase)).0, clauses]);
        format!("{directive}for (int e = 0; e < {length}; e++) ")
    };
    let write = format!("{name}[e] = mix({}, e);\n", scope.key);
    let mut inside = match scope.dice.chance(40) {
        true => format!("{}{write}#pragma omp barrier\n", each("nowait", 0)),
        false => each("", 0) + &write,
    };
    let chain = format!("{{\n#pragma omp ordered\nif (e) {name}[e] += 3 * {name}[e - 1];\n}}\n");
    inside += &scope.dice.maybe(25, each("ordered", 1) + &chain);
    let cells = scope.take_cells(length);
    inside += &format!("{}({cells})[e] += {name}[{length} - 1 - e];\n", each("", 2));
    TeamCode {
        before: format!("u32 {name}[{length}] = {{0}};\n"),
        ..inside.into()
    }
}

/// The threads add to a shared variable, which is read before the region ends and so needs no `map`.
fn tally(scope: &Scope<'_>, _: bool) -> TeamCode {
    let name = scope.unit.name("v");
    let mut counting = scope.clone();
    counting.counters.push(name.clone());
    let SharedLoop { clauses, code, .. } = SharedLoop::new(&counting, "for", 100, false);
    let (directive, observation) = (directive(&["for", &clauses]), scope.observe(&name));
    TeamCode {
        before: format!("u32 {name} = 1;\n"),
        ..format!("{directive}{code}#pragma omp single\n{observation}").into()
    }
}

/// Every thread is there once, with a number of its own.
fn census(scope: &Scope<'_>, _: bool) -> TeamCode {
    let name = scope.unit.name("v");
    let check = scope.expect(&format!(
        "2 * {name}[0] == omp_get_num_threads() * (omp_get_num_threads() + 1)"
    ));
    let add = format!("#pragma omp atomic\n{name}[0] += thread + 1;\n");
    let inside = format!(
        "#ifdef _OPENMP\nint thread = omp_get_thread_num();\n{add}#endif\n#pragma omp barrier\n{check}"
    );
    TeamCode {
        before: format!("int {name}[1] = {{0}};\n"),
        ..inside.into()
    }
}

/// All threads read one thread's local through a shared pointer.
fn publish(scope: &Scope<'_>, _: bool) -> TeamCode {
    let ([pointer, own], key) = (scope.unit.names("v"), &scope.key);
    let address = match scope.uses(Feature::Disguises, 70) && scope.declares_on_device {
        true => Disguised::declared_ahead(scope, &format!("(&{own})")),
        false => Disguised {
            declarations: format!("u32 *{pointer}[1] = {{0}};\n"),
            store: format!("{pointer}[0] = &{own};\n"),
            pointer: format!("{pointer}[0]"),
            release: String::new(),
        },
    };
    let check = scope.expect(&format!("*{} == {key}", address.pointer));
    let inside = format!(
        "u32 {own} = ~{key};\n#pragma omp single\n{{\n{own} = {key};\n{}}}\n\
         {check}#pragma omp barrier\n",
        address.store
    );
    TeamCode {
        before: address.declarations,
        ..inside.into()
    }
}

/// A scalar that starts as 10 before the region, gets `update` in it, and must then be 13 in each thread.
fn written_scalar(scope: &Scope<'_>, name: &str, update: &str) -> TeamCode {
    if !scope.has(Feature::WrittenScalars) {
        return TeamCode::default();
    }
    let kind = scope
        .dice
        .pick(&["u32", "u64", "double", "short", "unsigned char"]);
    let check = scope.expect(&format!("{name} == 13"));
    TeamCode {
        before: format!("{kind} {name} = 10;\n"),
        ..format!("{update}{name} += 3;\n#pragma omp barrier\n{check}").into()
    }
}

/// One thread writes a scalar, which the region shares even if no clause maps it.
fn write_shared_scalar(scope: &Scope<'_>, _: bool) -> TeamCode {
    let construct = scope.dice.pick(&["single", "masked"]);
    written_scalar(scope, &scope.unit.name("v"), &directive(&[construct]))
}

/// Every thread writes its own copy of a scalar.
fn write_own_copy(scope: &Scope<'_>, _: bool) -> TeamCode {
    let name = scope.unit.name("v");
    let atomic = scope.dice.maybe(50, "#pragma omp atomic\n");
    let mut code = written_scalar(scope, &name, &atomic);
    if !code.before.is_empty() {
        code.clauses = format!(" firstprivate({name})");
    }
    code
}
