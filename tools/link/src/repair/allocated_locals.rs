//! Makes a local that is named in `allocate` a local again.
//!
//! ```text
//! @x = internal global i32 poison   =>   %x = alloca i32
//! ```
//!
//! For most allocators clang makes it one variable for the whole device or team, which all threads and
//! calls then share. Such a variable starts as poison, unlike any that the program declares. One for
//! each team is kept where only one call of its function can be alive in a team, which is also how a
//! bare kernel gets shared memory.

use anyhow::{Result, bail};
use devicertl_llvm::{AddressSpace, Builder, Function, Value, Variable};

use crate::analysis::calls::{Functions, is_address_taken, named_by, reached_from};
use crate::ir::callees::Behaviour;
use crate::ir::code::Program;
use crate::ir::marks::{Tag, is_raw};
use crate::ir::naming::{describe, locate};

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let is_allocated =
        |each: &Variable| each.is_local() && each.initial_value().is_some_and(Value::is_poison);
    let variables = Vec::from_iter(program.variables().into_iter().filter(is_allocated));
    if variables.is_empty() {
        return Ok(());
    }
    let concurrent = Functions::from_iter(reached_from(callbacks(program)));
    for variable in variables {
        let users = Vec::from_iter(
            variable
                .final_users()
                .into_iter()
                .filter_map(Value::as_instruction),
        );
        let Some(function) = users.first().map(|user| user.function()) else {
            continue;
        };
        let has_one_call =
            |function: Function| !concurrent.contains(&function) && !is_recursive(function);
        if !is_raw(function)
            || variable.is_in(AddressSpace::Shared)
                && users.iter().all(|it| has_one_call(it.function()))
        {
            continue;
        }
        if let Some(&other) = users.iter().find(|user| user.function() != function) {
            bail!(
                "{} uses {}, which `allocate` names in another function, and of which clang makes one \
                 copy for all calls. Allocate it with `omp_alloc`.",
                locate(other),
                describe(&variable.name())
            );
        }
        let local = function.add_local(variable.content_type());
        local.set_alignment(variable.alignment());
        // clang drops the `align` clause.
        Tag::UnknownAlignment.put_on(local);
        let builder = Builder::at_start(function);
        variable.replace_in(function, builder.generic(local.value()), &builder);
    }
    Ok(())
}

/// The functions that run as regions or tasks, or through a pointer.
fn callbacks<'m>(program: &'m Program<'_, '_>) -> Vec<Function<'m>> {
    let is_given_to_runtime = |function: Function| {
        let mut calls = function.users().into_iter().filter_map(Value::as_call);
        calls.any(|call| Behaviour::of(call) == Behaviour::CompilerEntry)
    };
    let functions = program.definitions().into_iter();
    Vec::from_iter(functions.filter(|&it| is_given_to_runtime(it) || is_address_taken(it)))
}

fn is_recursive(function: Function<'_>) -> bool {
    reached_from(function.calls().flat_map(named_by)).contains(&function)
}
