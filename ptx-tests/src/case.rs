//! Running a compiled program once and judging what it did.

use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::records::{Event, Journal};
use devicertl_toolkit::{Device, Residency, quote};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

/// The simulator reports a stuck kernel itself, so this only ends a loop that keeps working.
const TIME_LIMIT: Duration = Duration::from_secs(300);
/// How much of a program's output, from the end, goes into a failure's message.
const SHOWN_LINES: usize = 40;

/// One run of a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    /// The program's arguments.
    pub arguments: Vec<String>,
    /// Environment variables to set.
    pub environment: Vec<(String, String)>,
    /// More of them, with plain clang alone.
    pub plain_environment: Vec<(String, String)>,
    /// More of them, on AMD.
    pub amd_environment: Vec<(String, String)>,
    /// Texts that it must print.
    pub prints: Vec<String>,
    /// If there are any, it must fail and print all of these.
    pub stops: Vec<String>,
    /// As `stops`, with plain clang alone.
    pub plain_stops: Vec<String>,
    /// If there are any, then on AMD it must fail and print these instead of `prints` and `stops`.
    pub amd_stops: Vec<String>,
    /// Why it does not run on AMD, if it does not.
    pub amd_skip: Option<String>,
    /// As `amd_skip`, with plain clang alone.
    pub plain_amd_skip: Option<String>,
    /// Whether the stop comes as the image is unloaded, when libomptarget ignores a GPU's error.
    pub stops_at_unload: bool,
    /// If there are any, the checker must stop it and print all of these.
    pub reports: Vec<String>,
    /// How many blocks the simulator keeps resident in the run without the checker.
    pub resident: Option<Residency>,
    /// How many devices it needs, if more than one. Such a case runs only on the simulator.
    pub devices: Option<u32>,
    /// Whether it must launch no kernel, as all others must launch one.
    pub stays_on_host: bool,
}

/// How a program ended.
#[derive(Debug)]
pub struct Finished {
    /// `None` if it ran past its time limit.
    pub status: Option<ExitStatus>,
    /// Its standard output and standard error, together.
    pub output: String,
}

impl Case {
    /// Runs `executable` on `device`. An error says what was wrong and how to run it again.
    pub fn run(&self, executable: &Path, device: &Device) -> Result<()> {
        let journal = tempfile::NamedTempFile::new()?;
        let mut command = device.command(executable)?;
        self.prepare(command.env(Journal::SETTING, journal.path()));
        let finished = run_limited(&mut command, TIME_LIMIT)?;
        let verdict = self.judge(&finished).and_then(|()| match device {
            Device::Simulator(..) => self.judge_events(&Journal(journal.path().into()).events()?),
            Device::Gpu(_) | Device::AmdGpu(_) => Ok(()),
        });
        command
            .env_remove(Journal::SETTING)
            .env_remove("PTXSIM_STATS");
        verdict.map_err(|error| {
            anyhow::anyhow!("{error}\n{}\n$ {}", finished.tail(), replay(&command))
        })
    }

    /// Gives `command` this case's arguments and environment.
    pub fn prepare(&self, command: &mut Command) {
        // libomptarget aborts after a kernel has stopped, and its stack trace takes seconds.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
            .args(&self.arguments)
            .envs(self.environment.iter().cloned());
    }

    /// Fails unless the program ended as this case says that it must.
    pub fn judge(&self, finished: &Finished) -> Result<()> {
        match finished.status {
            None => bail!("it ran past its time limit"),
            Some(status) if self.must_fail() => {
                ensure!(!status.success(), "it should have stopped")
            }
            Some(status) => ensure!(status.success(), "it failed ({status})"),
        }
        for text in self.prints.iter().chain(&self.stops).chain(&self.reports) {
            ensure!(finished.output.contains(text), "it did not print {text:?}");
        }
        Ok(())
    }

    /// An exit status of 0 shows neither that a kernel ran nor that none faulted.
    fn judge_events(&self, events: &[Event]) -> Result<()> {
        match events {
            _ if self.must_fail() => {}
            [] => ensure!(self.stays_on_host, "it launched no kernel"),
            _ if self.stays_on_host => bail!("it launched a kernel"),
            _ => ensure!(
                events.iter().all(|&event| event == Event::Launch),
                "it carried on after a fault"
            ),
        }
        Ok(())
    }

    /// Whether the program is meant to end in failure.
    pub fn must_fail(&self) -> bool {
        !self.stops.is_empty() || !self.reports.is_empty()
    }
}

impl Finished {
    /// The last lines of the output.
    pub fn tail(&self) -> String {
        let lines: Vec<_> = self.output.lines().collect();
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
    }
}

/// Runs `command`, and kills it if it takes longer than `limit`.
pub fn run_limited(command: &mut Command, limit: Duration) -> Result<Finished> {
    let log = tempfile::NamedTempFile::new()?;
    command.stdin(Stdio::null());
    command
        .stdout(log.as_file().try_clone()?)
        .stderr(log.as_file().try_clone()?);
    let child = command.spawn();
    let mut child =
        child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let status = child.wait_timeout(limit)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let output = String::from_utf8_lossy(&fs::read(log.path())?).into_owned();
    Ok(Finished { status, output })
}

fn replay(command: &Command) -> String {
    let settings = command.get_envs().filter_map(|(name, value)| {
        // The rest of the search path is cargo's, and only makes the line long.
        let value = value?.to_string_lossy();
        let shown = if name == "LD_LIBRARY_PATH" {
            value.split(':').next()?
        } else {
            &value
        };
        Some(format!("{}={} ", name.display(), quote([shown])))
    });
    settings.collect::<String>()
        + &quote(
            [command.get_program()]
                .into_iter()
                .chain(command.get_args()),
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(case: &Case, script: &str, limit: u64) -> String {
        let mut shell = Command::new("sh");
        let finished = run_limited(shell.args(["-c", script]), Duration::from_secs(limit)).unwrap();
        case.judge(&finished)
            .map_or_else(|error| error.to_string(), |()| "passed".into())
    }

    #[test]
    fn success_needs_a_launch_and_no_fault() {
        let passes = |stays_on_host, events: &[Event]| {
            let case = Case {
                stays_on_host,
                ..Case::default()
            };
            case.judge_events(events).is_ok()
        };
        let (launch, fault) = (Event::Launch, Event::Fault(1));
        assert!(passes(false, &[launch]) && passes(true, &[]));
        assert!(
            !passes(false, &[]) && !passes(false, &[launch, fault]) && !passes(true, &[launch])
        );
    }

    #[test]
    fn each_way_to_fail_is_noticed() {
        let plain = Case {
            prints: vec!["one".into()],
            ..Case::default()
        };
        let stops = Case {
            stops: vec!["two".into()],
            ..Case::default()
        };
        assert_eq!(verdict(&plain, "echo one", 60), "passed");
        assert_eq!(verdict(&plain, "echo two", 60), "it did not print \"one\"");
        assert_eq!(
            verdict(&plain, "echo one; exit 3", 60),
            "it failed (exit status: 3)"
        );
        assert_eq!(verdict(&stops, "echo two >&2; exit 1", 60), "passed");
        assert_eq!(verdict(&stops, "echo two", 60), "it should have stopped");
        assert_eq!(verdict(&stops, "exit 1", 60), "it did not print \"two\"");
        assert_eq!(
            verdict(&stops, "echo two; exec sleep 60", 0),
            "it ran past its time limit"
        );
    }
}
