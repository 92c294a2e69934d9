//! Calls of small functions that are written for one call, in any file or shared library.

use crate::features::Feature;
use crate::files::File;
use crate::pointers::Disguised;
use crate::routes::Parameter::{Object, Plain, Promoted};
use crate::routes::{Callee, Parameter};
use crate::scope::{Allows, Scope};
use crate::serial::Write;

/// The kinds of statement that `scope` allows, with their weights.
pub fn kinds(scope: &Scope<'_>) -> Vec<(usize, Write)> {
    let by_value = if scope.unit.is_cxx { 4 } else { 1 };
    let mut kinds: Vec<(usize, Write)> = vec![(2, update_local), (by_value, pass_by_value)];
    if scope.allows == Allows::Everything {
        kinds.extend([
            (2, fill_in_region as Write),
            (2, recurse),
            (2, ask_position),
        ]);
    }
    kinds
}

/// Defines a function of `to`, `value` and `key` in `file`, and calls it. `SELF` in `body` is its name.
fn define_and_call(
    scope: &Scope<'_>,
    file: File,
    (kind, body): (Parameter, &str),
    [to, value]: [&str; 2],
) -> String {
    let name = scope.unit.name("helper");
    let callee = Callee {
        name: &name,
        parameters: &[
            (Plain("u32 *"), "to"),
            (kind, "value"),
            (Plain("u32"), "key"),
        ],
    };
    let attribute = scope.dice.maybe(30, "__attribute__((noinline)) ");
    let head = format!("{attribute}void {name}({})", callee.parameter_list());
    let body = body.replace("SELF", &name);
    scope.unit.export(file, &name, &head, &body);
    callee.call(scope, &[to, value, &scope.key], 60)
}

/// The callee gets the disguised address of a local array of `length` words, which is then observed.
fn with_array(scope: &Scope<'_>, length: usize, body: &str) -> String {
    let (array, key) = (scope.unit.name("v"), &scope.key);
    let address = Disguised::in_serial_code(scope, &array);
    let (file, count) = (
        scope.unit.any_file(&scope.dice),
        scope.number(length as i64),
    );
    let call = define_and_call(
        scope,
        file,
        (Plain("int"), body),
        [&address.pointer, &count],
    );
    let observation = scope.observe(&format!("{array}[{key} % {length}]"));
    let (setup, release) = (address.setup(), address.release);
    format!("u32 {array}[{length}] = {{1}};\n{setup}{call}{release}{observation}")
}

fn update_local(scope: &Scope<'_>) -> String {
    let body = "for (int i = 0; i < value; i++) to[i] += mix(key, i);\n";
    with_array(scope, scope.dice.pick(&[1, 3]), body)
}

fn fill_in_region(scope: &Scope<'_>) -> String {
    let body = "#pragma omp parallel for\nfor (int i = 0; i < value; i++) to[i] += mix(key, i);\n";
    with_array(scope, 1 + scope.dice.below(scope.room.min(40)), body)
}

/// A type, an argument of that type made from `KEY` and the new cell `CELL`, and the callee's body.
type Value = (Parameter, &'static str, &'static str);

#[rustfmt::skip]
const VALUES: [Value; 6] = [
    (Promoted("signed char", "int"), "(signed char)KEY", "*to += value;\n"),
    (Promoted("unsigned short", "int"), "(unsigned short)KEY", "*to += value;\n"),
    (Promoted("float", "double"), "(float)(KEY % 99)", "*to += (u32)value;\n"),
    (Plain("u64"), "(u64)KEY << 20", "*to += value >> 24;\n"),
    (Plain("Tally"), "tally(KEY)", "*to += weigh_tally(value);\n"),
    (Plain("Slot"), "slot_of(&CELL, z)", "*value.pointer += key;\n"),
];
/// These work only if each constructor and destructor runs on the object that the callee sees.
#[rustfmt::skip]
const OBJECTS: [Value; 3] = [
    (Object("Box"), "Box(KEY)", "*to += value.get();\n"),
    (Object("Owner"), "Owner(&CELL)", "*to += value.cell != 0;\n"),
    (Object("Owner"), "Owner(&CELL)", "Owner kept = static_cast<Owner &&>(value);\n*to += key;\n"),
];
const UNIQUE_POINTER: Value = (
    Object("std::unique_ptr<u32, Increment>"),
    "std::unique_ptr<u32, Increment>(&CELL)",
    "auto kept = std::move(value);\n*to += key;\n",
);

fn pass_by_value(scope: &Scope<'_>) -> String {
    let mut values = VALUES.to_vec();
    if scope.uses(Feature::MovedArguments, 75) && scope.unit.is_cxx {
        values = OBJECTS.to_vec();
        values.extend(scope.has_standard_types().then_some(UNIQUE_POINTER));
    }
    let (kind, argument, body) = scope.dice.pick(&values);
    let argument = scope.expand(argument);
    let file = scope.unit.any_file(&scope.dice);
    define_and_call(scope, file, (kind, body), [&scope.take_cells(1), &argument])
}

/// The callee must get the caller's answers from the runtime.
fn ask_position(scope: &Scope<'_>) -> String {
    let body = "UNLESS(value == POSITION) *to = 1;\n";
    let file = scope.unit.any_file(&scope.dice);
    define_and_call(
        scope,
        file,
        (Plain("int"), body),
        [&scope.take_cells(1), "POSITION"],
    )
}

/// Each level of a recursion has a local, which the next level adds to.
fn recurse(scope: &Scope<'_>) -> String {
    let body = format!(
        "u32 own = mix(key, value);\n{}if (value) SELF(&own, value - 1, key);\n*to += own * 3;\n",
        crate::variables::allocate(scope, "own")
    );
    // `allocate` may make a variable of the file, which a shared library cannot share.
    let file = scope.unit.program_file(&scope.dice);
    let depth = scope.number(1 + scope.dice.below(3) as i64);
    define_and_call(
        scope,
        file,
        (Plain("int"), &body),
        [&scope.take_cells(1), &depth],
    )
}
