//! Naming what the step was working on when it, or LLVM, fails.

use std::cell::RefCell;
use std::io::Write;

use anyhow::Result;

thread_local! {
    static SUBJECT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Does `work`, whose errors and crashes are then said to be about `subject`.
pub fn working_on<T>(subject: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = SUBJECT.replace(subject.to_owned());
    let result = work().map_err(|error| match error.to_string().starts_with(subject) {
        true => error,
        false => error.context(format!("in {subject}")),
    });
    SUBJECT.set(outer);
    result
}

/// Turns LLVM's fatal errors, panics and crashes into a message and a failure.
pub fn report_crashes() {
    extern "C" fn on_signal(_: libc::c_int) {
        give_up("the link step crashed")
    }
    devicertl_llvm::on_fatal_error(|reason| give_up(&in_plain_words(reason)));
    std::panic::set_hook(Box::new(|panic| give_up(&panic.to_string())));
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT] {
        // SAFETY: all zeros are an empty mask and no flags. The handler only writes a message and ends
        // the process, on the spare stack that Rust gives each thread, so an overflow is reported too.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// LLVM's `reason` for giving up, without the dump of its data that follows "Cannot select".
fn in_plain_words(reason: &str) -> String {
    let first = reason.lines().next().unwrap_or_default();
    let Some(node) = first.strip_prefix("Cannot select: ") else {
        return first.to_owned();
    };
    let operation = node.split_once(" = ").map_or(node, |(_, rest)| rest);
    let operation = operation.trim_start_matches("intrinsic %");
    let name = operation.split([' ', '<', ',']).next().unwrap_or_default();
    format!("this GPU has no instruction for the operation `{name}`. Do that on the host.")
}

fn give_up(reason: &str) -> ! {
    SUBJECT.with_borrow(|subject| {
        let _ = writeln!(
            std::io::stderr(),
            "devicertl: error: in {subject}: {reason}"
        );
    });
    // SAFETY: it has no requirement. `exit` would run LLVM's destructors under the other threads.
    unsafe { libc::_exit(1) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dump_of_the_back_end_becomes_a_sentence() {
        for (reason, name) in [
            (
                "Cannot select: 0x7fc0: ch = brind 0x7fc9, 0x7fc8\n  0x7fc8: i64",
                "`brind`",
            ),
            (
                "Cannot select: intrinsic %llvm.nvvm.elect.sync",
                "`llvm.nvvm.elect.sync`",
            ),
        ] {
            let words = super::in_plain_words(reason);
            assert!(words.contains(name) && !words.contains("0x"), "{words}");
        }
    }
}
