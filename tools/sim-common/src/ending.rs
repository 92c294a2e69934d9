//! Telling the user and the journal of a fault, and ending the process after one.

use std::fmt::Display;
use std::sync::Once;

use ptxsim_records::{Event, FAULT_STATUS, Journal};

/// Adds `event` to the journal of the command that started the program, if there is one.
pub fn note(event: Event) {
    if let Some(path) = std::env::var_os(Journal::SETTING) {
        // A process that outlives that command finds the file gone, and has nobody to tell.
        let _ = Journal(path.into()).note(event);
    }
}

/// Writes out what the program has printed through C's buffers, so that it comes first.
pub fn flush_host_output() {
    // SAFETY: a null stream means all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Ends the process with `message` on standard error.
pub fn stop(message: impl Display) -> ! {
    announce(message);
    leave()
}

/// Prints `message` on standard error, and notes the fault in the journal.
pub fn announce(message: impl Display) {
    flush_host_output();
    let text = message.to_string();
    eprintln!("{}", crate::bodies::known().substitute(text.trim_end()));
    note(Event::Fault(std::process::id()));
}

/// Makes `exit` give the status of a fault, whatever the program passes to it.
pub fn fail_at_exit() {
    static AT_EXIT: Once = Once::new();
    // SAFETY: the handler takes no arguments, and `atexit` ties it to this library's lifetime.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(leave_as_handler) });
}

extern "C" fn leave_as_handler() {
    leave()
}

fn leave() -> ! {
    flush_host_output();
    // SAFETY: `_exit` has no precondition. `exit` would run destructors that call back into this
    // library, whose lock may be held.
    unsafe { libc::_exit(FAULT_STATUS.into()) }
}
