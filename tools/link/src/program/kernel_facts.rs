//! Tells each kernel what the code that its unit will not have can do. It changes no code.
//!
//! ```text
//! @table = [@twice, @thrice]    ; neither opens a region, so no call through a pointer does
//! ```
//!
//! A pointer can lead only to a function whose address is taken, or into foreign code. Without this pass
//! every kernel assumes the worst.

use anyhow::Result;
use devicertl_llvm::AddressSpace;

use crate::analysis::abilities::Finder;
use crate::analysis::calls::is_address_taken;
use crate::ir::callees::Abilities;
use crate::ir::code::Program;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let (code, foreign) = (&program.code, program.foreign);
    let mut reachable = code.functions();
    reachable.retain(|&it| is_address_taken(it) || foreign.undefined.contains(&it.name()));
    // What these leave unseen is one of them again, or foreign code.
    let finder = Finder::new(code.runtime);
    let mut abilities = finder.of(reachable, |_| false)?;
    for name in foreign
        .undefined
        .iter()
        .filter(|it| code.runtime.is_function(it))
    {
        abilities |= finder.of_routine(name)?;
    }
    let may_direct = foreign.uses_runtime || abilities.contains(Abilities::DIRECT_TEAM);
    let has_constant_memory = (code.variables().iter()).any(|it| it.is_in(AddressSpace::Constant));
    for info in program.kernel_info.values_mut() {
        info.unseen_code_may_direct_team = may_direct;
        info.may_meet_constant_memory = has_constant_memory || !foreign.files.is_empty();
    }
    Ok(())
}
