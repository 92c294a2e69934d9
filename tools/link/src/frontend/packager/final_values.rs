//! Brings back to the host the value that a combined target construct leaves in a scalar.
//!
//! ```text
//! #pragma omp target parallel for lastprivate(x)
//!   =>   #pragma omp target parallel for lastprivate(x) map(tofrom : x)
//! ```
//!
//! clang passes such a variable by value, so the host's keeps its old one. Legal since OpenMP gives
//! `lastprivate` and `linear` that meaning there. It holds for the variable of a `simd` loop too, which
//! is mapped only if the host may read it afterwards, since a map costs two copies. A pointer stays as it is,
//! for the host has no use for a device's address. Both the host's code and the device's are compiled again.
//!
//! The same edit adds the [maps that members of a class lack](member_maps). A scalar member goes by value
//! despite any map, so a last value in one is refused.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use devicertl_llvm::{Block, Context, Function, Instruction, Module, Opcode, Value};
use devicertl_toolkit::{Release, target_region};
use rustc_hash::FxHashSet;

use super::directive::Directive;
use super::front_end::FrontEnd;
use super::launches::Launch;
use super::member_maps;
use super::source::{Place, Source};
use super::whole_objects::THIS;
use crate::analysis::scalars::{ScalarCopy, region_parts};
use crate::ir::kernel::parts_from;
use crate::ir::names::is_named;
use crate::ir::naming::describe;

const CLAUSES: [&str; 2] = ["lastprivate", "linear"];

/// The variables to map, each with the place of its directive.
#[derive(Default)]
pub struct FinalValues(BTreeSet<(Place, String)>);

/// The variable of a `simd` loop, which `kernel` gets by value.
struct Counter<'m> {
    kernel: Function<'m>,
    place: Place,
    name: String,
}

impl FinalValues {
    /// Those that clang has left unmapped in `device`.
    pub fn find(device: &Module<'_>, front_end: &FrontEnd, release: Release) -> Result<Self> {
        let (mut found, mut counters) = (Self::default(), Vec::new());
        let Some(host) = front_end.host_ir() else {
            return Ok(found);
        };
        let members = member_maps::find(device, host, release)?;
        let kernels = kernels_that_may_leave_values(device);
        if kernels.is_empty() && members.is_empty() {
            return Ok(found);
        }
        let text = front_end.preprocess(&[])?;
        let source = Source::new(&text);
        for (kernel, name) in members {
            let mut directives = source.directives_at(kernel);
            directives.retain(|it| member_maps::unmapped(&source, it).contains_key(&name));
            (found.0).extend(directives.iter().map(|it| (it.place.clone(), name.clone())));
        }
        for kernel in kernels {
            for directive in source.directives_at(kernel) {
                ensure!(
                    !(directive.chooses("target")
                        && CLAUSES.iter().any(|it| directive.chooses(it)))
                        || directive.chooses("map"),
                    "clang does not map the `lastprivate` or `linear` variables of {}. Name them in \
                     a `map` clause.",
                    describe(&kernel.name())
                );
                let (place, copied) = (&directive.place, directive.variables(&["firstprivate"]));
                let (listed, loops) = unmapped(&source, directive);
                for (position, parameter) in kernel.parameters().into_iter().enumerate() {
                    let (name, is_value) = (parameter.name(), parameter.ty().bits().is_some());
                    let is_copy = copied.contains(&name) && kernel.pointee(position).is_some();
                    let is_mapped =
                        [&CLAUSES[..], &["map"]].map(|it| directive.variables(it).contains(&name));
                    ensure!(
                        !is_value || is_mapped != [true; 2],
                        stays_on_device(&name, place)
                    );
                    if listed.contains(&name) && (is_value || is_copy) {
                        found.0.insert((place.clone(), name));
                    } else if loops.contains(&name) && is_value {
                        let place = place.clone();
                        counters.push(Counter {
                            kernel,
                            place,
                            name,
                        });
                    }
                }
            }
        }
        if !counters.is_empty() {
            let context = Context::new();
            let host = context.parse(std::fs::read(host)?)?;
            let needed = read_afterwards(&counters, &Launch::all(&host, device));
            (found.0).extend(
                needed
                    .into_iter()
                    .map(|it| (it.place.clone(), it.name.clone())),
            );
        }
        Ok(found)
    }

    /// Fails if `device`, which was compiled with the maps, still gets one of them by value.
    pub fn verify(&self, device: &Module<'_>, text: &[u8]) -> Result<()> {
        let source = Source::new(text);
        for kernel in kernels_that_may_leave_values(device) {
            let values = kernel
                .parameters()
                .into_iter()
                .filter(|it| it.ty().bits().is_some());
            for name in values.map(Value::name) {
                for directive in source.directives_at(kernel) {
                    let pair = (directive.place.clone(), name.clone());
                    ensure!(!self.0.contains(&pair), stays_on_device(&name, &pair.0));
                }
            }
        }
        Ok(())
    }

    /// Whether the directive of `kernel` gets a clause for `name`.
    pub fn has(&self, kernel: Function<'_>, name: &str) -> bool {
        let line = target_region(&kernel.name()).map(|(_, line)| line);
        (self.0.iter()).any(|(place, own)| Some(place.line) == line && own == name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The preprocessed `text`, with a clause that maps them.
    pub fn mapped_in(&self, text: Vec<u8>) -> Vec<u8> {
        if self.is_empty() {
            return text;
        }
        let source = Source::new(&text);
        let edit = |directive: &Directive| {
            let (listed, loops) = unmapped(&source, directive);
            let scalars = (&listed | &loops).into_iter().map(|it| (it.clone(), it));
            let is_found =
                |name: &String| self.0.contains(&(directive.place.clone(), name.clone()));
            let mut members = member_maps::unmapped(&source, directive);
            members.retain(|name, _| name == THIS || !is_found(&THIS.into()));
            let items = scalars.chain(members).filter(|(name, _)| is_found(name));
            let names = Vec::from_iter(BTreeMap::from_iter(items).into_values());
            let clause = format!(" map(tofrom : {})", names.join(", "));
            (!names.is_empty()).then_some((directive.end..directive.end, clause))
        };
        source.edited(source.directives.iter().filter_map(edit).collect())
    }
}

fn stays_on_device(name: &str, place: &Place) -> String {
    format!(
        "clang does not bring the last value of the member `{name}` back from the construct at {place}. \
         Use a local variable, or write `#pragma omp target` on a line of its own."
    )
}

fn kernels_that_may_leave_values<'m>(device: &'m Module<'_>) -> Vec<Function<'m>> {
    let mut kernels = device.definitions();
    kernels.retain(|&it| it.is_kernel() && may_leave_value(it));
    kernels
}

/// Whether `kernel` has a loop that ends by setting a variable of which the host may have given it a copy.
fn may_leave_value(kernel: Function<'_>) -> bool {
    let parts = [parts_from(kernel, kernel), region_parts(kernel)].concat();
    let blocks = || parts.iter().flat_map(|it| it.blocks());
    let has_block = |name| blocks().any(|it| is_named(&it.value().name(), name));
    let is_simd = |block: Block| block.terminator().has_loop_property("llvm.loop.vectorize");
    let is_assigned = |copy: ScalarCopy| {
        let mut code = copy.home.function().instructions();
        code.any(|it| {
            it != copy.first_store
                && it.opcode() == Opcode::LLVMStore
                && it.operand(1).without_casts() == copy.home.value()
        })
    };
    let names = Vec::from_iter(kernel.parameters().into_iter().map(Value::name));
    let mut copies = (parts.iter())
        .flat_map(|&part| names.iter().filter_map(move |it| ScalarCopy::of(part, it)));
    has_block(".omp.lastprivate.then")
        || has_block(".omp.linear.pu")
        || blocks().any(is_simd) && copies.any(is_assigned)
}

/// What a target `directive` lists in [`CLAUSES`] and does not map, and the same of its `simd` loops' variables.
fn unmapped(
    source: &Source<'_>,
    directive: &Directive<'_>,
) -> (BTreeSet<String>, BTreeSet<String>) {
    if !directive.combines(&["target"]) {
        return Default::default();
    }
    let settled = BTreeSet::from_iter(directive.variables(&["map", "private"]));
    let listed = BTreeSet::from_iter(directive.variables(&CLAUSES));
    let loops = match directive.combines(&["simd"]) {
        true => BTreeSet::from_iter(source.outer_counters(directive)),
        false => BTreeSet::new(),
    };
    (&listed - &settled, &loops - &settled)
}

/// Those of `counters` whose final value the host may read.
fn read_afterwards<'c, 'm>(
    counters: &'c [Counter<'m>],
    launches: &[Launch<'_, 'm>],
) -> Vec<&'c Counter<'m>> {
    let captures_of = |counter: &Counter<'m>| {
        let own = launches.iter().filter(|it| it.kernel == counter.kernel);
        Vec::from_iter(own.map(|launch| capture(launch, &counter.name)))
    };
    // Each of these loops sets its variable before it reads it.
    let unused = FxHashSet::from_iter(counters.iter().flat_map(captures_of).flatten());
    let is_needed = |counter: &&Counter<'m>| {
        let mut captures = captures_of(counter).into_iter();
        captures.any(|load| load.is_none_or(|load| is_read_again(load, &unused)))
    };
    counters.iter().filter(is_needed).collect()
}

/// The load with which the host reads the variable that it passes by value as `name`.
fn capture<'h>(launch: &Launch<'h, '_>, name: &str) -> Option<Instruction<'h>> {
    let parameters = launch.kernel.parameters();
    let mut arguments = launch.arguments()?.into_iter();
    let argument = arguments.find(|it| parameters[it.position].name() == name)?;
    // The value is widened on its way through a slot of eight bytes.
    let mut users = argument
        .value?
        .source(Opcode::LLVMLoad)?
        .users()
        .into_iter();
    let load = users.find_map(|it| it.source(Opcode::LLVMStore))?;
    load.source(Opcode::LLVMLoad).and(load.as_instruction())
}

/// Whether the variable that `load` reads may be read again before it is assigned, but by an `unused` load.
fn is_read_again<'h>(load: Instruction<'h>, unused: &FxHashSet<Instruction<'h>>) -> bool {
    let home = load.operand(0);
    let is_access = |user: Value| {
        user.operation() == Some(Opcode::LLVMLoad)
            || user.source(Opcode::LLVMStore).is_some_and(|it| it != home)
            || user
                .as_instruction()
                .is_some_and(|it| it.is_lifetime_marker())
    };
    if home.operation() != Some(Opcode::LLVMAlloca) || !home.users().into_iter().all(is_access) {
        return true;
    }
    let (mut pending, mut seen) = (vec![load], FxHashSet::default());
    while let Some(start) = pending.pop() {
        let mut code = std::iter::successors(Some(start), |it| it.next());
        match code.find(|it| !unused.contains(it) && it.operands().any(|it| it == home)) {
            Some(access) if access.opcode() == Opcode::LLVMLoad => return true,
            Some(_) => {}
            None => {
                let next = start.block().successors().into_iter();
                pending.extend(next.filter(|&it| seen.insert(it)).map(Block::start));
            }
        }
    }
    false
}
