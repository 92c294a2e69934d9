//! Disguises for a pointer, each of which an analysis of addresses must follow or give up on.

use crate::features::Feature;
use crate::scope::{Allows, Scope};

/// A way to keep the `u32 *` `POINTER` in variables whose names start with `VAR`.
#[derive(Clone, Copy)]
struct Disguise {
    declaration: &'static str,
    store: &'static str,
    /// An expression without side effects that gives the pointer back.
    load: &'static str,
    /// Statements for after the last use.
    release: &'static str,
}

const fn disguise(declaration: &'static str, store: &'static str, load: &'static str) -> Disguise {
    Disguise {
        declaration,
        store,
        load,
        release: "",
    }
}

#[rustfmt::skip]
const IN_LOCALS: [Disguise; 16] = [
    disguise("u32 *VAR;", "VAR = POINTER;", "VAR"),
    disguise("View VAR[2];", "VAR[z].pointer = POINTER;", "VAR[0].pointer"),
    disguise("View VAR_a, VAR;", "VAR_a.length = 1, VAR_a.pointer = POINTER, VAR = VAR_a;", "VAR.pointer"),
    disguise("Slot VAR;", "VAR = slot_of(POINTER, z);", "VAR.pointer"),
    disguise("Slot VAR;", "VAR.bits = (u64)POINTER;", "VAR.pointer"),
    disguise("double VAR;", "VAR = double_of(POINTER);", "pointer_in_double(VAR)"),
    disguise("u64 VAR;", "VAR = (u64)POINTER;", "((u32 *)VAR)"),
    disguise("u64 VAR;", "VAR = (u64)POINTER | KEY % 4;", "((u32 *)(VAR & ~3ul))"),
    disguise("u64 VAR;", "VAR = ~(u64)POINTER + z;", "((u32 *)~VAR)"),
    disguise("char VAR[11];", "u32 *VAR_a = POINTER;\nmemcpy(VAR + 3, &VAR_a, 8);", "pointer_in_bytes(VAR + 3)"),
    disguise("u32 *VAR;", "u32 *VAR_a = POINTER;\nCOPY_IN_PIECES(VAR, VAR_a, WIDTH);", "VAR"),
    disguise("u32 VAR[2];", "VAR[0] = (u64)POINTER, VAR[1] = (u64)POINTER >> 32;", "((u32 *)((u64)VAR[1] << 32 | VAR[0]))"),
    disguise("u32 *VAR;", "VAR = POINTER + 1;", "(VAR - 1)"),
    disguise("char *VAR;", "VAR = (char *)POINTER + 2;", "((u32 *)(VAR - 2 + z))"),
    disguise("u64 VAR, VAR_base[1];", "VAR = (u64)POINTER - (u64)VAR_base;", "((u32 *)((u64)VAR_base + VAR))"),
    disguise("u32 *VAR_a, **VAR;", "VAR_a = POINTER, VAR = &VAR_a + z;", "(*VAR)"),
];
#[rustfmt::skip]
const IN_OBJECTS: [Disguise; 3] = [
    disguise("Offset VAR;", "VAR = POINTER;", "VAR.get()"),
    disguise("u32 &VAR = *POINTER;", "", "(&VAR)"),
    disguise("auto VAR = [kept = POINTER] { return kept; };", "", "VAR()"),
];
#[rustfmt::skip]
const IN_STANDARD_TYPES: [Disguise; 5] = [
    disguise("std::variant<double, u32 *> VAR;", "VAR = POINTER;", "(*std::get_if<1>(&VAR))"),
    disguise("std::variant<double, u32 *> VAR;", "VAR = [](u32 *kept) { return decltype(VAR)(kept); }(POINTER);", "(*std::get_if<1>(&VAR))"),
    disguise("std::optional<u32 *> VAR;", "VAR = POINTER;", "(*VAR)"),
    disguise("std::tuple<char, u32 *> VAR;", "VAR = std::make_tuple('a', POINTER);", "std::get<1>(VAR)"),
    disguise("std::unique_ptr<u32, KeepAlive> VAR;", "VAR.reset(POINTER);", "VAR.get()"),
];
/// An address differs between runs, so it must not stay in the cells.
const IN_MAPPED_MEMORY: Disguise = Disguise {
    release: "keep_in_cells(CELLS, 0);",
    ..disguise(
        "",
        "keep_in_cells(CELLS, POINTER);",
        "pointer_in_cells(CELLS + z)",
    )
};
const ON_HEAP: Disguise = Disguise {
    release: "free(VAR);",
    ..disguise(
        "View *VAR = (View *)malloc(sizeof(View));",
        "VAR->pointer = POINTER;",
        "VAR[z].pointer",
    )
};
/// Its declaration stands outside the function.
const IN_GLOBAL: Disguise = disguise(
    "static View VAR[2];",
    "VAR[1].pointer = POINTER;",
    "VAR[1 + z].pointer",
);
const THROUGH_REDUCTION: Disguise = disguise(
    "u64 VAR = 0;",
    "#pragma omp parallel for reduction(| : VAR)\n\
     for (int e = 0; e < 3; e++) VAR |= e == 2 ? (u64)POINTER : 0;",
    "((u32 *)VAR)",
);

/// The code that keeps a pointer in disguise.
#[derive(Default)]
pub struct Disguised {
    pub declarations: String,
    /// Statements that follow the declarations.
    pub store: String,
    /// An expression for the pointer, which any thread that sees the declarations may evaluate.
    pub pointer: String,
    /// Statements for after the last use.
    pub release: String,
}

impl Disguised {
    /// `pointer` in up to two disguises, in code that any number of threads may be running.
    pub fn new(scope: &Scope<'_>, pointer: &str) -> Self {
        Self::layered(scope, pointer, &[])
    }

    /// The same for a statement that one thread runs, which can also use memory that is not its own.
    pub fn in_serial_code(scope: &Scope<'_>, pointer: &str) -> Self {
        let mut more = vec![IN_MAPPED_MEMORY; 4];
        if scope.runs_alone {
            more.extend([IN_GLOBAL; 3]);
        }
        if scope.allows == Allows::Everything {
            more.extend([ON_HEAP, THROUGH_REDUCTION]);
        }
        Self::layered(scope, pointer, &more)
    }

    /// `pointer` in one disguise, whose declarations may precede what it points to.
    pub fn declared_ahead(scope: &Scope<'_>, pointer: &str) -> Self {
        let scope = scope.part("disguise", 0);
        let mut disguises = in_variables(&scope);
        disguises.retain(|it| !it.declaration.contains("POINTER"));
        scope.dice.pick(&disguises).apply(&scope, pointer)
    }

    /// All that must precede the first use.
    pub fn setup(&self) -> String {
        format!("{}{}", self.declarations, self.store)
    }

    fn layered(scope: &Scope<'_>, pointer: &str, more: &[Disguise]) -> Self {
        let mut all = Self {
            pointer: format!("({pointer})"),
            ..Self::default()
        };
        for (index, percent) in [60, 25].into_iter().enumerate() {
            let scope = scope.part("disguise", index);
            if scope.uses(Feature::Disguises, percent) {
                let disguises = [&in_variables(&scope), more].concat();
                let layer = scope.dice.pick(&disguises).apply(&scope, &all.pointer);
                all.store += &layer.setup();
                all.release += &layer.release;
                all.pointer = layer.pointer;
            }
        }
        all
    }
}

fn in_variables(scope: &Scope<'_>) -> Vec<Disguise> {
    let mut disguises = IN_LOCALS.to_vec();
    if scope.unit.is_cxx {
        disguises.extend(IN_OBJECTS);
    }
    if scope.has_standard_types() {
        disguises.extend([IN_STANDARD_TYPES; 2].concat());
    }
    disguises
}

impl Disguise {
    fn apply(self, scope: &Scope<'_>, pointer: &str) -> Disguised {
        let (name, piece) = (scope.unit.name("v"), scope.dice.pick(&["4", "2", "1"]));
        let cells = scope.take_cells(if self.store.contains("CELLS") { 3 } else { 0 });
        let expand = |text: &str| {
            let text = text.replace("VAR", &name).replace("KEY", &scope.key);
            let text = text.replace("WIDTH", piece).replace("CELLS", &cells);
            text.replace("POINTER", pointer)
        };
        let lines = |text: &str| expand(text).lines().flat_map(|it| [it, "\n"]).collect();
        let mut declarations: String = lines(self.declaration);
        if declarations.starts_with("static") {
            scope.define(&std::mem::take(&mut declarations));
        }
        Disguised {
            declarations,
            store: lines(self.store),
            pointer: expand(self.load),
            release: lines(self.release),
        }
    }
}
