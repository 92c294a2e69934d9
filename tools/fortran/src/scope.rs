//! How a pass visits operations, and what it knows while it does.

use anyhow::Result;
use devicertl_toolkit::Release;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mlir::{Builder, Definitions, LOCAL_MARK, Module, Op, Type, Value, quoted, symbols_in};
use crate::omp::{Construct, LOOP_WRAPPERS, Private, Privatizer};

/// The module as it was before the pass, and the function in which the visited operation is.
pub struct Scope<'m> {
    pub module: &'m Module,
    pub function: &'m Op,
    symbols: &'m FxHashMap<String, &'m Op>,
    definitions: Definitions<'m>,
    /// The names of the operations around the visited one, outermost first.
    pub enclosing: Vec<std::rc::Rc<str>>,
}

impl<'m> std::ops::Deref for Scope<'m> {
    type Target = Definitions<'m>;

    fn deref(&self) -> &Self::Target {
        &self.definitions
    }
}

impl<'m> Scope<'m> {
    pub fn is_after_22(&self) -> bool {
        is_after_22(self.module)
    }

    /// The definition that an attribute such as `@name` refers to.
    pub fn symbol(&self, reference: &str) -> Option<&'m Op> {
        self.symbols.get(symbols_in(reference).first()?).copied()
    }

    pub fn privatizer(&self, private: &Private) -> Privatizer<'m> {
        Privatizer(self.symbol(&private.recipe).expect("flang has verified it"))
    }

    /// The variable that `value` stands for, if it is an optional argument.
    pub fn optional(&self, value: &Value) -> Option<&'m Value> {
        let declaration = self
            .declaration(value)
            .filter(|it| it.declares("optional"))?;
        Some(&declaration.results[1])
    }

    /// Whether the array that is mapped from `address`, with a descriptor of type `ty`, may not be contiguous.
    pub fn may_have_strides(&self, address: &Value, ty: &Type) -> bool {
        let is_contiguous = |declaration: &Op| {
            let storage = &declaration.operands[0].ty;
            let has_descriptor = storage
                .pointee()
                .as_ref()
                .unwrap_or(storage)
                .is_descriptor();
            declaration.declares("contiguous") || !has_descriptor
        };
        ty.is_descriptor()
            && !ty.is_allocatable()
            && !self.declaration(address).is_some_and(is_contiguous)
    }

    /// Whether `op` calls a procedure of the program, and not only flang's library or an intrinsic.
    pub fn calls_procedure(&self, op: &Op) -> bool {
        let callee = op.get("callee").and_then(|it| self.symbol(it));
        op.is("fir.dispatch")
            || op.is("fir.call") && !callee.is_some_and(|it| it.has("fir.runtime"))
    }

    /// Ends the host's program with `message` and the line of `op` when `is_wrong` holds.
    pub fn stop_if(&self, builder: &mut Builder, is_wrong: &Value, op: &Op, message: &str) {
        let (file, line) = self.module.file_and_line(op);
        builder.when(is_wrong, |builder| {
            // The message is a format.
            let message = builder.string(&message.replace('%', "%%"));
            let arguments = [
                &message,
                &builder.string(&file),
                &builder.constant(line.into(), "i32"),
            ];
            builder.call("_FortranAReportFatalUserError", &arguments, &[]);
        });
    }
}

/// Replaces each operation that has one of the `names` by what `visit` writes, inner ones first.
pub fn rewrite(
    module: &mut Module,
    names: &[&str],
    mut visit: impl FnMut(Op, &mut Builder, &Scope<'_>) -> Result<()>,
) -> Result<()> {
    let symbols = symbols(module);
    let mut changed = Vec::new();
    for (index, original) in module.op.entry().ops.iter().enumerate() {
        if original.all().any(|op| op.is_any(names)) {
            let mut scope = Scope {
                module,
                function: original,
                symbols: &symbols,
                definitions: Definitions::inside(original),
                enclosing: Vec::new(),
            };
            let mut function = original.clone();
            rewrite_inside(&mut function, names, &mut scope, &mut visit)?;
            tidy(&mut function);
            changed.push((index, function));
        }
    }
    for (index, function) in changed {
        module.body()[index] = function;
    }
    add_declarations(module);
    Ok(())
}

pub fn is_after_22(module: &Module) -> bool {
    let compiler = module.op.get("llvm.ident").and_then(Release::named_in);
    compiler.is_some_and(|number| number > Release::CLANG_22.number())
}

/// Declares the functions that new code calls.
pub fn add_declarations(module: &mut Module) {
    let mut known = FxHashSet::from_iter(symbols(module).into_keys());
    let calls = module.op.all().filter(|op| op.is("fir.call"));
    let declarations = Vec::from_iter(calls.filter_map(|call| {
        let name = symbols_in(call.get("callee")?).pop()?;
        known.insert(name.clone()).then(|| declaration(&name, call))
    }));
    module.body().extend(declarations);
}

/// The same for constructs that have a `map` clause.
pub fn rewrite_maps(
    module: &mut Module,
    names: &[&str],
    mut visit: impl FnMut(&mut Construct, &mut Builder, &Scope<'_>) -> Result<()>,
) -> Result<()> {
    rewrite(module, names, |op, builder, scope| {
        let mut construct = Construct::new(op, scope);
        visit(&mut construct, builder, scope)?;
        construct.finish(builder);
        Ok(())
    })
}

/// The same for the outermost construct of each loop. `visit` writes what is to come before it.
pub fn rewrite_loops(
    module: &mut Module,
    mut visit: impl FnMut(&mut Op, &mut Builder, &Scope<'_>) -> Result<()>,
) -> Result<()> {
    rewrite(module, &LOOP_WRAPPERS, |mut op, builder, scope| {
        if !scope
            .enclosing
            .last()
            .is_some_and(|it| LOOP_WRAPPERS.contains(&&**it))
        {
            visit(&mut op, builder, scope)?;
        }
        builder.push(op);
        Ok(())
    })
}

pub fn symbols(module: &Module) -> FxHashMap<String, &Op> {
    let ops = module.op.entry().ops.iter();
    ops.filter_map(|op| Some((op.symbol()?, op))).collect()
}

fn rewrite_inside(
    parent: &mut Op,
    names: &[&str],
    scope: &mut Scope<'_>,
    visit: &mut impl FnMut(Op, &mut Builder, &Scope<'_>) -> Result<()>,
) -> Result<()> {
    scope.enclosing.push(parent.name.clone());
    for block in parent.blocks_mut() {
        for mut op in std::mem::take(&mut block.ops) {
            rewrite_inside(&mut op, names, scope, visit)?;
            if op.is_any(names) {
                let mut builder = Builder::at(&op);
                visit(op, &mut builder, scope)?;
                block.ops.extend(builder.ops);
            } else {
                block.ops.push(op);
            }
        }
    }
    scope.enclosing.pop();
    Ok(())
}

fn declaration(name: &str, call: &Op) -> Op {
    let types = |values: &[Value]| Vec::from_iter(values.iter().map(|it| it.ty.clone()));
    let ty = Type::function(&types(&call.operands), &types(&call.results));
    let function = Op::new("func.func", []).with("function_type", ty.text());
    let mut function = function
        .with("sym_name", quoted(name))
        .with("sym_visibility", "\"private\"");
    function.attributes.set("fir.runtime", "");
    function.location = call.location.clone();
    function.with_region(Vec::new())
}

/// Deletes the entries of `map` clauses that a pass has replaced, and moves its locals out of loops.
fn tidy(function: &mut Op) {
    // First a parent goes, then its members, and then their bounds.
    for _ in 0..3 {
        let operands = function.all().flat_map(|op| &op.operands);
        let used = FxHashSet::from_iter(operands.map(|it| it.number));
        let is_map = |op: &Op| op.is_any(&["omp.map.info", "omp.map.bounds"]);
        function.retain(|op| !is_map(op) || used.contains(&op.results[0].number));
    }
    let locals = take_locals(function);
    assert!(locals.is_empty(), "only functions get new locals");
}

/// Gives the new locals inside `op` that belong to an operation around it.
fn take_locals(op: &mut Op) -> Vec<Op> {
    /// Those whose regions become functions.
    const FRAMES: [&str; 8] = [
        "func.func",
        "omp.private",
        "omp.declare_reduction",
        "omp.declare_mapper",
        "omp.target",
        "omp.teams",
        "omp.parallel",
        "omp.task",
    ];
    let (has_frame, mut others) = (op.is_any(&FRAMES), Vec::new());
    for region in &mut op.regions {
        let mut locals = Vec::new();
        for block in region.iter_mut() {
            locals.extend(block.ops.extract_if(.., |it| it.has(LOCAL_MARK)));
            locals.extend(block.ops.iter_mut().flat_map(take_locals));
        }
        match region.first_mut().filter(|_| has_frame) {
            Some(entry) => {
                locals
                    .iter_mut()
                    .for_each(|it| it.attributes.remove(LOCAL_MARK));
                entry.ops.splice(..0, locals);
            }
            None => others.extend(locals),
        }
    }
    others
}
