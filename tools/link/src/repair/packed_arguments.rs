//! Reads a `firstprivate` object by bytes if libomptarget may have put it at a wrong alignment.
//!
//! ```text
//! define @kernel(ptr align 8 dereferenceable(16) %a)   =>   define @kernel(ptr dereferenceable(16) %a)
//!                                                             %copy = alloca, align 8; memcpy(%copy, %a, 16)
//! ```
//!
//! Every use then has the copy. Legal since the packager has read in the host's code that the parameter
//! points to a private copy, from which the kernel only takes its first value.

use anyhow::Result;
use devicertl_llvm::Builder;

use crate::ir::code::Program;
use crate::ir::source_facts::SourceFact;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for (kernel, position) in SourceFact::PackedArgument.read(program) {
        let (kernel, position) = (program.function(&kernel), position.parse()?);
        let Some((kernel, (bytes, alignment))) =
            kernel.and_then(|it| Some((it, it.pointee(position)?)))
        else {
            continue;
        };
        let copy = kernel.add_local(program.context().integer(8).array(bytes));
        copy.set_alignment(alignment as u32);
        let (builder, parameter) = (Builder::at_start(kernel), kernel.parameters()[position]);
        let copy = builder.generic(copy.value());
        parameter.replace_uses(copy);
        builder.copy(copy, parameter, bytes, 1);
        kernel.forget_alignment(position);
    }
    Ok(())
}
