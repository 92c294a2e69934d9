//! Running a program and seeing what it cost.

use anyhow::{Context, Result, ensure};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

/// A run that succeeded.
pub struct Run {
    /// Its standard error.
    pub messages: String,
    /// With that of its children. Unlike wall time, it barely depends on the machine's load.
    pub processor_time: Duration,
    pub peak_kilobytes: u64,
}

pub fn measure(command: &mut Command) -> Result<Run> {
    let spawned = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| format!("cannot run {command:?}"))?;
    let mut messages = Vec::new();
    child
        .stderr
        .take()
        .context("no pipe")?
        .read_to_end(&mut messages)?;
    let messages = String::from_utf8_lossy(&messages).into_owned();
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and `wait4` writes only to its two arguments.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (
            libc::wait4(child.id() as i32, &mut status, 0, &mut usage),
            usage,
        )
    };
    ensure!(waited > 0, io::Error::last_os_error());
    ensure!(status == 0, "{command:?} failed:\n{messages}");
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Run {
        messages,
        processor_time: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_kilobytes: usage.ru_maxrss as u64,
    })
}
