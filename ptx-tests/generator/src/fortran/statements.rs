//! What one iteration does, for the element in row `i` and column `j`.

use super::arrays::Array;
use crate::dice::Dice;

const COUNT: &str = "counts(mod(t, 4) + 1) = counts(mod(t, 4) + 1) + 1\n";

/// What the construct around a body lets it use.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub output: &'a Array,
    pub inputs: [&'a Array; 2],
    /// Whether `total`, `most` and `weight` are reduced, and whether `counts` is too.
    pub reduces: bool,
    pub reduces_array: bool,
    /// Whether it may have directives of its own.
    pub has_directives: bool,
    /// Whether `own` and `both` are private, beside `t` and `k`.
    pub has_aggregates: bool,
    /// Whether it is in a `do concurrent`, which flang offloads only without branches, texts and inquiries.
    pub is_concurrent: bool,
    /// Whether the team has set `row`.
    pub has_row: bool,
}

impl Body<'_> {
    /// A number from 0 to 999.
    fn expression(self, dice: &Dice<'_>, depth: usize) -> String {
        let part = |index| self.expression(&dice.part("operand", index), depth - 1);
        let input = dice.pick(&self.inputs);
        match dice.below(if depth == 0 { 8 } else { 15 }) {
            0 => dice.pick(&["i", "j", "17", "base", "n"]).into(),
            1 | 2 => format!(
                "int({})",
                input.element(dice.pick(&["i", "n + 1 - i", "mod(i, n) + 1"]), "j")
            ),
            3 => "table(mod(i + j, 3) + 1)".into(),
            4 if self.is_concurrent => "j".into(),
            4 => "ichar(word(mod(i, 5) + 1:mod(i, 5) + 1))".into(),
            5 => dice
                .pick(&[
                    "int(aimag(phase))",
                    "start%first",
                    "merge(5, 9, present(spare))",
                ])
                .into(),
            6 if self.is_concurrent => "m".into(),
            6 if self.has_row => "row(mod(i, 2) + 1)".into(),
            6 => format!("(size({0}, 2) + ubound({0}, 1) + 3)", input.name()),
            7 => format!("int(maxval({}))", input.element("i", ":")),
            8 | 9 => format!(
                "modulo({} {} {}, 1000)",
                part(0),
                dice.pick(&["+", "*", "-"]),
                part(1)
            ),
            10 => format!("max({}, {})", part(0), part(1)),
            11 => format!("scrambled({}{})", part(0), dice.maybe(50, ", j")),
            12 => format!("through_column(mod(i, 9) + 1, {})", part(0)),
            13 => format!("modulo(weighed([{}, 1, {}]), 1000)", part(0), part(1)),
            _ => format!("merge({}, {}, mod(i, 3) == 1)", part(0), part(1)),
        }
    }

    /// It changes `t`, which has a value.
    fn statement(self, dice: &Dice<'_>) -> String {
        let value = self.expression(&dice.part("value", 0), 2);
        let add = format!("t = modulo(t + {value}, 1000)\n");
        match dice.below(12) {
            2 | 3 if self.is_concurrent => add,
            1 => format!(
                "if (mod(t, 2) == 0) then\n{add}else if (present(spare)) then\nt = t + spare(2)\nend if\n"
            ),
            2 => format!(
                "do k = 1, 6\nif (k == mod(i, 4)) cycle\nif (k > mod(t, 7)) exit\n{add}end do\n"
            ),
            3 => format!(
                "select case (mod(t, 4))\ncase (0, 3)\n{add}case (1)\nt = t + 1\nend select\n"
            ),
            4 if self.has_aggregates => format!(
                "own = table * mod(t, 5)\nown(mod(i, 3) + 1) = {value}\nt = modulo(sum(own), 1000)\n"
            ),
            5 if self.has_aggregates => format!(
                "both = start\ncall advance(both, {value})\nt = t + both%first + int(both%second)\n"
            ),
            6 if self.reduces => format!("total = total + {value}\nmost = max(most, t)\n"),
            7 if self.reduces => {
                "weight = weight + t\n".to_owned() + if self.reduces_array { COUNT } else { "" }
            }
            8 if self.has_directives && !self.reduces => {
                format!("k = {value}\n!$omp atomic\ntotal = total + k\n")
            }
            9 if self.has_directives && !self.reduces => {
                format!("!$omp atomic\n{COUNT}")
            }
            _ => add,
        }
    }

    pub fn text(self, dice: &Dice<'_>) -> String {
        let element = self.output.element("i", "j");
        let statements = (0..4)
            .map(|it| dice.part("statement", it))
            .filter(|it| it.is_present(55));
        let statements = String::from_iter(statements.map(|it| self.statement(&it)));
        format!("t = int({element})\n{statements}{element} = modulo(t, 997)\n")
    }
}
