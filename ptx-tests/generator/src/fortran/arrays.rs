//! The ways in which an array of `n` by `m` elements can reach a target region.

use crate::dice::Dice;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    ExplicitShape,
    AssumedShape,
    /// An assumed-shape argument that is a section with gaps, or runs backwards.
    Section(&'static str),
    Optional,
    Allocatable,
    Pointer(&'static str),
    InModule,
    Component,
}

/// Of storage with `3 * n` by `2 * m` elements.
const SECTIONS: [&str; 4] = [
    "(:n, :m)",
    "(2::3, ::2)",
    "(n:1:-1, m + 1:)",
    "(::3, 2 * m:1:-2)",
];

pub struct Array {
    number: usize,
    route: Route,
    ty: &'static str,
    /// The lower bound of its first dimension.
    first: i32,
}

impl Array {
    pub fn new(number: usize, dice: &Dice<'_>) -> Self {
        let section = dice.pick(&SECTIONS);
        let routes = [
            Route::ExplicitShape,
            Route::AssumedShape,
            Route::Section(section),
            Route::Optional,
            Route::Allocatable,
            Route::Pointer(section),
            Route::InModule,
            Route::Component,
        ];
        Self {
            number,
            route: dice.pick(&routes),
            ty: dice.pick(&["integer", "real(8)", "integer(2)", "real", "integer(8)"]),
            first: dice.pick(&[1, 0, -3]),
        }
    }

    pub fn suits_do_concurrent(&self) -> bool {
        let is_assumed_shape = matches!(
            self.route,
            Route::AssumedShape | Route::Section(_) | Route::Optional
        );
        self.first == 1 || !is_assumed_shape
    }

    fn variable(&self) -> String {
        format!("a{}", self.number)
    }

    /// How `work` names it.
    pub fn name(&self) -> String {
        self.variable()
            + if self.route == Route::Component {
                "%items"
            } else {
                ""
            }
    }

    /// `row` and `column` count from 1.
    pub fn element(&self, row: &str, column: &str) -> String {
        format!("{}({row} + ({}), {column})", self.name(), self.first - 1)
    }

    fn storage(&self) -> String {
        match self.route {
            Route::Pointer(_) => format!("s{}", self.number),
            _ => self.name(),
        }
    }

    pub fn in_module(&self) -> String {
        let (ty, number) = (self.ty, self.number);
        match self.route {
            Route::InModule => format!("{ty}, allocatable :: a{number}(:, :)\n"),
            Route::Component => format!(
                "type box{number}\ninteger :: tag\n{ty}, allocatable :: items(:, :)\nend type\n"
            ),
            _ => String::new(),
        }
    }

    pub fn parameter(&self) -> String {
        match self.route {
            Route::InModule => String::new(),
            _ => format!(", {}", self.variable()),
        }
    }

    pub fn argument(&self) -> String {
        match self.route {
            Route::Section(section) => self.parameter() + section,
            _ => self.parameter(),
        }
    }

    pub fn in_callee(&self) -> String {
        let (ty, name, first) = (self.ty, self.variable(), self.first);
        let lower = if first == 1 {
            String::new()
        } else {
            first.to_string()
        };
        match self.route {
            Route::ExplicitShape => format!("{ty} :: {name}({first}:n + ({}), m)\n", first - 1),
            Route::AssumedShape | Route::Section(_) => format!("{ty} :: {name}({lower}:, :)\n"),
            Route::Optional => format!("{ty}, optional :: {name}({lower}:, :)\n"),
            Route::Pointer(_) => format!("{ty}, pointer :: {name}(:, :)\n"),
            Route::Allocatable | Route::InModule | Route::Component => self.in_caller(),
        }
    }

    pub fn in_caller(&self) -> String {
        let (ty, name) = (self.ty, self.variable());
        match self.route {
            Route::InModule => String::new(),
            Route::Component => format!("type(box{}) :: {name}\n", self.number),
            Route::Pointer(_) => {
                self.in_callee()
                    + &format!("{ty}, allocatable, target :: {}(:, :)\n", self.storage())
            }
            _ => format!("{ty}, allocatable :: {name}(:, :)\n"),
        }
    }

    pub fn set_up(&self) -> String {
        let (storage, first) = (self.storage(), self.first);
        let (shape, association) = match self.route {
            Route::Section(_) => ("3 * n, 2 * m".into(), String::new()),
            Route::Pointer(section) => (
                "3 * n, 2 * m".into(),
                format!("{}({first}:, 1:) => {storage}{section}\n", self.name()),
            ),
            _ => (format!("{first}:n + ({}), m", first - 1), String::new()),
        };
        format!(
            "allocate ({storage}({shape}))\n\
             {storage}(:, :) = reshape([(scrambled(i, {}), i = 1, size({storage}))], shape({storage}))\n{association}",
            self.number
        )
    }

    pub fn checksum(&self) -> String {
        format!(
            "o({}) = checksum(int({}))\n",
            self.number + 1,
            self.storage()
        )
    }
}
