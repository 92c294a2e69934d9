//! Gives a construct its own copy of a local whose address is taken.
//!
//! ```text
//! #pragma omp simd private(t) reduction(+ : s)
//!   =>   #pragma omp simd private(t) reduction(+ : s) allocate((omp_allocator_handle_t)1 : s, t)
//! ```
//!
//! clang puts such a local on the data-sharing stack. In a construct that stays in the same function,
//! its "copy" is then the local itself, and the IR shows nothing of that. A copy that has an allocator is
//! an ordinary local instead. Legal since 1 is the default allocator. A loop's variable counts too.
//! `loop` takes no such clause, so it becomes the construct that clang has compiled it as.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use devicertl_llvm::{Call, Function, Module};

use super::directive::{Directive, PRIVATIZING};
use super::source::{Edit, Place, Source};
use crate::ir::kernel::local_named;
use crate::ir::names::{clang, is_named};
use crate::ir::static_loop::{Construct, StaticInit};

const HANDLE: &str = "omp_allocator_handle_t";
/// The constructs whose copies are made in a function of their own.
const OUTLINED: [&str; 5] = ["target", "teams", "parallel", "task", "taskloop"];

/// A function that has shared locals and may have such a construct.
struct Suspect {
    name: String,
    file: Vec<u8>,
    lines: RangeInclusive<u32>,
    locals: Vec<String>,
}

pub struct Suspects {
    functions: Vec<Suspect>,
    loops: Vec<(Place, Construct)>,
}

/// Each loop of `module` that threads or teams share by a static schedule.
pub fn shared_loops(module: &Module<'_>) -> Vec<(Place, Construct)> {
    let calls = module.definitions().into_iter().flat_map(Function::calls);
    let inits = calls.filter_map(StaticInit::of);
    Vec::from_iter(inits.filter_map(|it| Some((Place::of(*it.call)?, it.construct))))
}

impl Suspects {
    pub fn in_module(module: &Module<'_>) -> Self {
        let calls = module
            .function(clang::ALLOCATE_SHARED)
            .map(Function::call_sites);
        let mut functions = Vec::from_iter(calls.into_iter().flatten().map(|it| it.function()));
        functions.dedup();
        let functions = Vec::from_iter(functions.into_iter().filter_map(Suspect::of));
        let loops = match functions.is_empty() {
            true => Vec::new(),
            false => shared_loops(module),
        };
        Self { functions, loops }
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Forgets the locals of that `name` in the parts of `kernel`. True if there were any.
    pub fn acquit(&mut self, kernel: &str, name: &str) -> bool {
        let parts = self
            .functions
            .iter_mut()
            .filter(|it| it.name.starts_with(kernel));
        let forgotten = parts.map(|it| it.locals.extract_if(.., |it| is_named(it, name)).count());
        forgotten.sum::<usize>() > 0
    }

    /// Whether the function at `place` has a shared local of that `name`.
    fn is_shared(&self, place: &Place, name: &str) -> bool {
        let mut functions = self.functions.iter();
        functions.any(|function| {
            function.file == place.file
                && function.lines.contains(&place.line)
                && function.locals.iter().any(|local| is_named(local, name))
        })
    }

    /// What clang has compiled the `loop` construct at `place` as.
    fn construct_at(&self, place: &Place) -> &'static str {
        match self.loops.iter().find(|(own, _)| own == place) {
            Some((_, Construct::For)) => "for",
            Some((_, Construct::Distribute)) => "distribute",
            None => "simd",
        }
    }

    pub fn edits(&self, source: &Source<'_>) -> Vec<Edit> {
        let edit = |directive: &Directive| {
            let mut names = BTreeSet::from_iter(directive.variables(&PRIVATIZING));
            let mut clauses = String::new();
            // After `simd` and `loop` the variable has its final value, as if it had had no copy.
            if directive.combines(&["for", "distribute"]) && !directive.combines(&["simd"]) {
                for name in source.outer_counters(directive) {
                    if self.is_shared(&directive.place, &name) && names.insert(name.clone()) {
                        clauses += &format!(" private({name})");
                    }
                }
            }
            let allocated = directive.variables(&["allocate"]);
            names.retain(|it| self.is_shared(&directive.place, it) && !allocated.contains(it));
            let list = Vec::from_iter(names).join(", ");
            let clauses = format!("{clauses} allocate(({HANDLE})1 : {list})");
            let construct = self.construct_at(&directive.place);
            // clang leaves the reduction of such a `loop` to its `teams` construct.
            let is_left =
                construct == "distribute" && !directive.variables(&["reduction"]).is_empty();
            let mut edits = directive.loop_as(construct);
            let is_needed = !list.is_empty() && (edits.is_empty() || !is_left);
            edits.push((directive.end..directive.end, clauses));
            is_needed.then_some(edits)
        };
        let inlined = source
            .directives
            .iter()
            .filter(|it| !it.combines(&OUTLINED));
        inlined.filter_map(edit).flatten().collect()
    }
}

/// Whether the edits for `source` need `omp.h`, which it includes too late or not at all.
pub fn lacks_header(source: &Source<'_>, suspects: &Suspects) -> bool {
    let declaration = source.tokens.iter().find(|token| token.is(HANDLE));
    let edits = suspects.edits(source);
    (edits.iter()).any(|(range, _)| declaration.is_none_or(|it| it.start > range.start))
}

impl Suspect {
    fn of(function: Function<'_>) -> Option<Self> {
        let (file, _) = function
            .calls()
            .find_map(|call| call.source_lines().pop())?;
        let has_construct = local_named(function, ".omp.iv").is_some()
            || local_named(function, ".omp.sections.iv.").is_some()
            || function.calls().any(|call| call.target_name() == "__kmpc_single")
            // `scope` can leave no trace at all.
            || std::fs::read(&file).is_ok_and(|text| text.windows(9).any(|it| it == b"omp scope"));
        let places = Vec::from_iter(function.instructions().filter_map(Place::of));
        let file = places.first().filter(|_| has_construct)?.file.clone();
        let lines = || places.iter().filter(|it| it.file == file).map(|it| it.line);
        let is_allocation = |call: &Call| call.target_name() == clang::ALLOCATE_SHARED;
        Some(Self {
            name: function.name(),
            lines: lines().min()?..=lines().max()?,
            locals: Vec::from_iter(function.calls().filter(is_allocation).map(|it| it.name())),
            file,
        })
    }
}
