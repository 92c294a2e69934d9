//! Variables of many types: locals, and those in a construct's data clauses.

use crate::features::Feature;
use crate::pointers::Disguised;
use crate::scope::Scope;

/// Code for a variable `VAR`, in which `KEY` is a hash.
struct Template {
    /// Gives it a value.
    declaration: &'static str,
    /// A `u32` that depends on it.
    read: &'static str,
}

const fn template(declaration: &'static str, read: &'static str) -> Template {
    Template { declaration, read }
}

/// The host may declare these too, and a kernel copies them.
const VALUES: [Template; 10] = [
    template("u32 VAR = KEY + 1;", "VAR"),
    template("unsigned char VAR = KEY;", "VAR"),
    template("double VAR = KEY % 1000;", "(u32)VAR"),
    template("u32 VAR[3] = {KEY, 5, 6};", "VAR[KEY % 3]"),
    template("u32 VAR[40];\nfill(VAR, 40, KEY);", "VAR[KEY % 40]"),
    template("Tally VAR = tally(KEY);", "weigh_tally(VAR)"),
    template(
        "Vector VAR = {(float)(KEY % 99), 2, 3};",
        "weigh_vector(VAR)",
    ),
    template(
        "Odd VAR = {{1, 2, (unsigned char)KEY}};",
        "VAR.byte[KEY % 3]",
    ),
    template("Wide VAR = {{KEY, 1, 2, 3, 4, 5}};", "spoil_wide(VAR, KEY)"),
    template(
        "unsigned __int128 VAR = (unsigned __int128)KEY << 50;",
        "(u32)(VAR >> 55)",
    ),
];
/// These hold addresses or depend on them.
const LOCALS: [Template; 3] = [
    template("u32 VAR_of[2] = {KEY, 3}, *VAR = VAR_of + KEY % 2;", "*VAR"),
    template(
        "Aligned VAR = {{KEY, 9}};",
        "VAR.word[KEY % 2] + (u32)((u64)&VAR + z) % 64",
    ),
    template(
        "u32 VAR_a = KEY, VAR_b = 7, *VAR[2] = {&VAR_a, &VAR_b};",
        "*VAR[KEY % 2]",
    ),
];
const CXX_LOCALS: [Template; 4] = [
    template("Box VAR(KEY);", "unbox(VAR)"),
    template("const Array<u64, 3> VAR = {{KEY, 2, 3}};", "(u32)VAR[KEY]"),
    template(
        "u32 VAR_of = KEY;\nauto VAR = [=](auto key) { return VAR_of ^ key; };",
        "VAR(KEY)",
    ),
    template(
        "Polygon<3> VAR_a(KEY);\nPolygon<4> VAR_b(5);\n\
         const Shape *VAR = KEY % 2 ? (Shape *)&VAR_a : &VAR_b;",
        "VAR->area(KEY)",
    ),
];

/// A declaration, an operator, an update and a way to read the result. All are exact in any order.
type Reduction = [&'static str; 4];
const WHOLE: &str = "weigh_bytes(&VAR, sizeof VAR)";
const REDUCTIONS: [Reduction; 19] = [
    ["u32 VAR = 7", "+", "VAR += KEY", "VAR"],
    ["double VAR = 2", "+", "VAR += KEY % 256", "(u32)VAR"],
    ["float VAR = 2", "+", "VAR += KEY % 16", "(u32)VAR"],
    ["u64 VAR = 7", "+", "VAR += (u64)KEY << 9", WHOLE],
    [
        "double VAR = 1",
        "max",
        "VAR = VAR > KEY ? VAR : KEY",
        "(u32)VAR",
    ],
    [
        "int VAR = 1 << 30",
        "min",
        "VAR = VAR < (int)KEY ? VAR : (int)KEY",
        "VAR",
    ],
    ["unsigned short VAR = 3", "+", "VAR += KEY", "VAR"],
    ["unsigned char VAR = 3", "^", "VAR ^= KEY", "VAR"],
    ["u32 VAR = 3", "*", "VAR *= KEY | 1", "VAR"],
    [
        "u64 VAR = 0",
        "|",
        "VAR |= (u64)(KEY % 7 == 0) << KEY % 61",
        WHOLE,
    ],
    ["char VAR = 1", "&&", "VAR = VAR && KEY % 90", "VAR"],
    ["u32 VAR[4] = {1, 2}", "+", "VAR[KEY % 4] += KEY", WHOLE],
    [
        "unsigned short VAR[3] = {1}",
        "+",
        "VAR[KEY % 3] += KEY",
        WHOLE,
    ],
    ["u64 VAR[20] = {1}", "^", "VAR[KEY % 20] ^= KEY", WHOLE],
    [
        "Tally VAR = tally(2)",
        "join",
        "VAR = join_tallies(VAR, tally(KEY))",
        "weigh_tally(VAR)",
    ],
    [
        "Vector VAR = {1, 2, 3}",
        "join",
        "VAR.x += KEY % 8, VAR.z += 1",
        "weigh_vector(VAR)",
    ],
    ["Odd VAR = {{1}}", "join", "VAR.byte[KEY % 7] += KEY", WHOLE],
    [
        "Wide VAR = {{1}}",
        "join",
        "VAR.word[KEY % 6] += KEY",
        WHOLE,
    ],
    [
        "Aligned VAR = {{1}}",
        "join",
        "VAR.word[KEY % 2] += KEY",
        "mix(VAR.word[0], VAR.word[1])",
    ],
];
const SECTION: Reduction = [
    "u32 VAR[5] = {1, 2, 3}",
    "+",
    "VAR[1 + KEY % 3] += KEY",
    WHOLE,
];
const CXX_REDUCTION: Reduction = ["Shorts VAR = {{1}}", "join", "VAR[KEY] += KEY", WHOLE];
/// These point into themselves, so no clause could map them.
const OBJECT_REDUCTIONS: [Reduction; 2] = [
    [
        "Buffer VAR",
        "join",
        "VAR.words[KEY % 3] += KEY",
        "weigh_bytes(VAR.own, 12)",
    ],
    [
        "Box VAR(4)",
        "join",
        "VAR = Box(VAR.get() + KEY)",
        "VAR.get()",
    ],
];

/// A new variable's declaration, and an expression that reads it.
fn declare(scope: &Scope<'_>, template: &Template) -> (String, String, String) {
    let name = scope.unit.name("v");
    let declaration = template.declaration.replace("VAR", &name);
    let declaration = declaration.replace("KEY", &scope.key) + "\n";
    (declaration, template.read.replace("VAR", &name), name)
}

/// Declares a variable that the host and the device can both hold, and makes it readable.
pub fn value(scope: &mut Scope<'_>) -> String {
    let (declaration, read, _) = declare(scope, &VALUES[scope.dice.below(VALUES.len())]);
    scope.readable.push(read);
    declaration
}

/// Declares a variable of device code, and makes it readable.
pub fn local(scope: &mut Scope<'_>) -> String {
    let cxx = CXX_LOCALS
        .iter()
        .chain(&CXX_LOCALS)
        .filter(|_| scope.unit.is_cxx);
    let all: Vec<_> = VALUES.iter().chain(&LOCALS).chain(cxx).collect();
    let (mut declaration, mut read, name) = declare(scope, scope.dice.pick(&all));
    if scope.dice.chance(35) {
        let copy = format!("{name}_copy");
        let address = Disguised::new(scope, &format!("&{copy}"));
        declaration += &format!("u32 {copy} = {};\n{}", scope.expand(&read), address.setup());
        read = format!("*{}", address.pointer);
    }
    scope.readable.push(read);
    declaration
}

/// Declares a variable for threads to add to. Returns the declaration, the counter and its name.
pub fn counter(scope: &Scope<'_>, may_hold_address: bool) -> (String, String, String) {
    const COUNTERS: [Template; 5] = [
        template("u32 VAR = 1;", "VAR"),
        template("u32 VAR[3] = {1, 2, KEY};", "VAR[2]"),
        template("Tally VAR = tally(KEY);", "VAR.bits"),
        template("u32 VAR_of = KEY, *VAR = &VAR_of;", "(*VAR)"),
        template(
            "u32 VAR_of[70];\nfill(VAR_of, 70, KEY);\nu32 *VAR = VAR_of + 60 + z;",
            "VAR[3]",
        ),
    ];
    let kinds = if may_hold_address { COUNTERS.len() } else { 3 };
    declare(scope, &COUNTERS[scope.dice.below(kinds)])
}

/// Declares a variable that is no `u32` for threads to update. Returns the declaration, an expression
/// that reads it, and its name.
pub fn other_counter(scope: &mut Scope<'_>) -> (String, String, String) {
    // Each update gives the same result in any order.
    const COUNTERS: [(Template, &str); 8] = [
        (
            template("u64 VAR = 1;", "fold(VAR)"),
            "VAR += (u64)KEY << 9",
        ),
        (
            template("double VAR = 1;", "(u32)VAR"),
            "VAR -= -(double)(KEY % 9)",
        ),
        (
            template("unsigned char VAR = KEY;", "VAR"),
            "VAR += (unsigned char)KEY",
        ),
        (
            template("unsigned short VAR = KEY;", "VAR"),
            "VAR ^= (unsigned short)KEY",
        ),
        (template("short VAR = 2;", "VAR"), "VAR += (short)(KEY % 5)"),
        (
            template("signed char VAR = 0;", "VAR"),
            "VAR |= 1 << KEY % 7",
        ),
        (
            template("unsigned short VAR[3] = {1, 2, 3};", WHOLE),
            "VAR[KEY % 3] += KEY",
        ),
        (template("Odd VAR = {{1}};", WHOLE), "VAR.byte[KEY % 7]++"),
    ];
    let kinds = if scope.has(Feature::NarrowAtomics) {
        COUNTERS.len()
    } else {
        2
    };
    let (template, update) = &COUNTERS[scope.dice.below(kinds)];
    let (declaration, read, name) = declare(scope, template);
    scope.atomic_updates.push(update.replace("VAR", &name));
    (declaration, read, name)
}

/// An `allocate` directive for the local `name`, or nothing. GCC 12 does not have the directive.
pub fn allocate(scope: &Scope<'_>, name: &str) -> String {
    let memory = scope.dice.pick(&[
        "default",
        "pteam",
        "thread",
        "cgroup",
        "low_lat",
        "large_cap",
    ]);
    match scope.uses(Feature::Allocate, 70) {
        true => format!(
            "#ifdef __clang__\n#pragma omp allocate({name}) allocator(omp_{memory}_mem_alloc)\n#endif\n"
        ),
        false => String::new(),
    }
}

/// A data-sharing clause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Reduction,
    Private,
    First,
    Last,
    Conditional,
    Linear,
}

/// The variables in the data clauses of one loop.
#[derive(Default)]
pub struct Variables {
    pub declarations: String,
    /// All but the reductions.
    pub clauses: String,
    pub reductions: String,
    /// Those whose values come back, each after a comma.
    pub results: String,
    /// Statements for after the loop.
    pub observations: String,
    /// Statements for each iteration, in which `KEY` is its key and `NUMBER` its number.
    updates: String,
    readable: Vec<String>,
    partial_sums: Vec<String>,
}

impl Variables {
    /// Some variables for a loop of `trips` iterations under `construct`, which takes the `permitted` clauses.
    pub fn new(scope: &Scope<'_>, construct: &str, permitted: &[Sharing], trips: usize) -> Self {
        let mut variables = Self::default();
        for (index, percent) in [55, 35, 20].into_iter().enumerate() {
            let scope = scope.part("variable", index);
            if !permitted.is_empty() && scope.dice.is_present(percent) {
                let weighted = [&permitted[..1], &permitted[..1], permitted].concat();
                match scope.dice.pick(&weighted) {
                    // Without an iteration, the value that these leave is unspecified.
                    Sharing::Last | Sharing::Conditional | Sharing::Linear if trips == 0 => {}
                    Sharing::Reduction => variables.add_reduction(&scope, construct),
                    sharing => variables.add(&scope, sharing),
                }
            }
        }
        variables
    }

    fn add(&mut self, scope: &Scope<'_>, sharing: Sharing) {
        if sharing == Sharing::First {
            let (declaration, read, name) = declare(scope, &VALUES[scope.dice.below(VALUES.len())]);
            self.declarations += &declaration;
            self.clauses += &format!(" firstprivate({name})");
            self.readable.push(read);
            return;
        }
        let name = scope.unit.name("v");
        let [declaration, clause, update, read] = match sharing {
            Sharing::Last if scope.dice.chance(35) => [
                "Wide VAR = {{0}}",
                "lastprivate(VAR)",
                "for (int w = 0; w < 6; w++) VAR.word[w] = KEY + w",
                WHOLE,
            ],
            Sharing::Last => ["u32 VAR = 1", "lastprivate(VAR)", "VAR = KEY", "VAR"],
            Sharing::Conditional => [
                "u32 VAR = 1",
                "lastprivate(conditional : VAR)",
                "if (NUMBER % 7 == 0) VAR = KEY",
                "VAR",
            ],
            Sharing::Linear => [
                "int VAR = 4",
                "linear(VAR : 3)",
                "CELL += VAR, VAR += 3",
                "VAR",
            ],
            _ if scope.dice.chance(60) => {
                // Without OpenMP the loop does change the original.
                self.observations += &format!("UNLESS({name} == 5) {} = 1;\n", scope.cell());
                ["u32 VAR = 5", "private(VAR)", "VAR = KEY, CELL += VAR", ""]
            }
            _ => [
                "u32 VAR[2]",
                "private(VAR)",
                "fill(VAR, 2, KEY), CELL += VAR[KEY % 2]",
                "",
            ],
        };
        self.clauses += &format!(" {}", clause.replace("VAR", &name));
        self.add_code(scope, &name, [declaration, update, read]);
    }

    /// Adds a position that each thread seeks once and then steps, so its iterations must be consecutive.
    pub fn add_cursor(&mut self, scope: &Scope<'_>) {
        let name = scope.unit.name("v");
        self.clauses += &format!(" firstprivate({name})");
        let update = "if (VAR < 0) VAR = NUMBER;\nCELL += VAR++";
        self.add_code(
            &scope.part("cursor", 0),
            &name,
            ["int VAR = -1", update, ""],
        );
    }

    /// Adds a clause of `parallel` that reads a variable, which one of `trips` iterations overwrites.
    pub fn add_overwritten_clause(&mut self, scope: &Scope<'_>, trips: usize) {
        let (scope, name) = (scope.part("clause", 0), scope.unit.name("v"));
        let (clause, before, after) = scope.dice.pick(&[
            ("num_threads(VAR[0])", 64, 1),
            ("num_threads(VAR[0])", 3, 40),
            ("if(parallel : VAR[0])", 1, 0),
            ("if(parallel : VAR[0])", 0, 1),
        ]);
        self.clauses += &format!(" {}", clause.replace("VAR", &name));
        let declaration = format!("int VAR[1] = {{{before}}}");
        let update = format!(
            "if (NUMBER == {}) VAR[0] = {after}",
            scope.dice.below(trips.max(1))
        );
        self.add_code(&scope, &name, [&declaration, &update, "VAR[0]"]);
    }

    fn add_reduction(&mut self, scope: &Scope<'_>, construct: &str) {
        let suits_gcc = !scope.has(Feature::BeyondGcc);
        if suits_gcc && construct == "taskloop" {
            return;
        }
        let has_lanes = construct.ends_with("simd") || construct.ends_with("loop");
        let name = &scope.unit.name("v");
        let has_objects =
            scope.unit.is_cxx && scope.declares_on_device && scope.has(Feature::ObjectReductions);
        let (reduction, range) = match scope.dice.below(14) {
            10 if !(suits_gcc && has_lanes) => (SECTION, "[1:3]"),
            12 | 13 if has_objects => (scope.dice.pick(&OBJECT_REDUCTIONS), ""),
            11 if scope.unit.is_cxx => (CXX_REDUCTION, ""),
            0..4 => (scope.dice.pick(&REDUCTIONS[..3]), ""),
            _ => (scope.dice.pick(&REDUCTIONS), ""),
        };
        let [declaration, operator, update, read] = reduction;
        self.reductions += &format!(" reduction({operator} : {name}{range})");
        if reduction == REDUCTIONS[0] {
            self.partial_sums.push(name.to_owned());
        }
        self.add_code(scope, name, [declaration, update, read]);
    }

    fn add_code(&mut self, scope: &Scope<'_>, name: &str, code: [&str; 3]) {
        let [declaration, update, read] = code.map(|text| text.replace("VAR", name));
        self.declarations += &format!("{declaration};\n");
        if scope
            .part("address", 0)
            .uses(Feature::AddressedVariables, 35)
        {
            self.declarations += &format!("look_at(&{name});\n");
        }
        self.updates += &format!("{update};\n");
        if !read.is_empty() {
            self.results += &format!(", {name}");
            self.observations += &scope.observe(&read);
        }
    }

    /// Brings the variables into the scope of iteration `number`, and returns the code that updates them.
    pub fn enter(&self, body: &mut Scope<'_>, number: &str) -> String {
        body.readable.extend(self.readable.iter().cloned());
        body.partial_sums.extend(self.partial_sums.iter().cloned());
        body.expand(&self.updates.replace("NUMBER", number))
    }
}
