//! Takes the private copy of an array from the stack, where the host takes it from the heap.
//!
//! ```text
//! omp.private init { %a = fir.allocmem … } dealloc { fir.freemem %a }   =>   omp.private init { %a = fir.alloca … }
//! ```
//!
//! A GPU's heap serves few threads at a time. Legal unless the variable is allocatable, since nothing else
//! can free it. The link step moves a large one off the stack again. flang 23 crashes if a team's own
//! copy is on the stack, so there that one stays.

use anyhow::Result;

use crate::mlir::{Builder, Module, Op, Type, symbols_in};
use crate::scope::is_after_22;

pub fn run(module: &mut Module) -> Result<()> {
    let of_teams = match is_after_22(module) {
        true => recipes_of_teams(module),
        false => Vec::new(),
    };
    for recipe in module.body() {
        if recipe.symbol().is_some_and(|it| of_teams.contains(&it)) {
            continue;
        }
        let ty = Type::from(recipe.get("type").unwrap_or_default());
        let is_allocatable = ty.pointee().unwrap_or(ty).is_allocatable();
        let allocates = recipe.all().any(|op| op.is("fir.allocmem"));
        if recipe.is_any(&["omp.private", "omp.declare_reduction"]) && allocates && !is_allocatable
        {
            recipe.retain(|op| !op.is("fir.freemem"));
            for block in recipe.blocks_mut() {
                block.ops = std::mem::take(&mut block.ops)
                    .into_iter()
                    .flat_map(on_stack)
                    .collect();
            }
        }
    }
    Ok(())
}

fn recipes_of_teams(module: &Module) -> Vec<String> {
    let is_serial =
        |op: &&Op| op.is_any(&["omp.teams", "omp.distribute"]) && !op.has("omp.composite");
    let privates = module.op.all().filter(is_serial).flat_map(Op::privates);
    privates.flat_map(|it| symbols_in(&it.recipe)).collect()
}

fn on_stack(mut op: Op) -> Vec<Op> {
    if !op.is("fir.allocmem") {
        return vec![op];
    }
    let (mut builder, on_heap) = (Builder::at(&op), op.results.remove(0));
    op.name = "fir.alloca".into();
    let local = builder.value(op, on_heap.ty.object().reference());
    let mut conversion = Op::new("fir.convert", [&local]);
    conversion.results.push(on_heap);
    builder.push(conversion);
    builder.ops
}
