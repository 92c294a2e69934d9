//! Gives null for a weak symbol that nothing defines. NVIDIA's linker would ask for a definition.
//!
//! ```text
//! declare extern_weak @hook;  icmp ne @hook, null   =>   icmp ne null, null
//! ```
//!
//! Legal since that is such a symbol's address. One that the runtime or foreign code may define stays.

use anyhow::Result;

use crate::ir::callees::is_supplied;
use crate::ir::code::Program;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for symbol in program.symbols().filter(|symbol| symbol.is_optional()) {
        let (name, foreign) = (symbol.name(), program.foreign);
        let may_be_defined = foreign.is_opaque
            || foreign.offered.contains(&name)
            || program.runtime.defines(&name)
            || is_supplied(&name);
        if !may_be_defined {
            symbol.replace_uses(symbol.ty().zero());
        }
    }
    Ok(())
}
