//! How loading, allocating and launching fail.

use std::fmt;

use thiserror::Error;

/// PTX that is malformed, unsupported, past a limit or impossible to link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    /// The name of the [`Source`](crate::Source) at fault.
    pub source: String,
    /// The line in that source, counted from 1.
    pub line: u32,
    /// What is wrong.
    pub message: String,
}

impl LoadError {
    pub(crate) fn new(source: &str, line: u32, message: impl Into<String>) -> Self {
        Self {
            source: source.to_owned(),
            line,
            message: message.into(),
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.source, self.line, self.message)
    }
}

// By hand, since a derived one would take the field `source` for a cause.
impl std::error::Error for LoadError {}

/// A request by the host that device memory cannot serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
pub enum MemoryError {
    /// There is no room for this many bytes.
    #[error("no device memory is left for {0} bytes")]
    Exhausted(u64),
    /// The range that starts here is not inside one allocation, or cannot be freed or mapped.
    #[error("invalid device memory at {0:#x}")]
    InvalidAddress(u64),
}

/// Why a launch did not run to its end.
#[derive(Clone, Debug, Error)]
pub enum LaunchError {
    /// The launch's sizes or arguments do not fit the kernel or the device. Nothing ran.
    #[error("ptxsim: invalid launch: {0}")]
    Invalid(String),
    /// The kernel faulted or got stuck, or the checker found an error in it.
    #[error("{0}")]
    Stopped(Box<Report>),
}

/// What stopped a kernel.
#[derive(Clone, Debug)]
pub struct Report {
    /// The class of error.
    pub kind: ReportKind,
    /// The kernel's name.
    pub kernel: String,
    /// The seed that replays the run.
    pub seed: u64,
    /// Lines that name the threads, what they did and where.
    pub details: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ptxsim: {} in kernel {} (seed {})",
            self.kind, self.kernel, self.seed
        )?;
        self.details
            .iter()
            .try_for_each(|line| write!(f, "\n  {line}"))
    }
}

/// The classes of [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportKind {
    /// A thread executed `trap`.
    Trap,
    /// A thread called `__assertfail`.
    Assertion,
    /// An access outside every allocation and variable of its space, or a store to a constant.
    OutOfBounds,
    /// An address that is no multiple of the access's size.
    Misaligned,
    /// An access to memory that the host or the device has freed.
    Freed,
    /// `free` of something that `malloc` did not return, or for the second time.
    BadFree,
    /// An access through a pointer into another thread's stack. Needs the checker.
    ForeignLocal,
    /// An access to the memory of another [`Device`](crate::Device).
    ForeignDevice,
    /// Recursion or `alloca` beyond the stack limit, or calls nested too deeply.
    StackOverflow,
    /// More `printf` text than [`MAX_OUTPUT_BYTES`](crate::MAX_OUTPUT_BYTES).
    OutputOverflow,
    /// An invalid call target, jump index or barrier operand, or an atomic on local memory.
    IllegalInstruction,
    /// A thread reached an instruction that the simulator lacks.
    Unsupported,
    /// All remaining threads of a block wait for each other.
    Deadlock,
    /// Threads loop on memory that no running thread will change.
    Livelock,
    /// Two conflicting accesses that nothing orders. Needs the checker.
    Race,
    /// Threads met at an aligned barrier through different instructions. Needs the checker.
    BarrierDivergence,
    /// A warp operation's mask disagrees with the lanes that arrive. Needs the checker.
    MaskMismatch,
    /// A use of shared memory that nothing wrote. Needs the checker.
    Uninitialized,
    /// A use of allocated memory that neither the host nor a kernel wrote. Needs the checker.
    Unwritten,
    /// A use of a value shuffled from a lane that took no part. Needs the checker.
    AbsentLane,
}

impl fmt::Display for ReportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trap => "trap",
            Self::Assertion => "assertion failed",
            Self::OutOfBounds => "out-of-bounds access",
            Self::Misaligned => "misaligned access",
            Self::Freed => "use after free",
            Self::BadFree => "invalid free",
            Self::ForeignLocal => "access to another thread's local memory",
            Self::ForeignDevice => "access to another device's memory",
            Self::StackOverflow => "stack overflow",
            Self::OutputOverflow => "too much output",
            Self::IllegalInstruction => "illegal instruction",
            Self::Unsupported => "unsupported instruction",
            Self::Deadlock => "deadlock",
            Self::Livelock => "livelock",
            Self::Race => "data race",
            Self::BarrierDivergence => "barrier divergence",
            Self::MaskMismatch => "mask mismatch",
            Self::Uninitialized => "use of uninitialized shared memory",
            Self::Unwritten => "use of uninitialized device memory",
            Self::AbsentLane => "use of a value from an absent lane",
        })
    }
}
