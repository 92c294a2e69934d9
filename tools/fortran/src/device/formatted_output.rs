//! Gives output with a format its own entry points in the runtime.
//!
//! ```text
//! %io = fir.call @_FortranAioBeginExternalFormattedOutput(…)
//! fir.call @_FortranAioOutputReal64(%io, %x)   =>   fir.call @_FortranAioOutputReal64_formatted(%io, %x)
//! ```
//!
//! flang uses the same ones for list-directed output, whose kernels would then hold the code for formats.

use anyhow::Result;

use crate::mlir::Module;
use crate::scope::rewrite;

const BEGIN: &str = "@_FortranAioBeginExternalFormattedOutput";

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &["fir.call"], |mut call, builder, scope| {
        let statement = call.operands.first().and_then(|it| scope.of(it));
        if let Some(callee) = call
            .get("callee")
            .filter(|_| statement.is_some_and(|it| it.get("callee") == Some(BEGIN)))
        {
            call.properties.set("callee", format!("{callee}_formatted"));
        }
        builder.push(call);
        Ok(())
    })
}
