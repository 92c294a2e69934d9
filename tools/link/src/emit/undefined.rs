//! Symbols that optimized code needs and nothing defines.

use anyhow::{Result, ensure};
use devicertl_llvm::{AddressSpace, Module, Symbol};

use crate::imports::Refusals;
use crate::ir::callees;
use crate::ir::naming::{describe, locate};
use crate::ir::workspace::Unit;

pub fn check(module: &Module<'_>, unit: &Unit, refusals: &Refusals) -> Result<()> {
    let is_supplied = |symbol: &Symbol| {
        let name = symbol.name();
        let is_dynamic_shared = symbol
            .as_variable()
            .is_some_and(|each| each.is_in(AddressSpace::Shared));
        symbol.is_defined()
            || symbol.is_intrinsic()
            || symbol.is_optional()
            || is_dynamic_shared
            || unit.imports.contains(&name)
            || callees::is_supplied(&name)
    };
    let mut lines = String::new();
    for symbol in module.symbols().filter(|symbol| !is_supplied(symbol)) {
        if let Some(user) = symbol.final_users().last() {
            let user = user
                .as_instruction()
                .map_or_else(|| describe(&user.name()), locate);
            if let Some(refusal) = refusals.get(&symbol.name()) {
                lines += &format!("\n  {user} uses {refusal}");
                continue;
            }
            // `devicertl cc` reads the first line, which is lld's, to say which library is at fault.
            lines += &format!(
                "\nundefined symbol: {}\n  {user} uses {}, which has no definition for the GPU",
                symbol.name(),
                describe(&symbol.name())
            );
            if symbol.as_variable().is_some() {
                lines += ". Make it `declare target`. If a global reference stands for it, map it by \
                          its own name, since clang drops the reference.";
            }
        }
    }
    ensure!(lines.is_empty(), "device code is missing{lines}");
    Ok(())
}
