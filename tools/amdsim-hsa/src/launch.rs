//! Running one kernel, and what follows a report.

use amdsim::{Dispatch, Report, ReportKind};
use ptxsim_common::ending::{announce, fail_at_exit, stop};

use crate::queue::Queue;
use crate::runtime::{RUNTIME, lock};
use crate::status::Status;

pub fn run(dispatch: &Dispatch, queue: &Queue) {
    lock(&RUNTIME.recorder).launch_starts();
    match RUNTIME.simulator.launch(dispatch) {
        Ok(finished) => lock(&RUNTIME.recorder).launch_ends(dispatch, queue.device, finished),
        // As on a GPU, the program hears of a trap. libomptarget then names the kernel and aborts.
        Err(report) if report.kind == ReportKind::Trap => {
            announce(report);
            fail_at_exit();
            queue.raise(Status::EXCEPTION);
        }
        Err(mut report) => {
            report.details.extend(advice(&report).map(str::to_owned));
            stop(report)
        }
    }
}

fn advice(report: &Report) -> Option<&'static str> {
    let says = |text| report.details.iter().any(|line| line.contains(text));
    Some(match report.kind {
        ReportKind::OutOfBounds if says("which no allocation holds") => {
            "If that is host memory, copy the data to the device. HSA_XNACK=1 simulates a GPU that can use it in place."
        }
        ReportKind::StackOverflow => {
            "With recursion or alloca, LIBOMPTARGET_STACK_SIZE=BYTES gives an OpenMP program more."
        }
        ReportKind::Hang if says("spins") => {
            "The lanes of a wave run in lockstep, so none can wait for another of its own wave."
        }
        _ => return None,
    })
}
