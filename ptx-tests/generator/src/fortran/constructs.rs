//! Target regions, with the forms of loop and the clauses that people write.

use super::arrays::Array;
use super::statements::Body;
use crate::dice::Dice;

const RESULTS: &str = " map(total, most, weight, counts, last)";
const REDUCTIONS: &str = " reduction(+: total, weight) reduction(max: most)";

/// A `do` statement over all or some of the numbers up to `last`.
fn range(dice: &Dice<'_>, variable: &str, last: &str) -> String {
    let bounds = [
        format!("1, {last}"),
        format!("{last}, 1, -1"),
        format!("2, {last}, 3"),
    ];
    format!("do {variable} = {}\n", dice.pick(&bounds))
}

fn schedule(dice: &Dice<'_>) -> String {
    let kinds = [
        "static",
        "static, 1",
        "static, 3",
        "static, base",
        "dynamic",
        "dynamic, 4",
        "guided",
        "runtime",
        "auto",
    ];
    dice.maybe(60, format!(" schedule({})", dice.pick(&kinds))) + &dice.maybe(30, " num_threads(5)")
}

fn distribution(dice: &Dice<'_>) -> String {
    let kind = dice.pick(&["static", "static, 2", "static, base"]);
    dice.maybe(30, format!(" dist_schedule({kind})")) + &league(dice)
}

fn league(dice: &Dice<'_>) -> String {
    dice.maybe(
        40,
        format!(" num_teams({})", dice.pick(&["3", "1", "m + 1"])),
    ) + &dice.maybe(30, " thread_limit(64)")
}

pub fn region(dice: &Dice<'_>, arrays: &[Array]) -> String {
    let turn = dice.below(arrays.len());
    let [output, first, second] = [0, 1, 2].map(|it| &arrays[(turn + it) % arrays.len()]);
    // flang 22 cannot offload `do concurrent` on some arrays.
    let form = dice.below(if arrays.iter().all(Array::suits_do_concurrent) {
        12
    } else {
        9
    });
    let reduces = dice.chance(50);
    let body = Body {
        output,
        inputs: [first, second],
        reduces,
        // Nor can it reduce an array in `teams loop`.
        reduces_array: reduces && form != 4 && dice.chance(50),
        is_concurrent: false,
        has_directives: true,
        has_aggregates: true,
        has_row: false,
    };
    let (columns, rows) = (range(dice, "j", "m"), range(dice, "i", "n"));
    let text = |body: Body<'_>| body.text(&dice.part("body", 0));
    let nest = |body| format!("{columns}{rows}{}end do\nend do\n", text(body));
    let reductions = [
        (body.reduces, REDUCTIONS),
        (body.reduces_array, " reduction(+: counts)"),
    ];
    let reductions = String::from_iter(reductions.iter().filter(|it| it.0).map(|it| it.1));
    let privates = format!(" private(t, k, own, both){reductions}");
    let copies = dice.maybe(40, " firstprivate(table, base, start)");
    let maps = RESULTS.to_owned() + &dice.maybe(30, format!(" map(to: {})", first.name()));
    let collapse = dice.maybe(70, " collapse(2)");
    let for_simd = Body {
        has_directives: false,
        ..body
    };
    let with_row = |inner: &str, body| {
        let text = text(Body {
            has_row: true,
            ..body
        });
        format!("{columns}row = [j, base] * 2\n!$omp {inner}\n{rows}{text}end do\nend do\n")
    };
    match form {
        0 | 1 => {
            let (simd, clauses) = (
                dice.maybe(20, " simd"),
                schedule(dice) + &distribution(dice),
            );
            let body = if simd.is_empty() { body } else { for_simd };
            format!(
                "!$omp target teams distribute parallel do{simd}{collapse}{clauses}{privates}{copies}{maps}\n{}",
                nest(body)
            )
        }
        2 => {
            let inner = format!("parallel do{}{privates}", schedule(dice));
            format!(
                "!$omp target teams distribute private(row){}{reductions}{maps}\n{}",
                distribution(dice),
                with_row(&inner, body)
            )
        }
        3 => format!(
            "!$omp target teams distribute simd{collapse}{}{privates}{maps}\n{}",
            distribution(dice),
            nest(for_simd)
        ),
        4 => format!(
            "!$omp target teams loop{collapse}{}{privates}{maps}\n{}",
            league(dice),
            nest(for_simd)
        ),
        5 => {
            let inner = format!(
                "{}{privates}",
                dice.pick(&["loop bind(parallel)", "simd", "loop"])
            );
            format!(
                "!$omp target teams distribute private(row){}{reductions}{maps}\n{}",
                league(dice),
                with_row(&inner, for_simd)
            )
        }
        6 => {
            let kind = dice.pick(&["static, 2", "dynamic", "static"]);
            format!(
                "!$omp target parallel num_threads(37){copies}{maps}\n!$omp do{collapse} schedule({kind}){privates}\n{}\
                 !$omp end do{}\n!$omp do lastprivate(last)\ndo i = 1, n\nlast = i * base\nend do\n!$omp end target parallel\n",
                nest(body),
                dice.maybe(50, " nowait"),
            )
        }
        9.. => {
            let body = Body {
                reduces: false,
                has_aggregates: false,
                is_concurrent: true,
                ..for_simd
            };
            let indices = dice.pick(&[
                "j = 1:m, i = 1:n",
                "i = 1:n, j = 1:m",
                "i = n:1:-2, j = 1:m",
            ]);
            let text = text(body);
            format!("do concurrent ({indices})\nblock\ninteger :: t, k\n{text}end block\nend do\n")
        }
        7 => format!(
            "!$omp target{copies}{maps}\n{}!$omp end target\n",
            nest(body)
        ),
        8 => format!(
            "!$omp target{maps}\n{}!$omp end target\n",
            array_statement(dice, output, first)
        ),
    }
}

fn array_statement(dice: &Dice<'_>, output: &Array, input: &Array) -> String {
    let (to, from) = (format!("{}(:, :)", output.name()), input.name());
    match dice.below(5) {
        0 => format!("{to} = {from} + 1\n"),
        1 => format!("where ({from} > 40) {to} = base\n"),
        2 => format!("{to} = cshift({to}, 1, 1)\n"),
        3 => format!(
            "forall (i = 1:n) {} = {}\n",
            output.element("i", "1"),
            output.element("n + 1 - i", "m")
        ),
        _ => format!("total = total + sum(int({from})) + count({to} > {from})\n"),
    }
}
