//! What follows a report.
//!
//! A fault that hardware raises becomes the driver's error, so that the program's own handling
//! runs. What a GPU would let pass or hang on has no error code, and ends the process. Either way
//! the process cannot exit as if all were well.

use ptxsim::{Report, ReportKind};
use ptxsim_common::ending::{announce, fail_at_exit};
pub use ptxsim_common::ending::{flush_host_output, note, stop};

use crate::error::Error;
use crate::mapped;

/// Prints `report`, and returns the error with which the device fails from now on.
pub fn raise(report: &Report) -> Error {
    let mut text = report.to_string();
    for line in mapped::explain(&text).into_iter().chain(advice(report)) {
        text += &format!("\n  {line}");
    }
    let Some(error) = error_of(report.kind) else {
        stop(text)
    };
    announce(text);
    fail_at_exit();
    error
}

fn error_of(kind: ReportKind) -> Option<Error> {
    Some(match kind {
        ReportKind::Trap => Error::LAUNCH_FAILED,
        ReportKind::Assertion => Error::ASSERT,
        ReportKind::Misaligned => Error::MISALIGNED_ADDRESS,
        ReportKind::IllegalInstruction => Error::ILLEGAL_INSTRUCTION,
        ReportKind::OutOfBounds
        | ReportKind::Freed
        | ReportKind::ForeignDevice
        | ReportKind::StackOverflow => Error::ILLEGAL_ADDRESS,
        _ => return None,
    })
}

fn advice(report: &Report) -> Option<String> {
    let says = |text| report.details.iter().any(|line| line.contains(text));
    let advice = match report.kind {
        ReportKind::OutOfBounds if says("which is host memory") => {
            "Copy that data to the device. PTXSIM_UNIFIED=1 simulates a GPU that can use it in place."
        }
        ReportKind::StackOverflow if says("stack limit") => {
            "LIBOMPTARGET_STACK_SIZE=BYTES raises the limit for an OpenMP program, and cuCtxSetLimit for any other."
        }
        ReportKind::Unwritten => {
            "Copy that data to the device first: in OpenMP, map it `to` or `tofrom`, or use `target update to`."
        }
        _ => return None,
    };
    Some(advice.into())
}
