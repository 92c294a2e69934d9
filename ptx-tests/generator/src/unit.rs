//! What the statements of one program share: names, files, and functions that any kernel may call.

use crate::dice::Dice;
use crate::features::Feature;
use crate::files::{File, Files};
use crate::pointers::Disguised;
use crate::routes::Parameter::Plain;
use crate::routes::{Callee, Parameter};
use crate::scope::Scope;
use crate::{serial, team};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// Functions that any kernel may call, so that one function is reached in several contexts. Of each
/// four, two are for a whole team and two have long loops.
pub const FUNCTIONS: usize = 16;
const LONG_ROOM: usize = 60;
const PARAMETERS: [(Parameter, &str); 6] = [
    (Plain("u32 *"), "o"),
    (Plain("int"), "z"),
    (Plain("u32"), "key"),
    (Plain("int"), "level"),
    (Plain("u32 *"), "counter"),
    (Plain("int"), "again"),
];

/// One program while it is being written.
pub struct Unit<'a> {
    pub is_cxx: bool,
    /// Whether it may use the templates of the C++ library.
    pub has_standard_types: bool,
    pub without: &'a [Feature],
    pub files: RefCell<Files>,
    /// Every file costs three runs of clang, so most programs have few.
    program_files: usize,
    has_libraries: bool,
    dice: Dice<'a>,
    names: Cell<usize>,
    /// How many cells each function has that has been called.
    functions: RefCell<BTreeMap<usize, usize>>,
}

impl<'a> Unit<'a> {
    pub fn new(dice: Dice<'a>, without: &'a [Feature]) -> Self {
        let is_cxx = dice.chance(50);
        Self {
            is_cxx,
            has_standard_types: dice.chance(30) && is_cxx,
            program_files: dice.pick(&[1, 2, 2, 3]),
            has_libraries: dice.chance(25) && !without.contains(&Feature::Libraries),
            without,
            files: RefCell::default(),
            dice,
            names: Cell::new(0),
            functions: RefCell::default(),
        }
    }

    /// A name that no other variable has.
    pub fn name(&self, stem: &str) -> String {
        self.names.set(self.names.get() + 1);
        format!("{stem}{}", self.names.get())
    }

    pub fn names<const COUNT: usize>(&self, stem: &str) -> [String; COUNT] {
        std::array::from_fn(|_| self.name(stem))
    }

    /// One of the executable's files.
    pub fn program_file(&self, dice: &Dice<'_>) -> File {
        File::Program(dice.below(self.program_files))
    }

    /// One of the executable's files, or a shared library.
    pub fn any_file(&self, dice: &Dice<'_>) -> File {
        let (file, library) = (self.program_file(dice), File::Library(dice.below(2)));
        match dice.chance(60) && self.has_libraries {
            true => library,
            false => file,
        }
    }

    /// Defines a function in `file` that any file may call.
    pub fn export(&self, file: File, name: &str, head: &str, body: &str) {
        self.files.borrow_mut().export(file, name, head, body);
    }

    /// A call of one of the shared functions, or nothing if none suits.
    pub fn call(&'a self, scope: &Scope<'_>, by_whole_team: bool) -> String {
        let suits = |number: &usize| {
            is_for_team(*number) == by_whole_team
                && (!is_long(*number) || scope.room >= LONG_ROOM / 2)
        };
        let suitable: Vec<_> = (0..scope.callable).filter(suits).collect();
        if suitable.is_empty() {
            return String::new();
        }
        let number = scope.dice.pick(&suitable);
        let known = self.functions.borrow().get(&number).copied();
        let count = known.unwrap_or_else(|| self.define_function(number));
        self.functions.borrow_mut().insert(number, count);
        let cells = Disguised::new(&scope.part("cells", 0), &scope.take_cells(count));
        let counter = scope.newest_counters().next().cloned();
        let counter = counter.unwrap_or_else(|| scope.cell());
        let counter = Disguised::new(scope, &format!("&{counter}"));
        let callee = Callee {
            name: &format!("f{number}"),
            parameters: &PARAMETERS,
        };
        let key = scope.value();
        let arguments = [
            &cells.pointer,
            "z",
            &key,
            &scope.level,
            &counter.pointer,
            "1",
        ];
        cells.setup() + &counter.setup() + &callee.call(scope, &arguments, 30)
    }

    /// Returns the number of its cells.
    fn define_function(&'a self, number: usize) -> usize {
        let (dice, name) = (self.dice.part("function", number), format!("f{number}"));
        let mut scope = Scope {
            file: self.program_file(&dice),
            level: "level".into(),
            room: if is_long(number) { LONG_ROOM } else { 3 },
            depth: 1 + u32::from(is_long(number)),
            callable: number,
            declares_on_device: true,
            ..Scope::new(self, dice.part("body", 0))
        };
        scope
            .counters
            .extend(dice.chance(60).then(|| "(*counter)".to_owned()));
        let mut body = match is_for_team(number) {
            true => team::statements(&scope, false).inside,
            false => serial::statements(&scope),
        };
        let mut cells = scope.cells.used.get();
        if dice.chance(12) {
            let call = format!("{name}(o + {cells}, z, key + 1, level, counter, again - 1);");
            body = format!("if (again + z) {call}\n{body}");
            cells *= 2;
        }
        let attribute = dice.maybe(50, "__attribute__((noinline)) ");
        let callee = Callee {
            name: &name,
            parameters: &PARAMETERS,
        };
        let head = format!("{attribute}void {name}({})", callee.parameter_list());
        self.export(scope.file, &name, &head, &body);
        cells
    }
}

fn is_for_team(function: usize) -> bool {
    function % 2 == 1
}

fn is_long(function: usize) -> bool {
    function % 4 >= 2
}
