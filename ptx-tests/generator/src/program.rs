//! A whole generated program: its kernels, and its files with their flags.

use crate::dice::{Choice, ChoiceId, Choices, Dice};
use crate::features::Feature;
use crate::files::File;
use crate::scope::Scope;
use crate::unit::Unit;
use crate::{fortran, kernel};
use devicertl_toolkit::Vendor;
use std::collections::BTreeSet;

/// The flags of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Level {
    /// -O2
    O2,
    /// -O3
    O3,
    /// -O1
    O1,
    /// -O2 -g
    #[value(name = "O2-g")]
    O2Debug,
    /// -O0
    O0,
    /// -O0 -g
    #[value(name = "O0-g")]
    O0Debug,
}

impl Level {
    pub(crate) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::O0 => &["-O0"],
            Self::O0Debug => &["-O0", "-g"],
            Self::O1 => &["-O1"],
            Self::O2 => &["-O2"],
            Self::O2Debug => &["-O2", "-g"],
            Self::O3 => &["-O3"],
        }
    }
}

/// All that a program is made from.
#[derive(Clone, Default)]
pub struct Recipe {
    pub seed: u64,
    pub vendor: Vendor,
    pub is_fortran: bool,
    /// A kernel is the same whatever others the program has.
    pub kernels: Vec<usize>,
    /// For every file. Otherwise the seed chooses for each.
    pub level: Option<Level>,
    pub without: Vec<Feature>,
    /// The choices that get their simplest outcome.
    pub forced: BTreeSet<ChoiceId>,
}

/// A file with device code.
pub struct Source {
    pub name: String,
    pub text: String,
    pub level: Level,
    /// Whether it is built as a shared library.
    pub is_library: bool,
}

pub struct Program {
    pub sources: Vec<Source>,
    /// Names and texts of the headers, and of `main.c`, which has no OpenMP.
    pub support: Vec<(&'static str, String)>,
    pub choices: Vec<Choice>,
}

impl Recipe {
    pub fn program(&self) -> Program {
        let choices = Choices::forcing(&self.forced);
        let dice = Dice::new(&choices, self.seed);
        let (sources, mut support) = match self.is_fortran {
            true => self.fortran_files(dice),
            false => self.files(dice),
        };
        support.push(("main.c", include_str!("../assets/main.c").to_owned()));
        Program {
            sources,
            support,
            choices: choices.made(),
        }
    }

    fn fortran_files(&self, dice: Dice<'_>) -> (Vec<Source>, Vec<(&'static str, String)>) {
        let kernels = self
            .kernels
            .iter()
            .map(|&it| fortran::kernel(it, &dice.part("kernel", it)));
        let list = self
            .kernels
            .iter()
            .map(|it| format!("KERNEL({it}, {})\n", fortran::CELLS));
        let source = Source {
            name: "kernels.f90".into(),
            text: fortran::HELPERS.to_owned() + &String::from_iter(kernels),
            level: (self.level)
                .unwrap_or_else(|| dice.pick(<Level as clap::ValueEnum>::value_variants())),
            is_library: false,
        };
        (vec![source], vec![("list.h", list.collect())])
    }

    fn files(&self, dice: Dice<'_>) -> (Vec<Source>, Vec<(&'static str, String)>) {
        let unit = Unit::new(dice.part("unit", 0), &self.without);
        let mut list = String::new();
        for &number in &self.kernels {
            let dice = dice.part("kernel", number);
            let scope = Scope {
                room: dice.pick(&[40, 200, 600]),
                depth: dice.pick(&[1, 2, 2, 3, 3, 4]),
                ..Scope::new(&unit, dice.part("body", 0))
            };
            let body = kernel::body(&scope);
            let cells = scope.cells.used.get().max(1);
            unit.files.borrow_mut().kernels += &format!(
                "\nC_LINKAGE void kernel{number}(u32 *o, int z) {{\n\
                 enum {{ CELLS = {cells} }};\nu32 key = {number} + z;\n{body}}}\n"
            );
            list += &format!("KERNEL({number}, {cells})\n");
        }

        let levels = <Level as clap::ValueEnum>::value_variants();
        let common = dice.pick(levels);
        let is_mixed = dice.chance(40);
        let extension = if unit.is_cxx { "cpp" } else { "c" };
        let sources = unit.files.take().texts().into_iter().map(|(file, text)| {
            let own = dice.part(file.stem(), 0);
            Source {
                name: format!("{}.{extension}", file.stem()),
                text,
                level: (self.level)
                    .unwrap_or_else(|| if is_mixed { own.pick(levels) } else { common }),
                is_library: matches!(file, File::Library(_)),
            }
        });
        let support = vec![
            ("common.h", include_str!("../assets/common.h").to_owned()),
            (
                "pointers.h",
                include_str!("../assets/pointers.h").to_owned(),
            ),
            ("list.h", list),
        ];
        (sources.collect(), support)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_the_same_whatever_its_neighbours() {
        // Variables are numbered through the whole program.
        let last_kernel = |seed, kernels| {
            let program = Recipe {
                seed,
                kernels,
                ..Recipe::default()
            }
            .program();
            let text = program.sources[0].text.split_once("kernel5(").unwrap().1;
            text.split("\n}\n")
                .next()
                .unwrap()
                .replace(|c: char| c.is_ascii_digit(), "")
        };
        for seed in 0..50 {
            assert_eq!(last_kernel(seed, vec![5]), last_kernel(seed, vec![1, 2, 5]));
            assert_ne!(last_kernel(seed, vec![5]), last_kernel(seed + 1, vec![5]));
        }
    }
}
