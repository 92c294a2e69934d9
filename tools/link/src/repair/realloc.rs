//! Moves a program that calls `realloc` to the runtime's heap functions, whose blocks know their size.
//!
//! ```text
//! call @malloc(…), @realloc(…), @free(…)   =>   call @__devicertl_sized_malloc(…), and so on
//! ```
//!
//! The driver has no `realloc`, and does not tell how large a block of its `malloc` is. Legal if the
//! whole family moves, so a program in which a part of it cannot is refused.

use anyhow::{Result, ensure};

use crate::ir::code::Program;
use crate::ir::marks::Origin;

const FAMILY: [&str; 6] = ["malloc", "calloc", "realloc", "free", "strdup", "strndup"];

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let foreign = program.foreign;
    let is_needed = |name: &str| {
        program
            .function(name)
            .is_some_and(|each| !each.is_defined())
    };
    if !is_needed("realloc") || foreign.offered.contains("realloc") {
        return Ok(());
    }
    for name in FAMILY {
        let is_own = program.function(name).is_some_and(|each| each.is_defined())
            || foreign.offered.contains(name);
        ensure!(
            !is_own,
            "device code defines its own `{name}` and calls `realloc`, which cannot resize its blocks. Define `realloc` too."
        );
        ensure!(
            name != "free" || !foreign.undefined.contains(name),
            "device code calls `realloc`, and an object that is machine code already calls `free`. Their blocks differ. Compile every object with `devicertl cc`."
        );
        if let Some(function) = program.function(name) {
            function.set_name(&format!("__devicertl_sized_{name}"));
            // Fortran frees what its runtime has allocated.
            let calls = function.call_sites().into_iter();
            for call in calls.filter(|call| Origin::Flang.wrote(call.function())) {
                call.set_callee(
                    program
                        .declare_function(name, function.content_type())
                        .value(),
                );
            }
            // These describe the driver's functions, not the runtime's code that will be inlined.
            ["allockind", "allocsize", "memory"]
                .iter()
                .for_each(|flag| function.remove_flag(flag));
        }
    }
    Ok(())
}
