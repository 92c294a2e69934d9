//! Comparisons, whose mnemonics combine a predicate with a type.

use std::cmp::Ordering;

use half::f16;

use super::{Float, Function, Operation, Value};

/// Bits 0 to 3 of a predicate's position say whether it holds for less, equal, greater and unordered.
const PREDICATES: [&str; 16] = [
    "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
    "tru",
];

pub fn find(name: &str) -> Option<Operation> {
    let rest = (name.strip_prefix("v_cmp_")).or_else(|| name.strip_prefix("s_cmp_"))?;
    let (predicate, ty) = rest.split_once('_')?;
    let predicate = match (predicate, ty) {
        ("class", "f16") => return Some(is_in_class::<f16>.into_operation()),
        ("class", "f32") => return Some(is_in_class::<f32>.into_operation()),
        ("class", "f64") => return Some(is_in_class::<f64>.into_operation()),
        ("ne", _) => "lg",
        ("t", _) => "tru",
        _ => predicate,
    };
    let outcomes = PREDICATES.iter().position(|it| *it == predicate)?;
    Some(match ty {
        "u16" => comparison::<u16>(outcomes),
        "u32" => comparison::<u32>(outcomes),
        "u64" => comparison::<u64>(outcomes),
        "i16" => comparison::<i16>(outcomes),
        "i32" => comparison::<i32>(outcomes),
        "i64" => comparison::<i64>(outcomes),
        "f16" => comparison::<f16>(outcomes),
        "f32" => comparison::<f32>(outcomes),
        "f64" => comparison::<f64>(outcomes),
        _ => return None,
    })
}

fn comparison<T: Value + PartialOrd>(outcomes: usize) -> Operation {
    let holds = move |a: T, b: T| {
        let bit = match a.partial_cmp(&b) {
            Some(Ordering::Less) => 1,
            Some(Ordering::Equal) => 2,
            Some(Ordering::Greater) => 4,
            None => 8,
        };
        outcomes & bit != 0
    };
    holds.into_operation()
}

/// The classes are the two kinds of NaN, and then eight from minus to plus infinity.
fn is_in_class<F: Float>(value: F, classes: u32) -> bool {
    let wide = value.widen();
    let steps_from_zero = match value.exponent() {
        0 => u32::from(wide != 0.0),
        _ => 2 + u32::from(wide.is_infinite()),
    };
    let class = match (wide.is_nan(), value.is_negative()) {
        (true, _) => u32::from(!value.is_signalling()),
        (false, true) => 5 - steps_from_zero,
        (false, false) => 6 + steps_from_zero,
    };
    classes >> class & 1 == 1
}
