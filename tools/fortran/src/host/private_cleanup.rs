//! Frees the allocatable components of a private variable when its construct ends.
//!
//! ```text
//! omp.private : !fir.type<t{w: allocatable}>   =>   … dealloc { fir.call @_FortranADestroy(%copy) }
//! ```
//!
//! flang leaves them allocated, which soon fills a GPU's heap. Legal since the copy's lifetime is over.

use anyhow::Result;

use crate::mlir::{Builder, Module, Value};
use crate::omp::Privatizer;
use crate::scope::add_declarations;

const DESTRUCTION: usize = 2;

pub fn run(module: &mut Module) -> Result<()> {
    for op in module.body().iter_mut().filter(|op| op.is("omp.private")) {
        let ty = Privatizer(op).ty();
        if ty.is_record() && ty.has_allocatable_component() && op.regions[DESTRUCTION].is_empty() {
            let copy = [Value::new(ty.reference())];
            let block = Builder::at(op).block(&copy, "omp.yield", |builder| {
                let descriptor = builder.describe(&copy[0], &[], &[], &ty.wrapped("!fir.box"));
                let descriptor = builder.convert(&descriptor, "!fir.box<none>");
                builder.call("_FortranADestroy", &[&descriptor], &[])
            });
            op.regions[DESTRUCTION].push(block);
        }
    }
    add_declarations(module);
    Ok(())
}
