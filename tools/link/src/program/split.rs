//! Cuts the program into units that are compiled by themselves.
//!
//! ```text
//! @kernel_a, @kernel_b, @f, @count   =>   { @kernel_a, @f }   { @kernel_b, @f }   { @count }
//! ```
//!
//! Each kernel gets a unit with its own copy of the code that it reaches, so that its resources do not
//! depend on its neighbours. Legal since what the program could tell from a copy goes into the common unit
//! alone: variables, each constant whose address is observed, and each function whose address is taken,
//! the runtime's included.

use std::collections::BTreeSet;

use anyhow::Result;
use devicertl_llvm::{
    AddressSpace, Linkage, Machine, Module, Opcode, Symbol, Unrolling, Value, Variable, Visibility,
};
use devicertl_toolkit::cache;

use crate::analysis::calls;
use crate::ir::callees::Behaviour;
use crate::ir::code::{Code, Foreign, Program};
use crate::ir::kernel::{self, KernelInfo};
use crate::ir::names::clang;
use crate::ir::runtime::{Runtime, make_internal};
use crate::ir::workspace::Unit;

const STRUCTOR_LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];

/// A unit for each kernel, and the common unit.
pub fn into_units(mut program: Program<'_, '_>) -> Result<Vec<Unit>> {
    let kernels = Vec::from_iter(program.kernels().iter().map(|kernel| kernel.name()));
    let of_kernels = BTreeSet::from_iter(kernels.iter().flat_map(|it| kernel::symbols_of(it)));
    let single = single_symbols(&program, &of_kernels);

    let (mut units, mut imported) = (Vec::new(), BTreeSet::new());
    let copy = for_kernels(&program, &single, program.runtime);
    separate(copy, &kernels, &mut |module, name| {
        let exports = kernel::symbols_of(name).into();
        let info = program.kernel_info.get(name).cloned();
        let unit = unit(module, info, exports, &single, program.foreign)?;
        imported.extend(unit.imports.intersection(&single).cloned());
        units.push(unit);
        Ok(())
    })?;

    (of_kernels.iter().filter_map(|name| program.symbol(name))).for_each(make_internal);
    program.exports = &(&program.exports | &imported) - &of_kernels;
    let common = into_one_unit(program)?;
    if !common.exports.is_empty() || units.is_empty() {
        units.push(common);
    }
    Ok(units)
}

/// One unit with all that the program exports.
pub fn into_one_unit(program: Program<'_, '_>) -> Result<Unit> {
    let Program {
        code: Code {
            mut module,
            runtime,
            ..
        },
        foreign,
        mut exports,
        ..
    } = program;
    exports.extend(
        foreign
            .undefined
            .iter()
            .filter(|it| runtime.defines(it))
            .cloned(),
    );
    exports.retain(|name| !foreign.strong.contains(name));
    if module
        .function("__cxa_atexit")
        .is_some_and(|it| !it.is_defined())
    {
        module.add_destructor("__devicertl_run_destructors")?;
    }
    if STRUCTOR_LISTS
        .iter()
        .any(|list| module.variable(list).is_some())
    {
        exports.extend(runtime.visible_variables());
    }
    module.run("globaldce", &Machine::none(), Unrolling::Off)?;
    unit(module, None, exports, &BTreeSet::new(), foreign)
}

fn unit(
    mut module: Module<'_>,
    kernel: Option<KernelInfo>,
    exports: BTreeSet<String>,
    in_common_unit: &BTreeSet<String>,
    foreign: &Foreign,
) -> Result<Unit> {
    let names = module
        .symbols()
        .filter(|it| !it.is_local())
        .map(|it| it.name());
    let is_import = |name: &String| in_common_unit.contains(name) || foreign.offered.contains(name);
    let imports = names.filter(is_import).collect();
    module.set_source_name(kernel.as_ref().map_or("common", |info| &info.name));
    module.run("strip-dead-debug-info", &Machine::none(), Unrolling::Off)?;
    Ok(Unit {
        bitcode: module.to_bitcode(),
        kernel,
        exports,
        imports,
    })
}

/// Names the symbols of which the program must have one copy, and makes them visible to all units.
fn single_symbols(program: &Code<'_, '_>, of_kernels: &BTreeSet<String>) -> BTreeSet<String> {
    let is_single = |symbol: &Symbol| match (symbol.as_variable(), symbol.as_function()) {
        (Some(variable), _) => {
            let can_be_copied = variable.never_changes() && is_only_read(variable, of_kernels);
            variable.is_defined()
                && !of_kernels.contains(&variable.name())
                && !variable.name().starts_with(clang::SETTING_PREFIX)
                && !can_be_copied
        }
        (_, function) => {
            (symbol.is_defined() || program.runtime.defines(&symbol.name()))
                && function.is_some_and(calls::is_address_taken)
        }
    };
    let mut names = BTreeSet::new();
    let symbols = program.symbols().filter(|symbol| !symbol.is_intrinsic());
    for symbol in Vec::from_iter(symbols.filter(is_single)) {
        // PTX has no other characters in names.
        let mut name = (symbol.name()).replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        // The number of a literal changes with the rest of its file, and would with it the cache's key.
        let text = symbol
            .as_variable()
            .and_then(|it| it.initial_value()?.as_bytes());
        if let Some(text) = text.filter(|_| symbol.has_linkage(Linkage::Private)) {
            name = format!("text_{}", cache::key(text));
        }
        if symbol.is_local() {
            let mut candidates = (0..).map(|number| format!("{name}${number}"));
            let free = candidates.find(|name| program.symbol(name).is_none());
            symbol.set_name(&free.unwrap_or_default());
            symbol.set_linkage(Linkage::WeakAlike);
            symbol.set_visibility(Visibility::Hidden);
        } else if symbol.name().contains('.') {
            symbol.set_name(&name);
        }
        // Each unit defines the shared variables that it uses, and the linker merges them.
        match symbol
            .as_variable()
            .is_some_and(|it| it.is_in(AddressSpace::Shared))
        {
            true => symbol.set_linkage(Linkage::LinkOnceAlike),
            false => drop(names.insert(symbol.name())),
        }
    }
    names
}

/// Whether only this module has `constant`, and nothing can learn its address. The runtime does no more
/// than read the descriptions that the compiler gives it, and the texts that they point to.
fn is_only_read(constant: Variable<'_>, of_kernels: &BTreeSet<String>) -> bool {
    let is_description = |holder: Variable| {
        let is_for_runtime = |user: Value| match user.as_call() {
            Some(call) => Behaviour::of(call) == Behaviour::CompilerEntry,
            None => of_kernels.contains(&user.name()) && user.as_symbol().is_some(),
        };
        holder.final_users().into_iter().all(is_for_runtime)
    };
    let reads = |user: Value| match (user.as_call(), user.as_variable()) {
        (Some(call), _) => match Behaviour::of(call) {
            Behaviour::Copy | Behaviour::Print => true,
            Behaviour::Pure => call.ty().address_space().is_none(),
            Behaviour::CompilerEntry => !constant.has_identity(),
            _ => false,
        },
        (_, Some(holder)) => {
            holder.has_linkage(Linkage::Private) && !holder.has_identity() && is_description(holder)
                || of_kernels.contains(&holder.name())
        }
        _ => user.operation() == Some(Opcode::LLVMLoad),
    };
    constant.is_local() && constant.final_users().into_iter().all(reads)
}

/// A copy of the program that leaves the `single` symbols to the common unit.
fn for_kernels<'c>(
    program: &Module<'c>,
    single: &BTreeSet<String>,
    runtime: &Runtime<'_>,
) -> Module<'c> {
    let module = program.clone();
    for list in STRUCTOR_LISTS
        .iter()
        .filter_map(|list| module.variable(list))
    {
        list.delete();
    }
    for symbol in module
        .symbols()
        .filter(|each| each.is_defined() && !each.is_local())
    {
        let name = symbol.name();
        let is_single = single.contains(&name);
        match (symbol.as_variable(), symbol.as_function()) {
            (Some(variable), _) if is_single && !variable.never_changes() => {
                variable.make_declaration();
            }
            _ if is_single => symbol.set_linkage(Linkage::AvailableExternally),
            // The runtime may call a function whose name it knows.
            (_, Some(function)) if !function.is_kernel() && runtime.symbol(&name).is_none() => {
                make_internal(symbol);
            }
            _ => {}
        }
    }
    module
}

/// Calls `finish` with a module for each of `kernels`. Halving keeps the copying at n log n.
fn separate<'c>(
    mut module: Module<'c>,
    kernels: &[String],
    finish: &mut dyn FnMut(Module<'c>, &str) -> Result<()>,
) -> Result<()> {
    module.run("globaldce", &Machine::none(), Unrolling::Off)?;
    let (left, right) = match kernels {
        [] => return Ok(()),
        [kernel] => return finish(module, kernel),
        _ => kernels.split_at(kernels.len() / 2),
    };
    for (module, own, others) in [(module.clone(), left, right), (module, right, left)] {
        for name in others.iter().flat_map(|kernel| kernel::symbols_of(kernel)) {
            module
                .symbol(&name)
                .inspect(|&symbol| make_internal(symbol));
        }
        separate(module, own, finish)?;
    }
    Ok(())
}
