//! Gives each thread its own copy of a `const` object whose `mutable` member it may change.
//!
//! ```text
//! #pragma omp target parallel firstprivate(t)   =>   #pragma omp target parallel firstprivate(t) allocate(t)
//! ```
//!
//! On a combined construct clang copies a `const` object only if that has an allocator. Legal since
//! the default allocator changes nothing else. An object that the kernel only reads stays as it is.

use std::collections::BTreeSet;

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Module};

use super::directive::{Directive, PRIVATIZING};
use super::launches::{Argument, IMPLICIT, Launch, is_first_private};
use super::source::{Edit, Source};
use crate::analysis::calls::reached_from;
use crate::analysis::effects::Analysis;
use crate::analysis::points_to::{PointsTo, View};

/// Kernels, each with the names of the objects that may be `firstprivate`, and that it may write in place.
#[derive(Default)]
pub struct Suspects<'m>(Vec<(Function<'m>, BTreeSet<String>)>);

impl<'m> Suspects<'m> {
    /// `host` is the bitcode of the same source for the host.
    pub fn in_module(module: &'m Module<'_>, host: &[u8]) -> Result<Self> {
        let takes_object = |it: Function| {
            it.is_kernel() && (0..it.parameters().len()).any(|at| it.pointee(at).is_some())
        };
        let mut suspects = Vec::new();
        if !module.is_cxx() || !module.definitions().into_iter().any(takes_object) {
            return Ok(Self(suspects));
        }
        let (host, mut scratch) = (module.context().parse(host)?, None);
        for launch in Launch::all(&host, module) {
            let (kernel, mut arguments) = (launch.kernel, launch.arguments().unwrap_or_default());
            arguments.retain(|it| may_be_first_private(kernel, it));
            if arguments.is_empty() {
                continue;
            }
            let scratch = match &mut scratch {
                Some(it) => it,
                none => none.insert(module.context().parse(module.to_bitcode())?),
            };
            let names = written(scratch, &kernel.name(), &arguments);
            suspects.extend((!names.is_empty()).then_some((kernel, names)));
        }
        Ok(Self(suspects))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn edits(&self, source: &Source<'_>) -> Vec<Edit> {
        if self.is_empty() || !source.tokens.iter().any(|token| token.is("mutable")) {
            return Vec::new();
        }
        // The instances of a template have one directive.
        let mut clauses = BTreeSet::new();
        for (kernel, names) in &self.0 {
            let mut directives = source.directives_at(*kernel);
            directives.retain(|it| it.combines(&["target"]) && it.combines(&["teams", "parallel"]));
            for directive in directives {
                let needed = names.iter().filter_map(|it| clause_for(directive, it));
                clauses.extend(needed.map(|clause| (directive.end, clause)));
            }
        }
        Vec::from_iter(clauses.into_iter().map(|(end, clause)| (end..end, clause)))
    }
}

/// Whether the host maps `argument` as it does an object that is `firstprivate`.
fn may_be_first_private(kernel: Function<'_>, argument: &Argument<'_>) -> bool {
    // `default(firstprivate)` leaves no trace in the map.
    let may_have_default = || {
        let place = kernel.calls().find_map(|call| call.source_lines().pop());
        let text = place.and_then(|(file, _)| std::fs::read(file).ok());
        text.is_some_and(|text| text.windows(13).any(|it| it == b"(firstprivate"))
    };
    kernel.pointee(argument.position).is_some()
        && (is_first_private(argument.map_type)
            || argument.map_type & IMPLICIT != 0 && may_have_default())
}

/// The names of those of `arguments` that `kernel` may write. The analysis follows only locals, so in
/// `scratch` they become such.
fn written(scratch: &Module<'_>, kernel: &str, arguments: &[Argument<'_>]) -> BTreeSet<String> {
    let kernel = scratch.function(kernel).expect("it is a copy");
    let as_local = |argument: &Argument<'_>| {
        let (bytes, _) = kernel.pointee(argument.position)?;
        let local = kernel.add_local(scratch.context().integer(8).array(bytes));
        let parameter = kernel.parameters()[argument.position];
        parameter.replace_uses(Builder::before(local.next()?).generic(local.value()));
        Some((parameter.name(), local.value()))
    };
    let locals = Vec::from_iter(arguments.iter().filter_map(as_local));
    let functions = reached_from([kernel]);
    let points_to = PointsTo::of(scratch, &functions, View::Constructs);
    let effects = Analysis::of(&functions, kernel, &points_to).of_all(kernel.instructions());
    let changed = &effects.access.writes | points_to.escaped();
    let locals = locals.into_iter();
    let locals = locals.filter(|&(_, local)| !points_to.carried_by(local).is_disjoint(&changed));
    locals.map(|(name, _)| name).collect()
}

/// What `directive` needs so that clang copies `name`, if that is `firstprivate` there.
fn clause_for(directive: &Directive<'_>, name: &str) -> Option<String> {
    let lists = |kinds: &[&str]| directive.variables(kinds).iter().any(|it| it == name);
    if lists(&["allocate"]) {
        return None;
    }
    if lists(&["firstprivate"]) {
        return Some(format!(" allocate({name})"));
    }
    let is_listed = name == "this" || lists(&PRIVATIZING) || lists(&["shared", "map"]);
    (directive.defaults_to(&["firstprivate"], "aggregate") && !is_listed)
        .then(|| format!(" firstprivate({name}) allocate({name})"))
}
