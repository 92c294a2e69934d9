//! Lets Fortran call an OpenMP routine without `use omp_lib`, which makes it an external procedure.
//!
//! ```text
//! call i32 @omp_get_thread_num_()   =>   call i32 @omp_get_thread_num()
//! ```
//!
//! Legal for a routine that has no parameters, since Fortran would pass those by address, and whose
//! result has the declared type. A procedure that the program defines is left alone.

use anyhow::Result;

use crate::ir::code::Program;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for routine in program.functions() {
        if let Some(name) = routine.name().strip_suffix('_')
            && name.starts_with("omp_")
            && !routine.is_defined()
            && (program.runtime.symbol(name))
                .is_some_and(|own| own.content_type() == routine.content_type())
            && routine.parameters().is_empty()
        {
            routine.replace_uses(program.entry(name).value());
        }
    }
    Ok(())
}
