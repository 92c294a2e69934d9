//! What a generated statement may use, and where its results go.
//!
//! A kernel's results are an array of cells. Each execution of a statement has cells of its own, so
//! there are no races, and a statement that runs too often or too seldom changes a cell.

use crate::dice::Dice;
use crate::features::Feature;
use crate::files::File;
use crate::unit::{FUNCTIONS, Unit};
use std::cell::Cell;
use std::rc::Rc;

/// Which constructs OpenMP allows at a place, from fewest to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allows {
    /// None, and no routine: the body of `simd` or `loop`.
    Nothing,
    /// Only those that start with `parallel`: directly inside `teams`.
    Regions,
    /// All that do not need the whole team.
    Everything,
}

/// The cells of one execution, which a pointer in the program leads to.
pub struct Cells {
    pub pointer: String,
    pub used: Cell<usize>,
}

impl Cells {
    pub fn at(pointer: &str) -> Rc<Self> {
        Rc::new(Self {
            pointer: pointer.to_owned(),
            used: Cell::new(0),
        })
    }
}

/// A place in a program. The variable `z` is always in scope: it is 0, but no optimizer knows that.
#[derive(Clone)]
pub struct Scope<'a> {
    pub unit: &'a Unit<'a>,
    pub dice: Dice<'a>,
    pub cells: Rc<Cells>,
    /// A variable whose value differs between executions.
    pub key: String,
    /// Expressions that do not change here. `KEY` in one stands for the key where it is used.
    pub readable: Vec<String>,
    /// Variables that other threads may be adding to as well.
    pub counters: Vec<String>,
    /// Atomic updates of variables of other types than `u32`, with `KEY` as above.
    pub atomic_updates: Vec<String>,
    /// Counters that are a reduction's private copies, which no task may name.
    pub partial_sums: Vec<String>,
    /// An expression for the number of enclosing parallel regions.
    pub level: String,
    pub allows: Allows,
    /// About how many iterations the loops here may have in all.
    pub room: usize,
    /// How much deeper statements may nest.
    pub depth: u32,
    /// Functions below this number may be called, which rules out endless recursion.
    pub callable: usize,
    pub file: File,
    /// Whether a declaration here is in device code. Those for a kernel's clauses are the host's.
    pub declares_on_device: bool,
    /// Whether no other execution of the code here can overlap with this one.
    pub runs_alone: bool,
    /// Whether the kernel has `num_teams(1)`.
    pub has_one_team: bool,
    /// Whether this is inside `loop`, where even a parallel region may hold no other construct.
    pub is_concurrent: bool,
    /// clang crashes on some `scan` loops in a task or a lambda, and on some task loops in a lambda.
    pub is_in_task: bool,
    pub is_in_lambda: bool,
}

impl<'a> Scope<'a> {
    /// The start of a host function that launches a kernel.
    pub fn new(unit: &'a Unit<'a>, dice: Dice<'a>) -> Self {
        Self {
            unit,
            dice,
            cells: Cells::at("o"),
            key: "key".into(),
            readable: Vec::new(),
            counters: Vec::new(),
            atomic_updates: Vec::new(),
            partial_sums: Vec::new(),
            level: "0".into(),
            allows: Allows::Everything,
            room: 1,
            depth: 1,
            callable: FUNCTIONS,
            file: File::KERNELS,
            declares_on_device: false,
            runs_alone: false,
            has_one_team: false,
            is_concurrent: false,
            is_in_task: false,
            is_in_lambda: false,
        }
    }

    /// Whether the program may have `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        !self.unit.without.contains(&feature)
    }

    /// Whether to use `feature` here. The dice are thrown even without it, so later choices stay.
    pub fn uses(&self, feature: Feature, percent: usize) -> bool {
        self.dice.chance(percent) && self.has(feature)
    }

    /// Whether code here may use the templates of the C++ library. clang refuses those that a
    /// construct in a `declare target` function is the first to use.
    pub fn has_standard_types(&self) -> bool {
        self.unit.has_standard_types && self.callable == FUNCTIONS
    }

    /// Puts device code before the function that is being written.
    pub fn define(&self, text: &str) {
        self.unit.files.borrow_mut().define(self.file, text);
    }

    /// `template` with the key for `KEY`, and a new cell for each `CELL`.
    pub fn expand(&self, template: &str) -> String {
        let mut text = template.replace("KEY", &self.key);
        while text.contains("CELL") {
            text = text.replacen("CELL", &self.cell(), 1);
        }
        text
    }

    /// The same place with other dice.
    pub fn part(&self, label: &str, index: usize) -> Self {
        Self {
            dice: self.dice.part(label, index),
            ..self.clone()
        }
    }

    /// The body of the statement here. It is the same body whatever kind of statement that is.
    pub fn inner(&self) -> Self {
        Self {
            depth: self.depth.saturating_sub(1),
            ..self.part("body", 0)
        }
    }

    /// The same place, inside one more parallel region.
    pub fn in_region(mut self) -> Self {
        self.level = match self.level.parse::<u32>() {
            Ok(level) => (level + 1).to_string(),
            Err(_) => format!("{} + 1", self.level),
        };
        self.allows = Allows::Everything;
        self.runs_alone = false;
        self
    }

    /// The same place, where only the key and `z` can be named.
    pub fn without_variables(mut self) -> Self {
        self.readable.clear();
        self.counters.clear();
        self.atomic_updates.clear();
        self.partial_sums.clear();
        self
    }

    /// The same place, inside a task.
    pub fn in_task(&self) -> Self {
        Self {
            partial_sums: Vec::new(),
            runs_alone: false,
            is_in_task: true,
            ..self.clone()
        }
    }

    /// The two newest counters and the newest partial sum.
    pub fn newest_counters(&self) -> impl Iterator<Item = &String> {
        let counters = self.counters.iter().rev().take(2);
        counters.chain(self.partial_sums.last())
    }

    /// The address of `count` new cells.
    pub fn take_cells(&self, count: usize) -> String {
        let first = self.cells.used.replace(self.cells.used.get() + count);
        format!("{} + {first}", self.cells.pointer)
    }

    /// A new cell.
    pub fn cell(&self) -> String {
        let index = self.cells.used.replace(self.cells.used.get() + 1);
        format!("{}[{index}]", self.cells.pointer)
    }

    /// A statement that adds `value` to a new cell.
    pub fn observe(&self, value: &str) -> String {
        format!("{} += {value};\n", self.cell())
    }

    /// A statement, for any number of threads, that marks a new cell unless `condition` holds.
    pub fn expect(&self, condition: &str) -> String {
        let cell = self.cell();
        format!("UNLESS({condition}) {{\n#pragma omp atomic write\n{cell} = 1;\n}}\n")
    }

    /// An expression of the key and the newest readable variables.
    pub fn value(&self) -> String {
        let newest = self.readable.iter().rev().take(3);
        let used = newest.filter(|_| self.dice.chance(70));
        let mixed = used.fold("KEY".to_owned(), |all, it| format!("mix({all}, {it})"));
        mixed.replace("KEY", &self.key)
    }

    /// `number` as a constant, or hidden from the optimizer.
    pub fn number(&self, number: i64) -> String {
        match self.dice.chance(45) {
            true => format!("({number} + z)"),
            false => number.to_string(),
        }
    }

    /// The body of a loop of `trips` iterations, numbered by `index`. Each has its own key and cells.
    ///
    /// `write` gets the body's scope and the variable with the number.
    pub fn iterations(
        &self,
        trips: usize,
        index: &str,
        write: impl FnOnce(Scope<'a>, &str) -> String,
    ) -> String {
        let [number, pointer, key] = ["n", "o", "k"].map(|stem| self.unit.name(stem));
        let cells = Cells::at(&pointer);
        let body = Scope {
            cells: cells.clone(),
            key: key.clone(),
            room: (self.room / trips.max(1)).max(1),
            ..self.inner()
        };
        let body = write(body, &number);
        let each = cells.used.get();
        let first = self.take_cells(each * trips);
        format!(
            "{{\nint {number} = {index};\n\
             u32 *{pointer} = {first} + {number} * {each}, {key} = mix({}, {number});\n{body}}}\n",
            self.key
        )
    }
}

/// A directive of those `words` that are not empty.
pub fn directive(words: &[&str]) -> String {
    let words = words.iter().flat_map(|text| text.split_whitespace());
    format!("#pragma omp {}\n", words.collect::<Vec<_>>().join(" "))
}
