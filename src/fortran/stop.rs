//! `stop`, `error stop`, `abort` and `exit`. A kernel cannot end the host's process, so each aborts the kernel.

use super::Source;
use super::record::Record;
use crate::base::abort::abort;
use crate::gpu::Native;

fn statement(is_error: bool) -> *const core::ffi::c_char {
    if is_error { c"ERROR STOP" } else { c"STOP" }.as_ptr()
}

entry_points! {
    fn StopStatement(code: i32, is_error: bool, _is_quiet: bool) -> ! {
        abort!(Native, "Fortran %s %lld", statement(is_error), i64::from(code))
    }

    fn StopStatementText(text: *const u8, length: usize, is_error: bool, _is_quiet: bool) -> ! {
        let mut record = Record::EMPTY;
        record.append(core::slice::from_raw_parts(text, length));
        abort!(Native, "Fortran %s: %s", statement(is_error), record.as_c_string())
    }

    fn Abort() -> ! {
        abort!(Native, "Fortran ABORT")
    }

    fn Exit(code: i32) -> ! {
        abort!(Native, "Fortran EXIT %lld", i64::from(code))
    }

    fn ReportFatalUserError(message: *const u8, source: Source, _line: i32) -> ! {
        abort!(Native, "%s: %s", source, message)
    }
}
