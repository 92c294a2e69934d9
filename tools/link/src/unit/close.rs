//! Links in the rest of the runtime, and makes private all that the unit does not export.
//!
//! ```text
//! declare @__kmpc_parallel_60(…)      =>   inlined
//! define weak_odr @helper()           =>   define internal @helper()
//! ```
//!
//! The runtime's open questions get its own answers, which are always safe. Legal since the unit's
//! exports are all that others use of it.

use anyhow::Result;
use devicertl_llvm::Linkage;

use crate::ir::names::clang;
use crate::ir::runtime::make_internal;
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    workspace.link(&[])?;
    workspace.close_questions();
    for symbol in workspace
        .symbols()
        .filter(|it| it.is_defined() && !it.is_intrinsic())
    {
        let name = symbol.name();
        let is_own = match symbol.as_variable() {
            Some(variable) => variable.never_changes() && name.starts_with(clang::SETTING_PREFIX),
            None => true,
        };
        let is_imported = symbol.has_linkage(Linkage::AvailableExternally);
        if is_own && !is_imported && !workspace.unit.exports.contains(&name) {
            make_internal(symbol);
        }
    }
    workspace.run("always-inline,globaldce")
}
