//! Keeps of the host's module what the device needs.
//!
//! ```text
//! func.func @main() { …; omp.target { fir.call @f() }; … }   =>   func.func @main() { omp.target { fir.call @f() } }
//! func.func @f(), func.func @host_only()                          func.func @f() declare target
//! ```
//!
//! Device code is the target regions, the `declare target` procedures, and all that those refer to. flang's
//! own filter follows only calls, and deletes each operation that names anything else. Of a procedure around
//! a region, only what leads to the region's operands stays. Every variable stays too, with null for the
//! address of a procedure that does not.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::mlir::{Block, Builder, Definitions, Module, Op, Substitution, Type, Value, symbols_in};
use crate::omp::{Map, TARGET};
use crate::scope::{is_after_22, symbols};

const DECLARE_TARGET: &str = "omp.declare_target";
/// What is dropped unless device code refers to it.
const CODE: [&str; 6] = [
    "func.func",
    "omp.private",
    "omp.declare_reduction",
    "omp.declare_mapper",
    "fir.local",
    "fir.declare_reduction",
];

pub fn run(module: &mut Module) -> Result<()> {
    let needed = needed_symbols(module);
    if needed.is_empty() && !module.op.all().any(|op| op.is(TARGET)) && !is_after_22(module) {
        drop_type_descriptions(module);
    }
    let is_needed = |op: &Op| op.symbol().is_some_and(|it| needed.contains(&it));
    let functions = module
        .body()
        .iter()
        .filter(|op| op.is("func.func") && !is_needed(op));
    let dropped = FxHashSet::from_iter(functions.filter_map(Op::symbol));
    module.body().retain_mut(|op| {
        let has_regions = op.all().any(|it| it.is(TARGET));
        match (op.is_any(&CODE), is_needed(op)) {
            (false, _) => op.for_all(&mut |it| null_if_dropped(it, &dropped)),
            (true, true) if op.is("func.func") && !is_declared_target(op) => declare_for(op, "any"),
            (true, true) => {}
            (true, false) if has_regions => keep_only_regions(op),
            (true, false) => return false,
        }
        true
    });
    Ok(())
}

/// They are most of the cost of a module without device code. With flang 22, each file that needs one has a copy.
fn drop_type_descriptions(module: &mut Module) {
    let is_copy = |op: &Op| op.is("fir.global") && op.get("linkName") == Some("\"linkonce_odr\"");
    let may_name_one = |op: &Op| {
        let is_derived = |it: &Op| it.results[0].ty.text().contains("!fir.type<");
        op.all()
            .any(|it| it.is("fir.address_of") || it.is("fir.embox") && is_derived(it))
    };
    if !module
        .body()
        .iter()
        .any(|op| op.is("fir.global") && !is_copy(op) && may_name_one(op))
    {
        module.body().retain(|op| !is_copy(op));
    }
}

fn is_declared_target(op: &Op) -> bool {
    op.get(DECLARE_TARGET)
        .is_some_and(|it| !it.contains("(host)"))
}

fn declare_for(function: &mut Op, device: &str) {
    let text = format!("#omp.declaretarget<device_type = ({device}), capture_clause = (to)>");
    function.attributes.set(DECLARE_TARGET, text);
}

fn needed_symbols(module: &Module) -> FxHashSet<String> {
    let definitions = symbols(module);
    let is_root = |op: &&Op| op.is(TARGET) || op.is("func.func") && is_declared_target(op);
    let mut pending = Vec::from_iter(module.op.all().filter(is_root));
    let mut needed = FxHashSet::from_iter(pending.iter().filter_map(|op| op.symbol()));
    while let Some(code) = pending.pop() {
        // An internal procedure's attributes name the procedure around it, which it does not need.
        let ops = code.all().filter(|op| !op.is("func.func"));
        let texts = ops.flat_map(|op| op.properties.values().chain(op.attributes.values()));
        for name in texts.flat_map(symbols_in) {
            let definition = definitions.get(&name).filter(|it| it.is_any(&CODE));
            pending.extend(definition.filter(|_| needed.insert(name)));
        }
    }
    needed
}

fn null_if_dropped(op: &mut Op, dropped: &FxHashSet<String>) {
    let names = op.get("symbol").map(symbols_in).unwrap_or_default();
    if op.is("fir.address_of") && names.iter().any(|it| dropped.contains(it)) {
        (op.name, op.properties) = ("fir.zero_bits".into(), Default::default());
    }
}

/// flang names a kernel for the function around it, and finds `declare target` variables among its operands.
fn keep_only_regions(function: &mut Op) {
    let original = function.clone();
    let mut skeleton = Skeleton {
        definitions: Definitions::inside(&original),
        builder: Builder::at(&original),
        parameters: Vec::new(),
        copies: Substitution::default(),
    };
    (original.all().filter(|op| op.is(TARGET))).for_each(|target| skeleton.copy(target.clone()));
    skeleton.builder.push(Op::new("func.return", []));
    let ty = Type::function(skeleton.parameters.iter().map(|it| &it.ty), []);
    function.properties.set("function_type", ty.text());
    // Nothing calls it now, and MLIR would delete a private one.
    for attribute in ["arg_attrs", "res_attrs", "sym_visibility", "llvm.linkage"] {
        function.properties.remove(attribute);
        function.attributes.remove(attribute);
    }
    function.regions[0] = vec![Block::new(skeleton.parameters, skeleton.builder.ops)];
    declare_for(function, "host");
}

struct Skeleton<'m> {
    definitions: Definitions<'m>,
    builder: Builder,
    /// They stand for what calls and control flow gave. Each operand of a region must stay a value of its own.
    parameters: Vec<Value>,
    copies: Substitution,
}

impl Skeleton<'_> {
    fn copy(&mut self, mut op: Op) {
        if op.is("omp.map.info") {
            let mut map = Map(op);
            map.set_bounds(&[]);
            op = map.0;
            op.properties.remove("mapper_id");
        }
        for operand in &op.operands {
            if self.copies.contains_key(&operand.number) {
                continue;
            }
            match self.definitions.of(operand) {
                Some(source) if is_address_arithmetic(source) => self.copy(source.clone()),
                _ => {
                    self.parameters.push(Value::new(&operand.ty));
                    self.copies.extend(
                        self.parameters
                            .last()
                            .map(|it| (operand.number, it.clone())),
                    );
                }
            }
        }
        self.builder.push(op.duplicate(&mut self.copies));
    }
}

fn is_address_arithmetic(op: &Op) -> bool {
    let is_variable = op.is_any(&["hlfir.declare", "hlfir.designate", "hlfir.parent_comp"]);
    let has_effects = op.is_any(&["fir.call", "fir.dispatch", "fir.allocmem"]);
    op.regions.is_empty() && !has_effects && (is_variable || !op.name.starts_with("hlfir."))
}
