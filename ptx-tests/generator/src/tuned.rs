//! Kernels of the plain shapes that the link step rewrites for speed, which the other statements seldom have.

use crate::scope::{Scope, directive};

type Write = fn(&Scope<'_>) -> String;

/// The body of a host function that launches such a kernel.
pub fn kernel(scope: &Scope<'_>) -> String {
    let kinds: [(usize, Write); 3] = [(3, rows), (3, counts), (1, structs)];
    scope.dice.kind(&kinds)(scope)
}

/// Declares `name` for `count` new cells, which start with different values.
fn array(scope: &Scope<'_>, name: &str, count: usize) -> String {
    let cells = scope.take_cells(count);
    format!(
        "u32 *{name} = {cells};\nfor (int i = 0; i < {count}; i++) {name}[i] = mix(key, i) >> 8;\n"
    )
}

/// One of `constructs` under `target`, which maps all cells.
fn target(scope: &Scope<'_>, constructs: &[&str], clauses: &str) -> String {
    let dice = &scope.part("target", 0).dice;
    let limit = format!(
        "thread_limit({})",
        scope.number(dice.pick(&[64, 32, 40, 1, 256]))
    );
    let [limit, teams] = [dice.maybe(30, limit), dice.maybe(20, "num_teams(3)")];
    directive(&[
        "target teams",
        dice.pick(constructs),
        "map(o[:CELLS])",
        clauses,
        &limit,
        &teams,
    ])
}

/// Inner `simd` loops along rows, between statements that read and write those rows.
fn rows(scope: &Scope<'_>) -> String {
    let (count, width) = (
        scope.dice.pick(&[5, 1, 37]),
        scope.dice.pick(&[70, 33, 32, 31, 65, 129]),
    );
    let mut body = String::new();
    for index in 0..3 {
        let dice = &scope.part("step", index).dice;
        body += dice.pick(&[
            "",
            "s += row[w / 2];\n",
            "row[0] ^= s;\n",
            "if (s & 1) totals[r] += s;\n",
        ]);
        if !dice.is_present(if index == 0 { 100 } else { 40 }) {
            continue;
        }
        // Each dependence between iterations goes forward in the text.
        let store = dice.pick(&[
            "",
            "row[x] += t;",
            "row[x] = row[x + 1] ^ t;",
            "row[x + 1] = t + x; v = row[x];",
        ]);
        let (operator, update) = dice.pick(&[
            ("+", "s += v;"),
            ("^", "s ^= v;"),
            ("max", "s = s > v ? s : v;"),
            ("+", "if (v & 2) s -= v;"),
        ]);
        let first = if store.contains("v =") { "0" } else { "row[x]" };
        let index_type = dice.pick(&["int", "long", "unsigned"]);
        body += &format!(
            "t = s;\n#pragma omp simd reduction({operator} : s)\n\
             for ({index_type} x = 0; x < w - 1; x++) {{ u32 v = {first}; {store} {update} }}\n"
        );
    }
    let constructs = ["distribute parallel for", "distribute"];
    format!(
        "{}{}int w = {width} + z;\n{}for (int r = 0; r < {}; r++) {{\n\
         u32 *row = grid + r * w, s = r, t;\n{body}totals[r] += s;\n}}\n",
        array(scope, "grid", count * width),
        array(scope, "totals", count),
        target(scope, &constructs, ""),
        scope.number(count as i64),
    )
}

/// Updates of a small array and of a scalar, by atomics or under `reduction`.
fn counts(scope: &Scope<'_>) -> String {
    let dice = &scope.dice;
    let (count, bins) = (dice.pick(&[500, 1, 33]), dice.pick(&[40, 3, 256, 3000]));
    let (sign, operator) = dice.pick(&[("+", "+"), ("-", "+"), ("^", "^"), ("|", "|"), ("&", "&")]);
    let (mut clauses, mut atomic) = (format!("reduction({operator} : bins[:{bins}], total)"), "");
    if bins > 256 || dice.chance(50) {
        (clauses, atomic) = ("map(total)".to_owned(), "#pragma omp atomic\n");
    }
    let index = dice.pick(&[
        format!("keys[i] % {bins}"),
        format!("(int)(keys[i] % ({bins} + z))"),
    ]);
    let scalar = dice.maybe(60, format!("{atomic}total {sign}= keys[i] | i;\n"));
    let own = dice.maybe(40, "keys[i] += i;\n");
    let constructs = [
        "distribute parallel for",
        "distribute parallel for schedule(dynamic, 3)",
        "distribute",
    ];
    format!(
        "{}u32 bins[{bins}], total = key;\nfor (int i = 0; i < {bins}; i++) bins[i] = mix(key, i);\n\
         {}for (int i = 0; i < {}; i++) {{\n{atomic}bins[{index}] {sign}= mix(key, i);\n{own}{scalar}}}\n{}",
        array(scope, "keys", count),
        target(scope, &constructs, &clauses),
        scope.number(count as i64),
        scope.observe("total + weigh_bytes(bins, sizeof bins)"),
    )
}

/// Structs of 16 bytes at any alignment, and a `firstprivate` table.
fn structs(scope: &Scope<'_>) -> String {
    let (count, shift) = (scope.dice.pick(&[200, 1, 33]), scope.dice.below(4));
    let constructs = ["distribute parallel for", "distribute", "loop"];
    format!(
        "{}typedef struct {{ u32 x, y, z, w; }} Four;\nFour *points = (Four *)(words + {shift});\n\
         u32 table[40];\nfor (int i = 0; i < 40; i++) table[i] = mix(key, i);\n\
         {}for (int i = 0; i < {}; i++) {{\nFour old = points[i], turned = {{old.y, old.z, old.w, table[old.x % 40]}};\n\
         points[i] = turned;\n}}\n",
        array(scope, "words", 4 * count + shift),
        target(scope, &constructs, "firstprivate(table)"),
        scope.number(count as i64),
    )
}
