//! Has `ptxas` leave in a cubin the PTX that it was made from, which is what the simulator runs.
//!
//! `-lineinfo` keeps the text, and so does `-g`, with which it conflicts.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use devicertl_toolkit::Cuda;

/// `ptx` in the form in which `ptxas` takes it, and keeps all of it.
pub fn protect(ptx: &str) -> String {
    let of_line = |line: &str| {
        let line = line.replace(|each: char| !each.is_ascii(), "?") + "\n";
        // It would blank a line that starts with one of these, and end a name at an escaped quote.
        match line.split_whitespace().next() {
            Some(".loc") => format!("/**/{line}"),
            Some(".file") => format!(
                "/**/{}",
                line.replace(r"\\", r"\134").replace("\\\"", r"\042")
            ),
            _ => line,
        }
    };
    ptx.lines().map(of_line).collect()
}

/// Stands in for `ptxas` in a [view](Cuda::view) of a toolkit, for plain clang and libomptarget's JIT.
pub fn assemble(view: &Path, mut words: Vec<OsString>) -> Result<ExitCode> {
    let real = Cuda::original(view).join("bin/ptxas");
    let mut ptxas = Command::new(&real);
    let is_input = |&at: &usize| {
        let extension = Path::new(&words[at]).extension().unwrap_or_default();
        let is_output = at > 0 && (words[at - 1] == "-o" || words[at - 1] == "--output-file");
        (extension == "s" || extension == "ptx") && !is_output
    };
    if let Some(at) = (0..words.len()).rfind(is_input)
        && let Ok(ptx) = std::fs::read(&words[at])
    {
        let mut input = tempfile::tempfile()?;
        input.write_all(protect(&String::from_utf8_lossy(&ptx)).as_bytes())?;
        input.rewind()?;
        words[at] = "-".into();
        let debugs = words.iter().any(|it| it == "-g" || it == "--device-debug");
        ptxas.args((!debugs).then_some("-lineinfo")).stdin(input);
    }
    let status = ptxas.args(words).status();
    let status = status.with_context(|| format!("cannot run {}", real.display()))?;
    // clang takes the 255 that `ptxas` fails with for a crash, and asks for a bug report.
    Ok(ExitCode::from(u8::from(!status.success())))
}
