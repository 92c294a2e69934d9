//! Target regions, with the host code around them.

use crate::features::Feature;
use crate::loops::{SIZES, SharedLoop, parallel_clauses};
use crate::scope::{Allows, Scope, directive};
use crate::{serial, team, tuned, variables};

/// A kernel's statement, and what the host must map for it.
struct Launch<'s, 'a> {
    scope: &'s Scope<'a>,
    /// Variables, each after a comma.
    mapped: String,
}

type Write = fn(&Launch<'_, '_>) -> String;

/// The body of a host function that launches one kernel. The constant `CELLS` counts its cells.
pub fn body(scope: &Scope<'_>) -> String {
    let plain = scope.part("tuned", 0);
    if plain.uses(Feature::TunedLoops, 12) {
        return tuned::kernel(&plain);
    }
    let mut scope = scope.clone();
    let mut kinds: Vec<(usize, Write)> = vec![
        (9, serial_kernel),
        (10, combined_loop),
        (6, distributed_loop),
        (4, teams_region),
        (3, parallel_loop),
        (4, parallel_region),
    ];
    kinds.extend(scope.unit.is_cxx.then_some((5, lambda_kernel as Write)));
    let write = scope.dice.kind(&kinds);
    let (mut before, mut mapped, mut after) = (String::new(), String::new(), String::new());
    if scope.dice.chance(50) {
        before += &variables::value(&mut scope);
    }
    if scope.dice.chance(25) {
        let (declaration, counter, name) = variables::counter(&scope, false);
        before += &declaration;
        mapped += &format!(", {name}");
        after += &scope.observe(&counter);
        scope.counters.push(counter);
    }
    if scope.dice.chance(10) {
        let (declaration, read, name) = variables::other_counter(&mut scope);
        before += &declaration;
        mapped += &format!(", {name}");
        after += &scope.observe(&read);
    }
    scope.has_one_team = scope.dice.chance(20);
    before
        + &write(&Launch {
            scope: &scope,
            mapped,
        })
        + &after
}

impl Launch<'_, '_> {
    /// `target` and `construct`, on one line or two.
    fn directives(&self, construct: &str, clauses: &str, results: &str) -> String {
        let map = format!("map(o[:CELLS]{}{results})", self.mapped);
        match self.scope.part("split", 0).dice.chance(40) {
            true => directive(&["target", &map]) + &directive(&[construct, clauses]),
            false => directive(&["target", construct, clauses, &map]),
        }
    }

    fn teams_clauses(&self, percent_with_count: usize) -> String {
        let scope = self.scope.part("teams", 0);
        let dice = &scope.dice;
        let teams = format!(" num_teams({})", scope.number(dice.pick(&[2, 1, 3, 4, 7])));
        // The largest team leaves each thread the fewest registers.
        let sizes = [&SIZES[..], &[1024]].concat();
        let limit = format!(" thread_limit({})", scope.number(dice.pick(&sizes)));
        let teams = if scope.has_one_team {
            " num_teams(1)".to_owned()
        } else if percent_with_count == 100 {
            teams
        } else {
            dice.maybe(percent_with_count, teams)
        };
        teams + &dice.maybe(55, limit)
    }

    fn shared_loop(&self, construct: &str, most: usize, more: &str) -> String {
        let SharedLoop {
            variables,
            clauses,
            code,
        } = SharedLoop::new(self.scope, construct, most, true);
        let clauses = format!("{clauses} {} {more}", variables.reductions);
        let directives = self.directives(construct, &clauses, &variables.results);
        variables.declarations + &directives + &code + &variables.observations
    }
}

fn serial_kernel(launch: &Launch<'_, '_>) -> String {
    let scope = launch.scope;
    let mut body = scope.inner();
    body.depth += 1;
    body.runs_alone = true;
    let (mut before, mut clauses, mut last) = (String::new(), String::new(), String::new());
    if scope.dice.chance(30) {
        let (declaration, counter, name) = variables::counter(scope, false);
        (before, clauses, last) = (
            declaration,
            format!("firstprivate({name})"),
            scope.observe(&counter),
        );
        body.counters.push(counter);
    }
    let mut code = serial::statements(&body);
    // Outside any region, the initial thread is a team of its own.
    if scope.dice.chance(35) {
        code += &team::statements(&body.part("team", 0), false).inside;
    }
    let map = format!("map(o[:CELLS]{})", launch.mapped);
    let target = directive(&["target", &map, &clauses, &scope.dice.maybe(20, "nowait")]);
    format!("{before}{target}{{\n{code}{last}}}\n#pragma omp taskwait\n")
}

fn combined_loop(launch: &Launch<'_, '_>) -> String {
    let kinds = [
        (7, "teams distribute parallel for"),
        (1, "teams distribute parallel for simd"),
        (3, "teams loop"),
    ];
    let construct = launch.scope.dice.kind(&kinds);
    // `teams loop` may give each iteration a team.
    let percent_with_count = if construct == "teams loop" { 100 } else { 60 };
    launch.shared_loop(
        construct,
        usize::MAX,
        &launch.teams_clauses(percent_with_count),
    )
}

fn distributed_loop(launch: &Launch<'_, '_>) -> String {
    let kinds = [(8, "teams distribute"), (1, "teams distribute simd")];
    let construct = launch.scope.dice.kind(&kinds);
    launch.shared_loop(construct, 9, &launch.teams_clauses(70))
}

fn parallel_loop(launch: &Launch<'_, '_>) -> String {
    launch.shared_loop(serial::parallel_construct(launch.scope), 300, "")
}

fn parallel_region(launch: &Launch<'_, '_>) -> String {
    let scope = launch.scope;
    let code = team::statements(&scope.inner().in_region(), true);
    let directives = launch.directives(
        "parallel",
        &(parallel_clauses(scope) + &code.clauses),
        &code.results,
    );
    format!(
        "{}{directives}{{\n{}}}\n{}",
        code.before, code.inside, code.after
    )
}

/// `teams` with locals of its own, loops over the teams, and code for one team.
fn teams_region(launch: &Launch<'_, '_>) -> String {
    let mut scope = launch.scope.part("teams region", 0);
    let (mut before, mut inside, mut after) = (String::new(), String::new(), String::new());
    let (mut reductions, mut results) = (String::new(), String::new());
    if scope.dice.chance(50) {
        inside += &variables::local(&mut scope);
    }
    for (index, percent) in [100, 50, 20].into_iter().enumerate() {
        let scope = scope.part("statement", index);
        if !scope.dice.is_present(percent) {
            continue;
        }
        let kinds = [(3, "distribute"), (5, "distribute parallel for"), (2, "")];
        let construct = scope.dice.kind(&kinds);
        if construct.is_empty() {
            let body = Scope {
                allows: Allows::Regions,
                runs_alone: true,
                ..scope.inner()
            };
            inside += &format!(
                "if (omp_get_team_num() == 0) {{\n{}}}\n",
                serial::statements(&body)
            );
            continue;
        }
        let has_threads = construct.contains("parallel");
        let most = if has_threads { 300 } else { 7 };
        let SharedLoop {
            variables,
            clauses,
            code,
        } = SharedLoop::new(&scope, construct, most, true);
        let own_reductions = if has_threads {
            &*variables.reductions
        } else {
            ""
        };
        inside += &(directive(&[construct, &clauses, own_reductions]) + &code);
        before += &variables.declarations;
        after += &variables.observations;
        reductions += &variables.reductions;
        results += &variables.results;
    }
    let directives = launch.directives(
        "teams",
        &(launch.teams_clauses(100) + &reductions),
        &results,
    );
    format!("{before}{directives}{{\n{inside}}}\n{after}")
}

/// A lambda that a template launches. It captures the address of the cells on the device.
fn lambda_kernel(launch: &Launch<'_, '_>) -> String {
    let mut scope = launch.scope.clone();
    // The lambda has copies of the host's variables.
    scope.counters.clear();
    scope.atomic_updates.clear();
    let call = match scope.dice.chance(40) {
        true => serial::call_with_lambda(&scope, "on_each_team", "=", 7, |body| body),
        false => serial::call_with_lambda(&scope, "on_all_threads", "=", 600, Scope::in_region),
    };
    format!("#pragma omp target data map(o[:CELLS]) use_device_ptr(o)\n{{\n{call}}}\n")
}
