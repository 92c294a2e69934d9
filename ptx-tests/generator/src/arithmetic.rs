//! Ordinary integer arithmetic on wide constants, which no repair of a loop may mistake for its own.
//!
//! Variables and constants stay below 2^41 and factors below 2^5, so no signed operation overflows.

use crate::dice::Dice;
use crate::features::Feature;
use crate::scope::Scope;

const TYPES: [&str; 8] = [
    "int",
    "u32",
    "long",
    "u64",
    "int",
    "u32",
    "short",
    "unsigned char",
];

/// A positive constant: small, a round decimal, or near the limit of a type.
fn constant(dice: &Dice<'_>) -> i64 {
    let small = 1 + dice.below(9) as i64;
    match dice.below(4) {
        0 => small,
        1 => small * 10i64.pow(dice.pick(&[9, 9, 3, 6, 10])),
        _ => (1 << dice.pick(&[32, 32, 32, 31, 16, 40])) + dice.pick(&[-1, -1, 0, 1]) * small,
    }
}

/// One more operation on the 64-bit `term`. `step` is a small positive variable.
fn operation(dice: &Dice<'_>, term: &str, step: &str) -> String {
    let [a, b] = [(); 2].map(|()| constant(dice));
    let small = 1 + dice.below(30);
    match dice.below(14) {
        0 => format!("({term} + {a}L)"),
        1 => format!("({term} - {a}L)"),
        2 => format!("({term} * {small})"),
        3 => format!("({term} / {a}L)"),
        4 => format!("({term} % {a}L)"),
        5 => format!("({term} >> {small})"),
        6 => format!("({term} {} {a}L)", dice.pick(&["&", "|", "^"])),
        7 => format!("({term} < {a}L ? -{term} : {b}L)"),
        // How many units lie between a start and the term, rounded down or up.
        8..12 => format!("(({term} - {a}L) / {b}L)"),
        12 => format!("(({term} - {a}L + {step} - 1) / {step})"),
        _ => format!("(({term} - ({small}u - {step} + 1)) / {step})"),
    }
}

/// Observes some expressions of one 64-bit variable.
pub fn compute(scope: &Scope<'_>) -> String {
    if !scope.has(Feature::Arithmetic) {
        return String::new();
    }
    let ([wide, step], key) = (scope.unit.names("v"), &scope.key);
    let (kind, start) = (scope.dice.pick(&["long", "u64"]), constant(&scope.dice));
    let mut code = format!("{kind} {wide} = {start}L + {key};\nint {step} = 1 + {key} % 9;\n");
    for index in 0..4 {
        let dice = scope.dice.part("expression", index);
        if dice.is_present(80) {
            let mut term = wide.clone();
            for _ in 0..dice.pick(&[1, 1, 2, 3]) {
                term = operation(&dice, &term, &step);
            }
            code += &scope.observe(&format!("fold(({}){term})", dice.pick(&TYPES)));
        }
    }
    code
}
