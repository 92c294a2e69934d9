//! Refuses a kernel whose stack has no bound, because a GPU does not notice when one overflows.
//!
//! A call through a pointer may reach any function of its type whose address the kernel can take.
//! Formatting would always recurse by that rule, so there a function is taken to call those that it
//! names: the `fmt` of each value that it formats. Values that are linked at run time escape that
//! rule, and `stack.rs` stops them.

use devicertl_llvm::{Block, Callee, Function, Module, Opcode, closure};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lowering::{Places, dependents, is_cores, mentions, rust_path, starts_panic};
use crate::error::{Error, Result};

const PROMISE: &str = "devicertl_stack_suffices";
/// The tag of a call through a pointer in `core::fmt`. Inlining keeps it.
const FORMATS: &str = "devicertl.formats";

/// The names of the kernels that answer for their stack themselves.
pub(super) struct Trusted(FxHashSet<String>);

impl Trusted {
    pub fn contains(&self, kernel: Function<'_>) -> bool {
        self.0.contains(&kernel.name())
    }
}

/// Notes what the optimizer would hide, and removes the promises.
pub(super) fn prepare(module: &Module<'_>) -> Trusted {
    for function in module.definitions() {
        let path = rust_path(&function.name()).unwrap_or_default();
        let path = path
            .trim_start_matches(['<', '&'])
            .trim_start_matches("dyn ");
        if path.starts_with("core::fmt::") {
            let indirect = function
                .calls()
                .filter(|it| matches!(it.callee(), Callee::Pointer));
            indirect.for_each(|call| call.add_tag(FORMATS));
        }
    }
    let promise = module.function(PROMISE);
    let trusted = dependents(promise.map(|it| it.value()));
    let trusted = Trusted(trusted.into_iter().map(|it| it.name()).collect());
    let calls = promise.into_iter().flat_map(Function::call_sites);
    calls.for_each(|call| call.erase());
    trusted
}

/// Runs after the optimizer, which turns some recursion into loops.
pub(super) fn check(module: &Module<'_>, trusted: &Trusted, places: Places<'_>) -> Result<()> {
    let mut kernels = module.functions();
    kernels.retain(|each| each.is_kernel() && !trusted.contains(*each));
    let faults = kernels.into_iter().filter_map(|kernel| {
        let function = recursive_function(module, kernel)?;
        let path = rust_path(&function.name()).unwrap_or(function.name());
        let mut places = function.calls().map(|call| places.of(*call));
        let place = places.find(|place| place.contains(':'));
        let place = place.map_or(String::new(), |place| format!("{place}: "));
        let kernel = kernel.name();
        Some(format!("{place}in `{kernel}`, `{path}` can call itself"))
    });
    Error::unless_empty(
        "a kernel's stack has no bound. Use a loop, or promise that the stack is large enough with \
         `unsafe { thread::assume_stack_suffices() }`",
        &Vec::from_iter(faults),
    )
}

/// Whether `core` calls its own `callee` only on the way to a panic. The message about a bad slice
/// of a string, which is inlined, slices that string.
fn is_part_of_panic<'m>(caller: Function<'m>, callee: Function<'m>) -> bool {
    let returns = |block: &Block<'m>| block.terminator().opcode() == Opcode::LLVMRet;
    let calls = Vec::from_iter(caller.calls().filter(|it| it.target() == Some(callee)));
    is_cores(caller) && is_cores(callee) && !calls.is_empty() && {
        let returning = closure(caller.blocks().filter(returns), Block::predecessors);
        calls.iter().all(|call| !returning.contains(&call.block()))
    }
}

/// `write_fmt` names itself in the table of methods that it passes on, but `core` never calls that one.
fn is_unused_slot(function: Function<'_>) -> bool {
    let path = rust_path(&function.name());
    path.is_some_and(|path| path.ends_with(" as core::fmt::Write>::write_fmt"))
}

pub(super) fn is_pointed_to(function: Function<'_>) -> bool {
    function.users().len() > function.call_sites().len()
}

fn recursive_function<'m>(module: &'m Module<'_>, kernel: Function<'m>) -> Option<Function<'m>> {
    let reached = closure([kernel], mentions);
    let mut functions = module.definitions();
    functions.retain(|each| reached.contains(each));
    let numbers: FxHashMap<_, _> = functions.iter().copied().zip(0usize..).collect();
    let mut pointed_to = functions.clone();
    pointed_to.retain(|&each| is_pointed_to(each));

    let mut graph = DiGraphMap::<_, _>::new();
    for (number, &function) in functions.iter().enumerate() {
        let mut callees = mentions(function);
        callees.retain(|&callee| !is_unused_slot(callee));
        for call in function.calls() {
            callees.extend(call.target());
            if matches!(call.callee(), Callee::Pointer) && !call.has_tag(FORMATS) {
                let fits = |each: &&Function<'m>| each.content_type() == call.called_type();
                callees.extend(pointed_to.iter().filter(fits));
            }
        }
        // A panic within a panic's own formatting ends the kernel all the same.
        callees.retain(|&callee| !starts_panic(callee) && !is_part_of_panic(function, callee));
        for callee in callees.iter().filter_map(|callee| numbers.get(callee)) {
            graph.add_edge(number, *callee, ());
        }
    }
    let mut cycles = tarjan_scc(&graph);
    cycles.retain(|cycle| cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]));
    Some(functions[cycles.into_iter().flatten().min()?])
}
