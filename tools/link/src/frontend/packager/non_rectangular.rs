//! Refuses a collapsed nest that must leave a value in a variable whose bounds depend on an outer loop's.
//!
//! clang computes that value from the longest run of the inner loop, and not from its last one.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use devicertl_llvm::{Function, Module};

use super::directive::Directive;
use super::source::{Place, Source};
use crate::ir::kernel::local_named;

/// The lines of the functions that have such a nest, with or without a value to leave.
pub struct Suspects(BTreeSet<Place>);

impl Suspects {
    pub fn in_module(module: &Module<'_>) -> Self {
        let mut functions = module.definitions();
        functions
            .retain(|&it| (local_named(it, ".lb_min").or(local_named(it, ".ub_min"))).is_some());
        let code = functions.into_iter().flat_map(Function::instructions);
        Self(code.filter_map(Place::of).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn refuse(&self, source: &Source<'_>) -> Result<()> {
        for directive in source.directives.iter().filter(|it| it.depth() > 1) {
            let (mut counters, declared_outside) = (Vec::new(), source.outer_counters(directive));
            for header in source.loop_headers_of(directive) {
                let Some(name) = header.counter() else {
                    continue;
                };
                let is_dependent = (header.tokens.iter()).any(|it| counters.contains(&it.name()));
                if is_dependent
                    && declared_outside.contains(&name)
                    && leaves_value(directive, &name)
                    && self.0.iter().any(|place| header.has(place))
                {
                    bail!(
                        "clang leaves a wrong value in `{name}` after the non-rectangular loops at {}. \
                         Declare `{name}` in its `for` statement, or leave out `collapse`.",
                        directive.place
                    );
                }
                counters.push(name);
            }
        }
        Ok(())
    }
}

/// Whether the code after `directive` can see the last value of its loop's variable `name`.
fn leaves_value(directive: &Directive<'_>, name: &str) -> bool {
    let lists = |kind| directive.variables(&[kind]).iter().any(|it| it == name);
    let is_implied = directive.combines(&["simd", "loop"]) && !lists("private");
    lists("lastprivate") || is_implied && (!directive.combines(&["target"]) || lists("map"))
}
