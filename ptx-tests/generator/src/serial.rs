//! Statements that one thread runs.

use crate::loops::{Nest, SIZES, SharedLoop, parallel_clauses};
use crate::pointers::Disguised;
use crate::scope::{Allows, Scope, directive};
use crate::{arithmetic, flow, helpers, identity, team, variables};

/// Writes one kind of statement.
pub type Write = fn(&Scope<'_>) -> String;

/// One to three statements, of which the first is a leaf.
pub fn statements(scope: &Scope<'_>) -> String {
    let scope = &Scope {
        declares_on_device: true,
        ..scope.clone()
    };
    let mut code = leaf(&scope.part("leaf", 0));
    for (index, percent) in [75, 25].into_iter().enumerate() {
        let scope = scope.part("statement", index);
        if scope.depth > 0 && scope.dice.is_present(percent) {
            code += &compound(&scope);
        }
    }
    code
}

fn leaf(scope: &Scope<'_>) -> String {
    let dice = &scope.dice;
    let (kind, value) = (dice.below(10), scope.value());
    if scope.allows < Allows::Everything {
        return scope.observe(&value);
    }
    let mut code = match kind {
        7 => format!("#pragma omp atomic\n{}", scope.observe(&value)),
        8 if scope.room > 8 => {
            directive(&["critical", dice.pick(&["", "(named)"])]) + &scope.observe(&value)
        }
        9 => scope.expect(&format!("omp_get_level() == {}", scope.level)),
        _ => scope.observe(&value),
    };
    for counter in scope.newest_counters() {
        if dice.chance(80) {
            let order = dice.pick(&["", "", "", "update seq_cst", "update release"]);
            code += &format!(
                "{}{counter} += {};\n",
                directive(&["atomic", order]),
                scope.key
            );
        }
    }
    for update in scope.atomic_updates.iter().rev().take(2) {
        code += &format!("#pragma omp atomic\n{};\n", scope.expand(update));
    }
    code
}

fn compound(scope: &Scope<'_>) -> String {
    let mut kinds: Vec<(usize, Write)> = vec![
        (0, block),
        (5, with_local),
        (2, repeat),
        (2, branch),
        (3, arithmetic::compute),
        (2, identity::compare_addresses),
    ];
    if scope.unit.is_cxx {
        kinds.extend([
            (2, lambda as Write),
            (1, with_destructor),
            (1, identity::cast_dynamically),
        ]);
    }
    if scope.allows >= Allows::Regions {
        // Regions are where the first level of parallelism begins.
        let weight = if scope.level == "0" { 10 } else { 2 };
        kinds.extend([
            (weight, parallel_loop as Write),
            (weight, region),
            (6, with_counter),
            (3, with_other_counter),
            (usize::from(!scope.is_in_task && !scope.is_in_lambda), scan),
        ]);
    }
    if scope.allows == Allows::Everything {
        kinds.extend([
            (5, call as Write),
            (3, simd),
            (1, tasks),
            (usize::from(!scope.is_in_lambda), taskloop),
            (1, with_settings),
        ]);
        kinds.extend(scope.unit.is_cxx.then_some((3, lambda_loop as Write)));
    }
    kinds.extend(flow::kinds(scope));
    kinds.extend(helpers::kinds(scope));
    format!("{{\n{}}}\n", scope.dice.kind(&kinds)(scope))
}

fn block(scope: &Scope<'_>) -> String {
    statements(&scope.inner())
}

/// A body at the same depth, since a declaration alone adds little.
fn after_declaration<'a>(scope: &Scope<'a>) -> Scope<'a> {
    let mut body = scope.inner();
    body.depth += u32::from(scope.dice.chance(60));
    body
}

fn with_local(scope: &Scope<'_>) -> String {
    let mut owner = scope.clone();
    let declaration = variables::local(&mut owner);
    declaration + &statements(&after_declaration(&owner))
}

/// Statements that are likely to start with a region, so that other threads reach the newest variable.
fn with_region_first(scope: &Scope<'_>) -> String {
    let first = scope.part("first", 0);
    let region = match first
        .dice
        .is_present(if scope.level == "0" { 60 } else { 15 })
    {
        true => format!(
            "{{\n{}}}\n",
            shared_loop(&Scope { depth: 1, ..first }, "parallel for", 40, "")
        ),
        false => String::new(),
    };
    region + &statements(scope)
}

fn with_counter(scope: &Scope<'_>) -> String {
    let (declaration, counter, _) = variables::counter(scope, true);
    let address = Disguised::in_serial_code(scope, &format!("&{counter}"));
    let mut body = after_declaration(scope);
    body.counters.push(format!("(*{})", address.pointer));
    let code = declaration + &address.setup() + &with_region_first(&body);
    code + &address.release + &scope.observe(&counter)
}

fn with_other_counter(scope: &Scope<'_>) -> String {
    let mut owner = scope.clone();
    let (declaration, read, _) = variables::other_counter(&mut owner);
    declaration + &with_region_first(&after_declaration(&owner)) + &scope.observe(&read)
}

fn repeat(scope: &Scope<'_>) -> String {
    let nest = Nest::new(scope, 4);
    nest.heads + &scope.iterations(nest.trips, &nest.number, |body, _| statements(&body))
}

fn branch(scope: &Scope<'_>) -> String {
    let condition = scope
        .dice
        .pick(&["!z", "KEY % 2", "KEY % 5"])
        .replace("KEY", &scope.key);
    let otherwise = leaf(&scope.part("else", 0));
    format!(
        "if ({condition}) {{\n{}}} else {{\n{otherwise}}}\n",
        block(scope)
    )
}

/// A loop with its variables, for a directive that needs no more than its clauses.
fn shared_loop(scope: &Scope<'_>, construct: &str, most: usize, more: &str) -> String {
    let SharedLoop {
        variables,
        clauses,
        code,
    } = SharedLoop::new(scope, construct, most, true);
    let directive = directive(&[construct, more, &clauses, &variables.reductions]);
    variables.declarations + &directive + &code + &variables.observations
}

/// A construct that starts a region and shares out a loop in it.
pub fn parallel_construct(scope: &Scope<'_>) -> &'static str {
    let kinds = [
        (6, "parallel for"),
        (1, "parallel for simd"),
        (1, "parallel loop"),
    ];
    scope.dice.kind(&kinds)
}

pub fn parallel_loop(scope: &Scope<'_>) -> String {
    shared_loop(scope, parallel_construct(scope), 200, "")
}

fn simd(scope: &Scope<'_>) -> String {
    shared_loop(scope, "simd", 9, "")
}

fn taskloop(scope: &Scope<'_>) -> String {
    let size = scope.dice.pick(&["", "grainsize(2)", "num_tasks(3)"]);
    shared_loop(
        &scope.in_task(),
        "taskloop",
        7,
        &format!("default(shared) {size}"),
    )
}

fn region(scope: &Scope<'_>) -> String {
    let code = team::statements(&scope.inner().in_region(), true);
    let directive = directive(&["parallel", &parallel_clauses(scope), &code.clauses]);
    format!(
        "{}{directive}{{\n{}}}\n{}",
        code.before, code.inside, code.after
    )
}

fn scan(scope: &Scope<'_>) -> String {
    let trips = 1 + scope.dice.below(scope.room.min(150));
    let (sum, index) = (scope.unit.name("v"), scope.unit.name("i"));
    let cells = scope.take_cells(trips);
    let add = format!("{sum} += mix({}, {index});\n", scope.key);
    let read = format!("({cells})[{index}] += {sum};\n");
    let body = match scope.dice.chance(50) {
        true => format!("{read}#pragma omp scan exclusive({sum})\n{add}"),
        false => format!("{add}#pragma omp scan inclusive({sum})\n{read}"),
    };
    format!(
        "u32 {sum} = 0;\n#pragma omp parallel for reduction(inscan, + : {sum})\n\
         for (int {index} = 0; {index} < {}; {index}++) {{\n{body}}}\n",
        scope.number(trips as i64)
    )
}

fn tasks(scope: &Scope<'_>) -> String {
    let name = scope.unit.name("v");
    let kind = scope.dice.pick(&["", "if(z)", "final(!z)", "untied"]);
    let first = directive(&[
        "task default(shared)",
        &format!("depend(out : {name})"),
        kind,
    ]);
    let second = directive(&["task default(shared)", &format!("depend(inout : {name})")]);
    let (value, body) = (scope.value(), block(&scope.in_task()));
    let both = format!("{first}{{\n{name} = {value};\n{body}}}\n{second}{name} *= 3;\n");
    let finished = match scope.dice.chance(30) {
        true => format!("#pragma omp taskgroup\n{{\n{both}}}\n"),
        false => both + "#pragma omp taskwait\n",
    };
    format!("u32 {name} = 0;\n{finished}{}", scope.observe(&name))
}

fn with_settings(scope: &Scope<'_>) -> String {
    let dice = &scope.dice;
    let setting = match dice.chance(50) {
        true => {
            let kind = dice.pick(&["static", "dynamic", "guided"]);
            format!("omp_set_schedule(omp_sched_{kind}, {});\n", dice.below(4))
        }
        false => format!("omp_set_num_threads({});\n", dice.pick(&SIZES)),
    };
    setting + &statements(&after_declaration(scope))
}

fn call(scope: &Scope<'_>) -> String {
    scope.unit.call(scope, false)
}

fn lambda(scope: &Scope<'_>) -> String {
    let scope = &Scope {
        is_in_lambda: true,
        ..scope.clone()
    };
    match scope.dice.chance(40) {
        true => {
            let body = statements(&scope.inner().without_variables());
            format!("invoke([=] {{\n{body}}});\n")
        }
        false => format!("invoke([&] {{\n{}}});\n", block(scope)),
    }
}

/// A call of the template `function` with a count and a lambda for each index, which `enter` sets up.
pub fn call_with_lambda<'a>(
    scope: &Scope<'a>,
    function: &str,
    capture: &str,
    most: usize,
    enter: impl FnOnce(Scope<'a>) -> Scope<'a>,
) -> String {
    let trips = 1 + scope.dice.below(scope.room.min(most));
    let (index, kind) = (
        scope.unit.name("i"),
        scope.dice.pick(&["int", "u64", "short"]),
    );
    let count = scope.number(trips as i64);
    let parameter = scope.dice.pick(&[kind, "auto"]);
    let body = scope.iterations(trips, &index, |body, _| {
        statements(&Scope {
            is_in_lambda: true,
            ..enter(body)
        })
    });
    format!("{function}(({kind}){count}, [{capture}]({parameter} {index}) {body});\n")
}

fn lambda_loop(scope: &Scope<'_>) -> String {
    call_with_lambda(scope, "among_threads", "&", 200, Scope::in_region)
}

fn with_destructor(scope: &Scope<'_>) -> String {
    let (name, cell, value) = (scope.unit.name("v"), scope.cell(), scope.value());
    format!("Farewell {name}{{&{cell}, {value}}};\n") + &statements(&after_declaration(scope))
}
