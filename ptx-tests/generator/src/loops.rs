//! Loop nests, and the clauses that share them out.

use crate::features::Feature;
use crate::scope::{Allows, Scope};
use crate::serial;
use crate::variables::{Sharing, Variables};

/// Team sizes around those of a warp and of the default block.
pub const SIZES: [i64; 14] = [2, 1, 3, 5, 8, 31, 32, 33, 48, 64, 65, 100, 128, 160];

/// An index type, with the least and the greatest value that a loop may reach.
const INDEX_TYPES: [(&str, i64, i64); 7] = [
    ("int", -70, i32::MAX as i64),
    ("long", -70, 1 << 40),
    ("unsigned", 0, u32::MAX as i64),
    ("u64", 0, 1 << 40),
    ("short", -70, i16::MAX as i64),
    ("unsigned char", 0, u8::MAX as i64),
    ("signed char", -70, i8::MAX as i64),
];

/// One to three perfectly nested loops.
pub struct Nest {
    pub heads: String,
    /// An expression that counts the iterations from 0.
    pub number: String,
    pub trips: usize,
    pub collapse: String,
}

impl Nest {
    /// A nest of about `most` iterations or fewer.
    pub fn new(scope: &Scope<'_>, most: usize) -> Self {
        let scope = scope.part("nest", 0);
        let loops = scope.dice.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3]);
        let mut nest = Self {
            heads: String::new(),
            number: String::new(),
            trips: 1,
            collapse: if loops > 1 {
                format!("collapse({loops})")
            } else {
                String::new()
            },
        };
        for index in 0..loops {
            let left = (most.min(scope.room) / nest.trips.max(1)) as f64;
            let most = left.powf(1.0 / (loops - index) as f64).round().max(1.0) as usize;
            nest.add_loop(&scope.part("loop", index), most);
        }
        nest
    }

    fn add_loop(&mut self, scope: &Scope<'_>, most: usize) {
        let dice = &scope.dice;
        let trips = match dice.below(30) {
            0 => most.min(3),
            1 => 0,
            2..12 => most,
            _ => 1 + dice.below(most),
        };
        let step = dice.pick(&[1, 1, 1, 2, 2, 3, 7]);
        // The index goes one step past its last value, in either direction.
        let span = (trips as i64 + 2) * step;
        let fitting = INDEX_TYPES.iter().filter(|(_, _, most)| span < *most - 5);
        let usual = [0, 0, 0, 2].map(|index| &INDEX_TYPES[index]);
        let fitting: Vec<_> = usual.into_iter().chain(fitting).collect();
        // GCC counts iterations and chunks in the index's own type.
        let &(kind, least, greatest) = match dice.pick(&fitting) {
            (_, _, ..=0x7fff) if !scope.has(Feature::BeyondGcc) => &INDEX_TYPES[0],
            index => index,
        };
        let is_narrow = greatest <= i16::MAX.into();
        let may_descend = scope.has(Feature::BeyondGcc) || least < 0;
        let is_down = dice.chance(20) && may_descend;
        // GCC refuses an unsigned `i < 0`.
        let margin = if is_down || trips == 0 { step } else { 0 };
        let low = margin + dice.pick(&[0, 0, 0, 5, least, greatest - span]);
        let high = low + trips as i64 * step;

        let name = scope.unit.name("i");
        let bound = |value| format!("({kind}){}", scope.number(value));
        let by = scope.number(step);
        let (start, test, next, offset) = match (is_down, dice.below(3)) {
            (false, form) => {
                let test = match form {
                    1 if trips > 0 => format!("<= {}", bound(high - 1)),
                    // As in `i < v.size()`. OpenMP asks for the index's own type, but compilers do not.
                    2 if low >= 0 && !is_narrow && scope.has(Feature::WideBounds) => {
                        format!(
                            "< ({}){}",
                            dice.pick(&["u64", "u64", "long"]),
                            scope.number(high)
                        )
                    }
                    _ => format!("< {}", bound(high)),
                };
                (low, test, format!("+= {by}"), format!("({name} - {low})"))
            }
            (true, form) => {
                let test = match form {
                    1 => format!(">= {}", bound(low + 1)),
                    _ => format!("> {}", bound(low)),
                };
                (high, test, format!("-= {by}"), format!("({high} - {name})"))
            }
        };
        let start = if start == 0 { "0".into() } else { bound(start) };
        self.heads += &format!("for ({kind} {name} = {start}; {name} {test}; {name} {next}) ");
        let own = if step == 1 {
            offset
        } else {
            format!("{offset} / {step}")
        };
        self.number = match self.number.is_empty() {
            true => own,
            false => format!("({}) * {trips} + {own}", self.number),
        };
        self.trips *= trips;
    }
}

/// A loop that a construct shares out, with all that the directive needs.
pub struct SharedLoop {
    pub variables: Variables,
    /// All but the reductions.
    pub clauses: String,
    /// The loops and their body.
    pub code: String,
}

impl SharedLoop {
    /// A loop for the combined `construct`, such as `distribute parallel for simd`.
    ///
    /// `has_variables` is false where they could not be declared before the directive as shared.
    pub fn new(scope: &Scope<'_>, construct: &str, most: usize, has_variables: bool) -> Self {
        use Sharing::*;
        let has = |word| construct.split(' ').any(|it| it == word);
        let permitted: &[_] = match construct {
            _ if !has_variables => &[],
            _ if has("loop") => &[Reduction, Private],
            _ if has("distribute") || has("taskloop") => &[Reduction, Private, First, Last],
            "simd" => &[Reduction, Private, Private, Last, Linear],
            _ if has("simd") => &[Reduction, Private, First, Last, Linear],
            _ => &[Reduction, Private, First, Last, Linear, Conditional],
        };
        let nest = Nest::new(scope, most);
        let mut variables = Variables::new(scope, construct, permitted, nest.trips);
        let mut clauses = nest.collapse.clone();
        let mut owners = Vec::new();
        let mut position = Some("NUMBER".to_owned());
        let is_scheduled = (has("distribute") || has("for")) && !has("simd") && has_variables;
        let percent = if has("distribute") { 25 } else { 8 };
        let is_contiguous = scope
            .part("contiguity", 0)
            .uses(Feature::Contiguity, percent)
            && is_scheduled;
        if is_contiguous {
            variables.add_cursor(scope);
            // A team has one chunk, or each of its chunks has new copies.
            if has("distribute") && (!has("for") || scope.dice.chance(50)) {
                clauses += " dist_schedule(static)";
            }
            if has("for") {
                clauses += " schedule(static)";
            }
        }
        if has("distribute") && !is_contiguous {
            let (clause, chunk) = dist_schedule(&scope.part("dist_schedule", 0));
            clauses += &clause;
            owners
                .extend(chunk.map(|it| {
                    format!("omp_get_team_num() == NUMBER / {it} % omp_get_num_teams()")
                }));
            position = chunk.map(|chunk| format!("NUMBER % {chunk}"));
        }
        if has("for") && !is_contiguous {
            let (clause, chunk) = schedule(&scope.part("schedule", 0));
            clauses += &clause;
            owners.extend(position.zip(chunk).map(|(position, chunk)| {
                format!("omp_get_thread_num() == {position} / {chunk} % omp_get_num_threads()")
            }));
        }
        if has("parallel") {
            // Another team's loop would race with this team's clause.
            let may_overwrite = has_variables && (!has("distribute") || scope.has_one_team);
            let percent = if has("distribute") { 60 } else { 10 };
            match scope
                .part("overwritten", 0)
                .uses(Feature::OverwrittenClauses, percent)
                && may_overwrite
            {
                true => variables.add_overwritten_clause(scope, nest.trips),
                false => clauses += &parallel_clauses(scope),
            }
        }
        clauses += &variables.clauses;
        if has("simd") {
            let dice = &scope.part("simd", 0).dice;
            clauses += &dice.maybe(30, format!(" if(simd : {})", dice.pick(&["!z", "z"])));
        }
        let body = scope.iterations(nest.trips, &nest.number, |mut body, number| {
            if has("parallel") {
                body = body.in_region();
            }
            body.runs_alone = false;
            body.is_concurrent |= has("loop");
            body.allows = match has("simd") || body.is_concurrent {
                true => Allows::Nothing,
                false => Allows::Everything,
            };
            let mut code = variables.enter(&mut body, number);
            if body.allows == Allows::Everything && !owners.is_empty() && scope.dice.chance(60) {
                code += &body.expect(&owners.join(" && ").replace("NUMBER", number));
            }
            let nested = body.part("nested region", 0);
            if construct == "teams loop" && nested.uses(Feature::RegionsInLoop, 50) {
                code += &serial::parallel_loop(&Scope {
                    declares_on_device: true,
                    ..nested
                });
            }
            code + &serial::statements(&body)
        });
        Self {
            variables,
            clauses,
            code: nest.heads + &body,
        }
    }
}

/// The clause, and its chunk size if it has one.
fn dist_schedule(scope: &Scope<'_>) -> (String, Option<i64>) {
    match scope.dice.below(8) {
        0..5 => (String::new(), None),
        5 => (" dist_schedule(static)".into(), None),
        _ => {
            let chunk = scope.dice.pick(&[2, 1, 5, 32, 50, 128, 256]);
            (
                format!(" dist_schedule(static, {})", scope.number(chunk)),
                Some(chunk),
            )
        }
    }
}

/// The clause, and its chunk size if that says which thread has an iteration.
pub fn schedule(scope: &Scope<'_>) -> (String, Option<i64>) {
    let dice = &scope.dice;
    if !dice.chance(50) {
        return (String::new(), None);
    }
    let kind = dice.pick(&[
        "static", "static", "static", "dynamic", "dynamic", "guided", "auto", "runtime",
    ]);
    if matches!(kind, "auto" | "runtime") || !dice.chance(65) {
        return (format!(" schedule({kind})"), None);
    }
    let chunk = dice.pick(&[1, 1, 2, 3, 8, 33, 1000]);
    let modifier = dice.maybe(15, "monotonic :");
    let clause = format!(" schedule({modifier} {kind}, {})", scope.number(chunk));
    (clause, (kind == "static").then_some(chunk))
}

/// `num_threads` and `if`, or neither.
pub fn parallel_clauses(scope: &Scope<'_>) -> String {
    let scope = scope.part("parallel", 0);
    let dice = &scope.dice;
    let threads = format!(" num_threads({})", scope.number(dice.pick(&SIZES)));
    let condition = format!(" if(parallel : {})", dice.pick(&["!z", "z", "0"]));
    dice.maybe(40, threads) + &dice.maybe(12, condition)
}
