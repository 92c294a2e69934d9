//! Running other programs.

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

/// Runs `command` and returns its standard output. An error holds the command and all it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let result = command
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    let stdout = String::from_utf8_lossy(&result.stdout);
    ensure!(
        result.status.success(),
        "`{}` failed ({}):\n{stdout}{}",
        quote([&*program].into_iter().chain(command.get_args())),
        result.status,
        String::from_utf8_lossy(&result.stderr).trim_end()
    );
    Ok(stdout.into_owned())
}

/// Joins `words` so that a POSIX shell reads them back unchanged.
pub fn quote(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_+=,.:/@".contains(byte);
    let words = words.into_iter().map(|word| {
        let word = word.as_ref();
        let text = word.to_string_lossy();
        // `$(devicertl flags)` keeps quotes as they are, so only words that need them get any.
        if !word.is_empty() && word.as_bytes().iter().all(is_plain) {
            text.into_owned()
        } else {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

/// The search path in the environment variable `name`, with `folder` in front.
pub fn prepend(name: &str, folder: &Path) -> Result<OsString> {
    let inherited = std::env::var_os(name).filter(|path| !path.is_empty());
    let rest = inherited.iter().flat_map(std::env::split_paths);
    std::env::join_paths([folder.to_owned()].into_iter().chain(rest))
        .with_context(|| format!("{name} cannot hold {}", folder.display()))
}

/// The status that a shell would give for a child that ended with `status`.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.map_or(1, |code| code as u8))
}

/// Does long `work`, showing on a terminal what is going on and for how long.
pub fn step<T>(doing: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let spinner = ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?)
        .with_message(doing.to_owned());
    if std::io::stderr().is_terminal() {
        spinner.enable_steady_tick(Duration::from_millis(150));
    }
    let result = work();
    spinner.finish_and_clear();
    result.with_context(|| format!("{doing} failed"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_quoted_words_back() {
        let words = ["-Wl,-rpath,/a=b", "", "a b", "it's", "$HOME`x`", "é\n*"];
        let script = format!("printf '%s|' {}", quote(words));
        let echoed = output(Command::new("sh").args(["-c", &script])).unwrap();
        assert_eq!(echoed, words.join("|") + "|");
        assert_eq!(quote(&words[..1]), words[0]);
    }
}
