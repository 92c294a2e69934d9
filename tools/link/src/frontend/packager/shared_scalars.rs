//! Finds the unmapped scalars that a target region's threads share, and of which clang gives each a copy.
//!
//! `target parallel` with an unmapped `x` has the same IR, on the host too, as `target` around
//! `parallel firstprivate(x)`, and as `target parallel default(firstprivate)`. Only the directive tells
//! them apart. A file does not show what its callees do, so the link step has the last word.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use devicertl_llvm::{Function, Module};

use super::directive::{Directive, PRIVATIZING};
use super::source::Source;
use crate::analysis::scalars::{Exchange, Level, exchanges, has_several_teams};
use crate::ir::naming::locate;
use crate::ir::source_facts::SourceFact;

struct Suspect<'m> {
    kernel: Function<'m>,
    exchange: Exchange<'m>,
}

pub struct Suspects<'m>(Vec<Suspect<'m>>);

impl<'m> Suspects<'m> {
    pub fn in_module(module: &'m Module<'_>) -> Self {
        let mut suspects = Vec::new();
        for kernel in module.definitions().into_iter().filter(|it| it.is_kernel()) {
            // The copy of a sole team is right as it is.
            let has_several_teams = has_several_teams(module, kernel);
            let matters = |it: &Exchange| {
                it.level == Level::Parallel
                    || has_several_teams && (it.reaches_other_teams || it.has_escaped)
            };
            let found = exchanges(module, kernel).into_iter().filter(matters);
            suspects.extend(found.map(|exchange| Suspect { kernel, exchange }));
        }
        Self(suspects)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The front end's arguments that record which of them are shared.
    pub fn find_shared(&self, source: &Source<'_>) -> Result<Vec<String>> {
        let (mut in_region, mut in_league) = (BTreeSet::new(), BTreeSet::new());
        for suspect in &self.0 {
            if suspect.is_shared(source)? {
                let pairs = match suspect.exchange.level {
                    Level::Parallel => &mut in_region,
                    Level::Target | Level::Teams => &mut in_league,
                };
                pairs.insert((suspect.kernel.name(), suspect.exchange.name.clone()));
            }
        }
        let in_league = SourceFact::LeagueScalar.arguments(&in_league);
        Ok([SourceFact::SharedScalar.arguments(&in_region), in_league].concat())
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
        let category = match copy.first_store.operand(0).ty().address_space() {
            Some(_) => "pointer",
            None => "scalar",
        };
        let shares = |directive: &Directive| {
            directive.combines(constructs)
                && !directive.defaults_to(&PRIVATIZING, category)
                && !directive.variables(&PRIVATIZING).contains(name)
        };
        let mut directives = source.directives_at(self.kernel);
        directives.retain(|it| it.combines(&["target"]) && !it.moves_data());
        let answers = BTreeSet::from_iter(directives.into_iter().map(shares));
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
