//! Makes every definition final, and drops those that nothing can use.
//!
//! ```text
//! define linkonce_odr @helper()   =>   define internal @helper(), or nothing
//! @second = alias @first          =>   @first for each use
//! ```
//!
//! Legal since the step has all of the program. What the host or foreign code can use is exported: the
//! kernels, the variables that are not hidden, and what machine code in the link asks for.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Function, Linkage, Machine, Unrolling};

use crate::ir::code::Program;
use crate::ir::runtime::make_internal;

const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let (code, foreign) = (&program.code, program.foreign);
    for (alias, target) in code.aliases() {
        alias.replace_uses(target);
        make_internal(alias);
    }
    let mut listed = Vec::new();
    for list in USED_LISTS.iter().filter_map(|list| code.variable(list)) {
        let members = list
            .initial_value()
            .into_iter()
            .flat_map(|all| all.operands());
        listed.extend(members.filter_map(|member| member.without_casts().as_variable()));
        list.delete();
    }
    for symbol in code.symbols() {
        let name = symbol.name();
        if !symbol.is_defined() || symbol.is_intrinsic() || symbol.is_local() {
            continue;
        }
        if foreign.strong.contains(&name) && symbol.is_replaceable() {
            symbol.set_linkage(Linkage::AvailableExternally);
        }
        if symbol.has_linkage(Linkage::AvailableExternally) {
            continue;
        }
        let is_for_host = match symbol.as_variable() {
            Some(variable) => {
                !variable.is_in(AddressSpace::Shared)
                    && (!variable.is_hidden() || listed.contains(&variable))
            }
            None => symbol.as_function().is_some_and(Function::is_kernel),
        };
        let is_for_foreign =
            foreign.undefined.contains(&name) || foreign.is_opaque && !symbol.is_replaceable();
        if is_for_host || is_for_foreign {
            if symbol.has_linkage(Linkage::LinkOnceAlike) || symbol.has_linkage(Linkage::LinkOnce) {
                symbol.set_linkage(Linkage::WeakAlike);
            }
            program.exports.insert(name);
        } else if code.runtime.symbol(&name).is_some() || foreign.offered.contains(&name) {
            // The runtime, which is linked later, or foreign code must come to the same definition.
            symbol.set_linkage(Linkage::WeakAlike);
        } else {
            make_internal(symbol);
        }
    }
    let passes = "elim-avail-extern,globaldce";
    Ok((program.module).run(passes, &Machine::none(), Unrolling::Off)?)
}
