//! Serial code whose values and branches depend on memory, on its own effects and on its regions.
//!
//! A compiler that lets every thread run such code must still give all of them the same values.

use crate::loops::parallel_clauses;
use crate::pointers::Disguised;
use crate::scope::{Allows, Scope, directive};
use crate::serial::{Write, statements};

/// The kinds of statement that `scope` allows, with their weights.
pub fn kinds(scope: &Scope<'_>) -> Vec<(usize, Write)> {
    let mut kinds: Vec<(usize, Write)> = vec![(2, read_back), (2, evolve), (1, choose)];
    if scope.allows >= Allows::Regions {
        kinds.extend([(2, converge as Write), (4, fill_and_read)]);
    }
    if scope.allows == Allows::Everything {
        kinds.extend([(1, take_tickets as Write), (1, on_heap)]);
    }
    kinds
}

/// Statements that can also read `expression`.
fn reading(mut scope: Scope<'_>, expression: &str) -> String {
    scope.readable.push(expression.to_owned());
    statements(&scope)
}

/// Reads a cell before and after it is overwritten.
fn read_back(scope: &Scope<'_>) -> String {
    let ([old, new], cell) = (scope.unit.names("v"), scope.cell());
    let value = scope.value();
    format!(
        "{cell} += {value};\nu32 {old} = (&{cell})[z];\n{cell} = {old} * 3 + 1;\nu32 {new} = (&{cell})[z];\n{}",
        reading(scope.inner(), &format!("({old} ^ {new})"))
    )
}

/// A variable that changes between the executions of a body, in a loop that may skip one or end early.
fn evolve(scope: &Scope<'_>) -> String {
    let ([state, index], trips) = (scope.unit.names("v"), 2 + scope.dice.below(2));
    let exit = scope.dice.pick(&["", "continue", "break"]);
    let exit = if exit.is_empty() {
        String::new()
    } else {
        format!("if ({state} % 3 == 0) {exit};\n")
    };
    let body = scope.iterations(trips, &index, |body, _| {
        format!(
            "{state} = mix({state}, {index});\n{exit}{}",
            reading(body, &state)
        )
    });
    let (value, trips) = (scope.value(), scope.number(trips as i64));
    format!(
        "u32 {state} = {value};\nfor (int {index} = 0; {index} < {trips}; {index}++) {body}{}",
        scope.observe(&state)
    )
}

fn choose(scope: &Scope<'_>) -> String {
    let value = scope.value();
    let mut other = scope.part("case", 1).inner();
    other.depth = other.depth.min(1);
    let (first, second) = (statements(&scope.inner()), statements(&other));
    let next = scope.dice.pick(&["break;\n", ""]);
    format!(
        "switch ({value} % 4) {{\ncase 0:\ncase 1: {{\n{first}}}\n{next}case 2: {{\n{second}}}\n}}\n"
    )
}

/// Repeats a region until its reduction gives 0.
fn converge(scope: &Scope<'_>) -> String {
    const ROUNDS: usize = 3;
    let [round, left, index] = scope.unit.names("v");
    let region = directive(&[
        "parallel for",
        &parallel_clauses(scope),
        &format!("reduction(+ : {left})"),
    ]);
    let length = scope.number(1 + scope.dice.below(scope.room.min(150)) as i64);
    let body = scope.iterations(ROUNDS, &round, |body, _| {
        let key = &scope.key;
        format!(
            "{left} = 0;\n{region}for (int {index} = 0; {index} < {length}; {index}++)\n\
             {left} += {round} < {key} % {ROUNDS};\n{round}++;\n{}",
            reading(body, &left)
        )
    });
    format!("u32 {round} = 0, {left} = 1;\nwhile ({left}) {body}")
}

/// A region fills `array`, serial code changes it, and the body reads it.
fn use_array(scope: &Scope<'_>, array: &str, length: usize) -> String {
    let (index, key) = (scope.unit.name("i"), &scope.key);
    let region = directive(&["parallel for", &parallel_clauses(scope)]);
    let address = Disguised::in_serial_code(scope, array);
    let (setup, pointer, release) = (address.setup(), address.pointer, address.release);
    format!(
        "{setup}{region}for (int {index} = 0; {index} < {length}; {index}++) {pointer}[{index}] = mix({key}, {index});\n\
         {release}{array}[0] += {array}[{key} % {length}];\n{}",
        reading(
            scope.inner(),
            &format!("({array}[KEY % {length}] + {array}[0])")
        )
    )
}

fn fill_and_read(scope: &Scope<'_>) -> String {
    // A long array goes past a budget of shared memory.
    let lengths: &[_] = if scope.level == "0" {
        &[2, 33, 128, 3000]
    } else {
        &[2, 9]
    };
    let (array, length) = (scope.unit.name("v"), scope.dice.pick(lengths));
    format!(
        "u32 {array}[{length}];\n{}",
        use_array(scope, &array, length)
    )
}

fn on_heap(scope: &Scope<'_>) -> String {
    let (array, length) = (scope.unit.name("v"), scope.dice.pick(&[2, 20]));
    let code = use_array(scope, &array, length);
    format!("u32 *{array} = (u32 *)malloc({length} * sizeof(u32));\n{code}free({array});\n")
}

/// A loop that an atomic counter in a cell ends.
fn take_tickets(scope: &Scope<'_>) -> String {
    const TICKETS: usize = 2;
    let (ticket, cell) = (scope.unit.name("v"), scope.cell());
    let body = scope.iterations(TICKETS, &ticket, |body, _| statements(&body));
    format!(
        "for (;;) {{\nu32 {ticket};\n#pragma omp atomic capture\n{ticket} = {cell}++;\n\
         if ({ticket} >= {TICKETS}) break;\n{body}}}\n"
    )
}
