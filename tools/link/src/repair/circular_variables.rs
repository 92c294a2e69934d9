//! Gives variables that point to themselves or to each other their values when the image is loaded.
//!
//! ```text
//! @head = global { ptr @head }   =>   @head = global zeroinitializer
//!                                     a constructor that copies { ptr @head } there
//! ```
//!
//! NVIDIA's back end must define a variable before any that points to it. Legal since this constructor
//! runs before the program's own, and before the host can see the variable.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Linkage, Module, Value, Variable, closure};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::ir::code::Program;

const CONSTRUCTOR: &str = "__devicertl_close_circles";
/// The operand of `llvm.memcpy` that makes it volatile.
const IS_VOLATILE: usize = 3;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let circular = on_cycles(&program.variables());
    if circular.is_empty() {
        return Ok(());
    }
    add_constructor(program, circular);
    Ok(program.module.add_first_constructor(CONSTRUCTOR)?)
}

fn add_constructor<'m>(program: &'m Module<'_>, circular: Vec<Variable<'m>>) {
    let context = program.context();
    let constructor = program.add_function(CONSTRUCTOR, context.void().function(&[]));
    let builder = Builder::at_end(constructor.add_block());
    for variable in circular {
        let ty = variable.content_type();
        let value = program.declare(ty, variable.alignment(), AddressSpace::Global);
        value.define(variable.initial_value().expect("it points to something"));
        value.set_linkage(Linkage::Private);
        value.make_constant();
        variable.define_as_zero();
        variable.make_changeable();
        let [to, from] = [variable, value].map(|it| it.cast_to(context.pointer()));
        builder.copy(
            to,
            from,
            program.layout().size(ty),
            variable.alignment().max(1),
        );
    }
    builder.finish();
    // LLVM would otherwise run the constructor itself, and put the values back.
    for copy in constructor.calls() {
        copy.set_operand(IS_VOLATILE, context.integer(1).constant(1));
    }
}

fn on_cycles<'m>(variables: &[Variable<'m>]) -> Vec<Variable<'m>> {
    let mut graph = DiGraph::<Variable, ()>::new();
    let nodes = FxHashMap::from_iter(variables.iter().map(|&it| (it.value(), graph.add_node(it))));
    let parts = |value: Value<'m>| match value.as_symbol() {
        Some(_) => Vec::new(),
        None => Vec::from_iter(value.operands()),
    };
    for variable in variables {
        let named = closure(variable.initial_value(), parts);
        for &target in named.iter().filter_map(|part| nodes.get(part)) {
            graph.add_edge(nodes[&variable.value()], target, ());
        }
    }
    let mut groups = kosaraju_scc(&graph);
    groups.retain(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
    let mut members = groups.concat();
    members.sort();
    Vec::from_iter(members.into_iter().map(|node| graph[node]))
}
