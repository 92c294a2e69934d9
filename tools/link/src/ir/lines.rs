//! Marks the runtime's instructions in the line tables, so that a profile can give their share.
//!
//! After inlining, only an instruction's line says where it came from. So all code gets lines
//! beforehand. In the end, the runtime's has the user's line that it serves, with a column that
//! no source has. Lines do not change the code.

use std::path::Path;

use anyhow::Result;
use devicertl_llvm::Module;
use devicertl_toolkit::records::Place;

use super::marks::Origin;

/// The simulator shows no file whose name is in angle brackets.
const RUNTIME: &str = "<runtime>";
const UNKNOWN: &str = "<unknown>";

/// Gives lines to each function that has none. Call it before any of those is inlined.
pub fn prepare(module: &Module<'_>) -> Result<()> {
    let mut functions = module.definitions();
    // clang puts the call of a `declare variant`, as all of `<math.h>` is, where the variant is defined.
    let variants = functions
        .iter()
        .filter(|it| it.name().contains("$ompvariant$"));
    for call in variants.flat_map(|it| it.call_sites()) {
        call.continue_line();
    }
    // Code without lines takes that of its call when it is inlined.
    functions.retain(|&function| !Origin::Libdevice.wrote(function));
    let (library, own): (Vec<_>, _) =
        (functions.into_iter()).partition(|&function| Origin::Runtime.wrote(function));
    module.invent_lines(&library, RUNTIME)?;
    Ok(module.invent_lines(&own, UNKNOWN)?)
}

/// Turns the runtime's lines into marks, and gives a mathematical function the line of its call.
/// Call it after the last optimization.
pub fn finish(module: &Module<'_>) {
    let is_clangs_header = |file: &Path| {
        let name = file.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b"__clang_cuda_")
    };
    for function in module.definitions() {
        function.attribute_lines_to(|file| !is_clangs_header(file));
        function.move_lines_to_callers(RUNTIME, Place::INLINED_LIBRARY_COLUMN);
    }
}

pub fn is_invented(file: &Path) -> bool {
    file == RUNTIME || file == UNKNOWN
}
