//! Running a vendor's tool, and saying in the program's terms why it failed.

use std::fmt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};

use crate::ir::naming::describe;

/// Part of a tool's message, and the reason to give. `{0}` and `{1}` stand for the names that the
/// message has in quotes.
const REASONS: [(&str, &str); 10] = [
    (
        "with max regcount of",
        "{0} can call {1}, which is machine code already and needs more registers than that kernel \
         may have. Compile it with `devicertl cc` or with `-maxrregcount`, or lower the `thread_limit`.",
    ),
    (
        "too much shared data",
        "{0} needs more shared memory than a block can have. Make its team-wide variables smaller, \
         or take them from `omp_alloc`.",
    ),
    (
        "too much global constant data",
        "the variables in constant memory exceed its 64 KiB. Leave some in global memory.",
    ),
    (
        "parameter space",
        "a kernel's arguments are too large. Map the data instead of passing it by value.",
    ),
    (
        "Undefined reference to",
        "device code uses {0}, which has no definition for the GPU",
    ),
    (
        "Multiple definition of",
        "{0} has several definitions for the GPU",
    ),
    (
        "Prototype doesn't match",
        "{0} is declared with one type and defined with another",
    ),
    (
        "for option 'gpu-name'",
        "this CUDA toolkit does not know the architecture. DEVICERTL_CUDA can name another.",
    ),
    (
        "Unsupported .version",
        "this CUDA toolkit is too old for the compiler's PTX. DEVICERTL_CUDA can name another.",
    ),
    (
        "Unknown option",
        "an option for NVIDIA's tools is not known. Check `-Xcuda-ptxas` and `-Xoffload-linker`.",
    ),
];

/// A run that did not succeed.
#[derive(Debug)]
pub struct Failure {
    tool: String,
    status: ExitStatus,
    /// What the tool printed.
    pub messages: String,
}

/// Runs `command` and gives what it printed. If it ran and failed, the error is a [`Failure`].
pub fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).to_owned();
    let output = (command.output()).with_context(|| format!("cannot run {}", program.display()))?;
    let messages = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(messages);
    }
    let tool = program.file_name().unwrap_or_default();
    anyhow::bail!(Failure {
        tool: tool.to_string_lossy().into(),
        status: output.status,
        messages,
    })
}

impl Failure {
    fn reason(&self) -> Option<String> {
        self.messages.lines().find_map(|line| {
            let (_, reason) = REASONS.iter().find(|(text, _)| line.contains(text))?;
            let quoted = line.split(" '").skip(1);
            let mut names = quoted.filter_map(|rest| Some(describe(rest.split_once('\'')?.0)));
            let mut name = || names.next().unwrap_or_else(|| "a function".into());
            Some(reason.replace("{0}", &name()).replace("{1}", &name()))
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.reason(), self.status.code()) {
            (Some(reason), _) => write!(out, "{reason}"),
            (None, Some(_)) => write!(out, "{} failed", self.tool),
            (None, None) => write!(out, "{} was ended by {}", self.tool, self.status),
        }?;
        (self.messages.lines()).try_for_each(|line| write!(out, "\n{line}"))
    }
}

impl std::error::Error for Failure {}
