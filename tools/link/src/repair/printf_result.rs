//! Makes `printf` and its family return the number of characters.
//!
//! On NVIDIA GPUs they end in the driver's `vprintf`, which returns the number of arguments. On AMD
//! GPUs libomptarget formats the text, and knows neither `%n` nor numbered arguments.
//!
//! ```text
//! %length = call i32 @vprintf(ptr %format, ptr %arguments)   ; %length has a use
//!   =>  %length = call i32 @__devicertl_counted_vprintf(ptr %format, ptr %arguments)
//! ```
//!
//! Legal because the successor has the same type and prints the same text. It brings the whole
//! formatter into the kernel, so a call whose result is unused stays. So does a call of a function that
//! the program defines itself.

use anyhow::Result;
use devicertl_llvm::{Function, Linkage};

use crate::ir::code::Program;

const SUCCESSORS: [(&str, &str); 4] = [
    ("printf", "__devicertl_counted_printf"),
    ("vprintf", "__devicertl_counted_vprintf"),
    ("fprintf", "__devicertl_counted_fprintf"),
    ("vfprintf", "__devicertl_counted_vfprintf"),
];

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    // glibc's header has an inline `vprintf`, which only stands for the library's.
    let is_from_library =
        |each: &Function| !each.is_defined() || each.has_linkage(Linkage::AvailableExternally);
    for (name, successor) in SUCCESSORS {
        let declared = program.function(name).filter(is_from_library);
        for call in declared.into_iter().flat_map(|each| each.call_sites()) {
            if !call.users().is_empty() {
                call.set_callee(program.entry(successor).value());
            }
        }
    }
    Ok(())
}
