//! Finds the unmapped scalars that a target region's threads share, and of which clang gives each a copy.
//!
//! `target parallel` with an unmapped `x` has the same IR, on the host too, as `target` around
//! `parallel firstprivate(x)`, and as `target parallel default(firstprivate)`. Only the directive tells
//! them apart. Sharing among several teams would need memory for each launch, so it is refused.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use devicertl_llvm::{Function, Module};
use devicertl_toolkit::target_region;

use super::directive::{Directive, PRIVATIZING};
use super::source::{Place, Source};
use crate::analysis::scalars::{Exchange, Level, exchanges, has_teams};
use crate::ir::kernel::{Environment, Field, parts_from};
use crate::ir::naming::locate;
use crate::ir::source_facts::Pair;

struct Suspect<'m> {
    kernel: Function<'m>,
    has_one_team: bool,
    exchange: Exchange<'m>,
}

pub struct Suspects<'m>(Vec<Suspect<'m>>);

impl<'m> Suspects<'m> {
    pub fn in_module(module: &'m Module<'_>) -> Self {
        let mut suspects = Vec::new();
        for kernel in module.definitions().into_iter().filter(|it| it.is_kernel()) {
            let environment = Environment::of(module, &kernel.name());
            let has_one_team =
                !has_teams(kernel) || environment.is_some_and(|it| it.get(Field::MaxTeams) == 1);
            // The copy of a sole team is right as it is.
            let matters = |exchange: &Exchange| match has_one_team {
                true => exchange.level == Level::Parallel,
                false => exchange.level == Level::Parallel || exchange.reaches_other_teams,
            };
            let found = exchanges(module, kernel).into_iter().filter(matters);
            suspects.extend(found.map(|exchange| Suspect {
                kernel,
                has_one_team,
                exchange,
            }));
        }
        Self(suspects)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each kernel with a scalar that the threads of its region must share.
    pub fn find_shared(&self, source: &Source<'_>) -> Result<BTreeSet<Pair>> {
        let mut shared = BTreeSet::new();
        for suspect in &self.0 {
            let Exchange { name, copy, .. } = &suspect.exchange;
            if suspect.is_shared(source)? {
                ensure!(
                    suspect.has_one_team || !suspect.exchange.reaches_other_teams,
                    "the teams of {} share `{name}`, a scalar that is not mapped, and clang gives each \
                     its own copy. Name it in a `map` or `firstprivate` clause.",
                    locate(copy.first_store)
                );
                shared.insert((suspect.kernel.name(), name.clone()));
            }
        }
        Ok(shared)
    }
}

impl Suspect<'_> {
    fn is_shared(&self, source: &Source<'_>) -> Result<bool> {
        let Exchange {
            name, level, copy, ..
        } = &self.exchange;
        let constructs: &[&str] = match level {
            // Its `teams` construct has the kernel's own copy by reference.
            Level::Target => return Ok(true),
            Level::Teams => &["teams"],
            Level::Parallel => &["parallel", "loop"],
        };
        let shares = |directive: &Directive| {
            directive.combines(constructs)
                && !directive.privatizes_by_default()
                && !directive.variables(&PRIVATIZING).contains(name)
        };
        let parts = parts_from(self.kernel, self.kernel);
        let file = parts
            .iter()
            .flat_map(|it| it.instructions())
            .find_map(Place::of);
        let line = target_region(&self.kernel.name()).map(|(_, line)| line);
        let is_here = |it: &&Directive| {
            it.combines(&["target"])
                && !it.moves_data()
                && Some(it.place.line) == line
                && file
                    .as_ref()
                    .is_none_or(|place| place.file == it.place.file)
        };
        let answers = BTreeSet::from_iter(source.directives.iter().filter(is_here).map(shares));
        match answers.first() {
            Some(&answer) if answers.len() == 1 => Ok(answer),
            _ => bail!(
                "clang's code for {} does not show whether threads share `{name}`. Write its directive \
                 as `#pragma omp target`, on a line of its own.",
                locate(copy.first_store)
            ),
        }
    }
}
