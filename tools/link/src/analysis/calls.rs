//! Who calls whom.

use devicertl_llvm::{Call, Function, Module, Value, closure};
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::callees::Behaviour;
use crate::ir::calls::Fork;
use crate::ir::workspace::Workspace;

pub type Functions<'m> = FxHashSet<Function<'m>>;

/// Whether the program has the address of `function`. Handing it to the runtime does not count.
pub fn is_address_taken(function: Function<'_>) -> bool {
    function.users().into_iter().any(|user| {
        let Some(call) = user.as_call() else {
            // A deleted variable leaves its initial value behind, which nothing uses.
            return !user.is_constant()
                || user.as_symbol().is_some()
                || !user.final_users().is_empty();
        };
        let is_callback = matches!(
            Behaviour::of(call),
            Behaviour::CompilerEntry | Behaviour::Reduce
        );
        !is_callback && call.arguments().contains(&function.value())
    })
}

/// `roots`, and the functions that call one of them, directly or not.
pub fn with_callers<'m>(roots: impl IntoIterator<Item = Function<'m>>) -> Functions<'m> {
    closure(roots, |function| {
        let calls = function.call_sites().into_iter();
        calls.map(|call| call.function()).collect()
    })
}

/// The functions of `module` from which direct calls lead to recursion.
pub fn with_recursion<'m>(module: &'m Module<'_>) -> Functions<'m> {
    let functions = module.definitions();
    let numbers = FxHashMap::from_iter(functions.iter().zip(0usize..));
    let calls = functions.iter().flat_map(|it| it.calls());
    let edges =
        calls.filter_map(|it| Some((numbers[&it.function()], *numbers.get(&it.target()?)?)));
    let graph = DiGraphMap::<_, ()>::from_edges(edges);
    let mut cycles = kosaraju_scc(&graph);
    cycles.retain(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
    with_callers(cycles.concat().into_iter().map(|it| functions[it]))
}

/// The functions whose code names one of `values`, or names such a function.
pub fn with_users<'m>(values: impl IntoIterator<Item = Value<'m>>) -> Functions<'m> {
    let users = |value: Value<'m>| {
        let users = value.final_users().into_iter();
        Vec::from_iter(users.filter_map(|user| Some(user.as_instruction()?.function())))
    };
    closure(values.into_iter().flat_map(users), |function| {
        users(function.value())
    })
}

/// `root`, and the functions that it calls, directly or not.
pub fn with_callees(root: Function<'_>) -> Functions<'_> {
    closure([root], |function| {
        function.calls().filter_map(Call::target).collect()
    })
}

/// The functions that `call` runs or hands on, but for a region's wrapper, which only calls the region.
pub fn named_by(call: Call<'_>) -> Vec<Function<'_>> {
    let wrapper = Fork::of(call.value()).and_then(Fork::wrapper);
    let named = call.operands().filter_map(Value::as_function);
    Vec::from_iter(named.filter(|&function| Some(function) != wrapper))
}

/// The definitions among `roots` and what they call or hand on, in an order that depends on the code alone.
pub fn reached_from<'m>(roots: impl IntoIterator<Item = Function<'m>>) -> Vec<Function<'m>> {
    let (mut reached, mut seen) = (Vec::new(), Functions::default());
    let mut pending = Vec::from_iter(roots);
    while let Some(function) = pending.pop() {
        if function.is_defined() && seen.insert(function) {
            reached.push(function);
            pending.extend(function.calls().flat_map(named_by));
        }
    }
    reached
}

/// Whether code in `module` may run code that is not in it. A reduction only calls its combiner.
pub fn has_unseen(module: &Module<'_>) -> bool {
    let functions = module.definitions().into_iter();
    let functions = functions.filter(|&each| Behaviour::of_function(each) != Behaviour::Reduce);
    (functions.flat_map(Function::calls)).any(|call| Behaviour::of(call).leaves_module())
}

/// Whether no code outside the unit can run while its kernel does. The runtime must be linked in.
pub fn is_closed(workspace: &Workspace<'_, '_>) -> bool {
    workspace.unit.kernel.is_some()
        && !has_unseen(workspace)
        && !workspace.definitions().into_iter().any(is_address_taken)
}
