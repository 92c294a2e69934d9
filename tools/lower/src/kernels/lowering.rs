//! The steps from rustc's bitcode of a kernel crate to PTX.

use std::path::Path;

use devicertl_llvm::{
    Call, Function, Instruction, Linkage, Machine, Module, Unrolling, Value, closure,
};
use rustc_hash::FxHashSet;

use super::limits::Others;
use super::wakeups::OwnWaits;
use super::{agreement, halves, limits, loads, loops, memory, recursion, stack, tiles};
use crate::Target;
use crate::error::{Error, Result};
use crate::rewrite;

pub(super) const PANIC_HANDLER: &str = "rust_begin_unwind";
/// The functions of `core` that format a message, each with the stand-in from `panic_handler!`.
const FAILED_CHECKS: [(&str, &str); 3] = [
    (
        "core::panicking::panic_bounds_check",
        "devicertl_panic_bounds_check",
    ),
    (
        "core::slice::index::slice_index_fail",
        "devicertl_slice_index_fail",
    ),
    ("core::option::expect_failed", "devicertl_expect_failed"),
];

pub(super) fn to_ptx(
    mut module: Module<'_>,
    machine: &Machine,
    crate_dir: &Path,
) -> Result<String> {
    devicertl_llvm::on_fatal_error(|reason| {
        eprintln!(
            "devicertl: error: the kernels use something that LLVM cannot put into PTX: {reason}"
        );
        std::process::exit(1)
    });
    if !module
        .functions()
        .iter()
        .any(|function| function.is_kernel())
    {
        return Err(Error::new(
            "the crate has no kernel; define one with `devicertl::kernel!`, and give a generic one an `#[instance]`",
        ));
    }
    let places = Places { crate_dir };
    optimise(&mut module, machine, places, Others::AreAbsent)?;
    limits::check(&module, places, Others::AreAbsent)?;
    crate::expand_bulk_operations(&mut module, machine)?;
    Ok(crate::ptx::for_ptxas(&module.into_assembly(machine)?))
}

pub(super) fn optimise(
    module: &mut Module<'_>,
    machine: &Machine,
    places: Places<'_>,
    others: Others,
) -> Result<()> {
    let own_waits = OwnWaits::of(module);
    rewrite::call_builtins(module)?;
    halves::use_instructions(module)?;
    module.absorb(module.context().parse(include_str!("instructions.ll"))?)?;
    replace_functions(module, |path| {
        Some(FAILED_CHECKS.iter().find(|(own, _)| *own == path)?.1)
    });
    for stand_in in FAILED_CHECKS
        .iter()
        .filter_map(|(_, name)| module.function(name))
    {
        stand_in.set_linkage(Linkage::Internal);
        stand_in.force_inlining();
    }
    rewrite::repair(module, Target::Nvptx, machine, rewrite::is_unmangled)?;
    loads::tag_own_fences(module);
    let trusted = recursion::prepare(module);
    tiles::allocate(module, places)?;
    agreement::settle(module, places)?;
    // The back end drops the ordering of `core`'s `swap`, `fetch_add` and the like.
    for function in module.functions() {
        function.fence_ordered_updates();
    }
    inline_panics(module);
    inline_combinators(module);
    module.run(
        "always-inline,function(sroa)",
        &Machine::none(),
        Unrolling::Off,
    )?;
    // For a GPU, LLVM skips jump threading, which is what turns an iterator's `Option`s into a plain
    // loop. So a first round names no chip. Unlike MIR's pass, this one respects `convergent`.
    module.run("thinlto-pre-link<O2>", &Machine::none(), Unrolling::Off)?;
    loops::mark_for_unrolling(module);
    module.run("default<O3>", machine, Unrolling::On)?;
    // The alignment of shared memory is hidden behind its cast, and without it no accesses merge.
    module.run(
        "function(infer-address-spaces,infer-alignment)",
        machine,
        Unrolling::Off,
    )?;
    recursion::check(module, &trusted, places)?;
    memory::adapt(module, others);
    own_waits.wake_others(module, places.crate_dir);
    stack::guard(module, &trusted)?;
    for function in module.functions() {
        function.attribute_lines_to(|file| file.starts_with(places.crate_dir));
    }
    Ok(module.verify()?)
}

/// Inlines `core`'s part of each panic, so that a handler that formats nothing leaves no formatting
/// code behind. A kernel is given the registers and stack of all that it might call.
fn inline_panics(module: &Module<'_>) {
    // LLVM inlines next to nothing on the way to a panic.
    let is_inline = |callee: &Function<'_>| callee.has("inlinehint") || callee.has("alwaysinline");
    let starts = module
        .functions()
        .into_iter()
        .filter(|&each| starts_panic(each));
    let with_helpers = closure(starts, |each| {
        each.calls()
            .filter_map(Call::target)
            .filter(is_inline)
            .collect()
    });
    with_helpers.into_iter().for_each(Function::force_inlining);
}

pub(super) fn starts_panic(function: Function<'_>) -> bool {
    let name = function.name();
    let is_cores = name.contains("4core") || name.ends_with(PANIC_HANDLER);
    is_cores && function.is_defined() && function.has("noreturn")
}

/// Does for the short methods of `Option` and the like what rustc's own inliner, which is off, would.
/// Optimised by themselves, some keep their results on the stack.
fn inline_combinators(module: &Module<'_>) {
    const SHORT: usize = 60;
    rewrite::force_inlining(module, |function| {
        is_cores(function) && function.has("inlinehint") && function.instructions().count() <= SHORT
    });
}

pub(super) fn is_cores(function: Function<'_>) -> bool {
    let path = rust_path(&function.name());
    path.is_some_and(|path| path.trim_start_matches('<').starts_with("core::"))
}

pub(super) fn rust_path(symbol: &str) -> Option<String> {
    match rustc_demangle::try_demangle(symbol) {
        Ok(path) => Some(format!("{path:#}")),
        // The linker adds a number to each further copy of an inline function.
        Err(_) => rust_path(symbol.strip_suffix(|last: char| last.is_ascii_digit())?),
    }
}

/// Has each function whose Rust path has a `successor` give way to the function of that name.
pub(super) fn replace_functions<'n>(
    module: &Module<'_>,
    successor: impl Fn(&str) -> Option<&'n str>,
) {
    for function in module.functions() {
        let new = rust_path(&function.name()).and_then(|path| module.function(successor(&path)?));
        // Another version of a crate may have another function under that path.
        if let Some(new) = new.filter(|new| new.content_type() == function.content_type()) {
            function.replace_uses(new.value());
        }
    }
}

/// The `symbols`, and all whose code or initial value leads to one of them.
pub(super) fn dependents<'m>(symbols: impl IntoIterator<Item = Value<'m>>) -> FxHashSet<Value<'m>> {
    let owner = |user: Value<'m>| {
        user.as_instruction()
            .map_or(user, |each| each.function().value())
    };
    closure(symbols, |symbol| {
        symbol.final_users().into_iter().map(owner).collect()
    })
}

/// The functions that `function` calls, or whose address it takes from a constant or a variable.
pub(super) fn mentions(function: Function<'_>) -> Vec<Function<'_>> {
    let operands = function.instructions().flat_map(|each| each.operands());
    let constants = closure(
        operands.filter(|it| it.is_constant()),
        |constant| match constant.as_function() {
            Some(_) => Vec::new(),
            None => constant.operands().collect(),
        },
    );
    constants
        .into_iter()
        .filter_map(Value::as_function)
        .collect()
}

/// Tells where instructions are in the user's crate.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub crate_dir: &'a Path,
}

impl Places<'_> {
    /// The file and line.
    pub fn of(self, instruction: Instruction<'_>) -> String {
        let own = instruction
            .source_lines()
            .into_iter()
            .find_map(|(file, line)| {
                let file = file.strip_prefix(self.crate_dir).ok()?;
                (line > 0).then(|| format!("{}:{line}", file.display()))
            });
        own.unwrap_or_else(|| "an unknown line".into())
    }
}
