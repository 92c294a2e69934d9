//! Running a user's program to its end, and judging the run by what the simulator saw.

use crate::{Device, exit_code};
use anyhow::{Context, Result};
use ptxsim_records::{Event, FAULT_STATUS, Journal, StatsFile};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};

/// What users and batch systems send to a job.
const FORWARDED: [libc::c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// How a run ended.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    status: ExitStatus,
    faulted: bool,
}

impl Ending {
    /// The status that a shell would give: 70 after a fault, whatever the program made of it.
    pub fn code(self) -> ExitCode {
        match self.faulted {
            true => FAULT_STATUS.into(),
            false => exit_code(self.status),
        }
    }

    /// The same, but a signal that ended the program ends this process too, for the shell to see.
    pub fn pass_on(self) -> ExitCode {
        if let Some(signal) = self.status.signal().filter(|_| !self.faulted) {
            // A core file of this process would replace the program's.
            // SAFETY: this request takes a number and no pointer.
            unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        self.code()
    }
}

impl Device {
    /// Runs `command`, which [`command`](Self::command) made, and waits for it.
    ///
    /// Its processes share one statistics file. On the simulator, a run that launched no kernel is
    /// pointed out.
    pub fn run(&self, command: &mut Command) -> Result<Ending> {
        let Self::Simulator(_, simulation) = self else {
            let (status, faulted) = (supervise(command)?.1, false);
            return Ok(Ending { status, faulted });
        };
        // While this is open, a process that starts adds to the file instead of emptying it.
        let stats = simulation.stats.as_ref().map(|path| {
            StatsFile::open(path).with_context(|| format!("cannot write {}", path.display()))
        });
        let _stats = stats.transpose()?;
        let journal = tempfile::NamedTempFile::with_prefix("devicertl-")?;
        let (child, status) = supervise(command.env(Journal::SETTING, journal.path()))?;
        let events = Journal(journal.path().into()).events()?;
        if events.is_empty() {
            eprintln!("devicertl: warning: the run launched no kernel");
        }
        // A program that succeeds although its child faulted has meant that, as a death test does.
        let is_fatal = |event: &Event| match *event {
            Event::Fault(process) => process == child || !status.success(),
            Event::Launch => false,
        };
        let faulted = events.iter().any(is_fatal);
        Ok(Ending { status, faulted })
    }
}

/// Starts a child that does not outlive the calling thread.
fn start(command: &mut Command) -> Result<Child> {
    let die_with_parent = || {
        // SAFETY: this request takes a signal's number and no pointer.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        Ok(())
    };
    // SAFETY: the closure only makes a system call, which is allowed between fork and exec.
    let child = unsafe { command.pre_exec(die_with_parent) }.spawn();
    child.with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only writes the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs `command`, and passes on the signals that are sent to this process. Gives its id and its status.
fn supervise(command: &mut Command) -> Result<(u32, ExitStatus)> {
    // Signals are caught from before the child's start, but for those that it is to inherit as ignored.
    let (ignored, others): (Vec<_>, Vec<_>) = FORWARDED.iter().partition(|&&it| is_ignored(it));
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(others.into_iter().chain([SIGCHLD]))?;
    let mut child = start(command)?;
    ignored
        .into_iter()
        .try_for_each(|it| signals.add_signal(it))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((child.id(), status));
        }
        // The kernel sends a terminal's signals to the child too.
        let is_for_child =
            |it: &libc::siginfo_t| it.si_signo != SIGCHLD && it.si_code != libc::SI_KERNEL;
        for signal in signals.wait().filter(is_for_child) {
            // SAFETY: `kill` takes no pointer. The id is still the child's, which is not reaped yet.
            unsafe { libc::kill(child.id() as libc::pid_t, signal.si_signo) };
        }
    }
}
