//! Aborts with a message where a kernel would follow the virtual table of an object from the host.
//!
//! ```text
//! @_ZTV5Shape, @_ZTV6Square   =>   the fields of one variable, @vtables
//! %vtable = load %object      =>   %vtable = load %object
//!                                  call @__devicertl_check_vtable(%vtable, @vtables, bytes)
//! ```
//!
//! Legal since every object that device code constructs points into one of the program's tables, and
//! only clang's own load of that pointer has this name. Foreign code may have tables of its own, so a
//! program with any is left alone. Runs after unused tables have been dropped.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Function, Instruction, Linkage, Opcode, Variable};

use crate::ir::code::Program;
use crate::ir::marks::Origin;
use crate::ir::names::{clang, is_named};

/// The starts of the mangled names of a class's virtual tables, and of those for constructing a base.
const PREFIXES: [&str; 2] = ["_ZTV", "_ZTC"];

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let is_table_load =
        |it: &Instruction| it.opcode() == Opcode::LLVMLoad && is_named(&it.name(), "vtable");
    let functions = program.definitions().into_iter();
    let code = (functions.filter(|&it| Origin::Clang.wrote(it))).flat_map(Function::instructions);
    let loads = Vec::from_iter(code.filter(is_table_load));
    let is_table = |it: &Variable| PREFIXES.iter().any(|start| it.name().starts_with(start));
    let (tables, declared): (Vec<_>, Vec<_>) =
        (program.variables().into_iter().filter(is_table)).partition(|it| it.is_defined());
    let has_other_tables = !program.foreign.files.is_empty()
        || declared
            .iter()
            .any(|it| program.runtime.defines(&it.name()));
    if loads.is_empty() || has_other_tables {
        return Ok(());
    }
    let names = Vec::from_iter(tables.iter().map(|table| table.name()));

    let (context, layout) = (program.context(), program.layout());
    let mut fields = Vec::from_iter(tables.iter().filter_map(|table| table.initial_value()));
    // A variable cannot be empty.
    fields.push(context.pointer().zero());
    let contents = context.constant_struct(&fields);
    let merged = program.define_constant("vtables", contents, AddressSpace::Global);
    merged.set_linkage(Linkage::Internal);
    for (index, table) in tables.into_iter().enumerate() {
        let own = merged.advanced_by(layout.offset(contents.ty(), index));
        table.replace_uses(own.cast_to(table.ty()));
        table.delete();
    }
    let bytes = context.integer(64).constant(layout.size(contents.ty()));
    for load in loads {
        // clang 23 first translates the address of a table that the host has registered.
        let mut users = load.users().into_iter().filter_map(|user| user.as_call());
        let lookup = users.find(|call| call.target_name() == clang::INDIRECT_LOOKUP);
        let table = lookup.map_or(load, |call| *call);
        let builder = Builder::after(table);
        let [table, start] = [table.value(), merged.value()].map(|it| builder.generic(it));
        program.call(&builder, "__devicertl_check_vtable", &[table, start, bytes]);
    }
    program.exports.retain(|name| !names.contains(name));
    Ok(())
}
