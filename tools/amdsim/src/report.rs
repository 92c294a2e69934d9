//! Why a launch did not run to its end.

use std::fmt;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportKind {
    /// The kernel stopped itself.
    Trap,
    /// No wave can get any further.
    Hang,
    /// An address is outside global memory or the block's LDS, or a register outside the wave's.
    OutOfBounds,
    /// An address is outside the lane's stack.
    StackOverflow,
    /// An atomic's address is no multiple of its size.
    Misaligned,
    /// What a wave does depends on a register that it has not written.
    UnwrittenRegister,
    /// A write may overtake the write-back of the release before it.
    UnfinishedRelease,
    /// The hardware has no such operation.
    Illegal,
    /// The simulator has no such operation.
    Unsupported,
    /// The hardware would not start this launch.
    InvalidLaunch,
}

impl fmt::Display for ReportKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Trap => "trap",
            Self::Hang => "hang",
            Self::OutOfBounds => "out-of-bounds access",
            Self::StackOverflow => "stack overflow",
            Self::Misaligned => "misaligned access",
            Self::UnwrittenRegister => "use of an unwritten register",
            Self::UnfinishedRelease => "release without a wait",
            Self::Illegal => "illegal instruction",
            Self::Unsupported => "unsupported instruction",
            Self::InvalidLaunch => "invalid launch",
        })
    }
}

/// A fault in a launch.
#[derive(Clone, Debug)]
pub struct Report {
    /// What kind of fault it is.
    pub kind: ReportKind,
    /// The kernel's name.
    pub kernel: String,
    /// The seed that replays the run.
    pub seed: u64,
    /// Who did what and where, a line each.
    pub details: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, kernel, .. } = self;
        write!(f, "amdsim: {kind} in kernel {kernel} (seed {})", self.seed)?;
        (self.details.iter()).try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl std::error::Error for Report {}

/// A fault as one instruction sees it. The scheduler adds the wave and the place.
#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: ReportKind,
    pub lane: Option<usize>,
    /// Continues a sentence whose subject is the wave or the lane.
    pub deed: String,
}

impl Fault {
    #[cold]
    pub fn new(kind: ReportKind, deed: impl Into<String>) -> Box<Self> {
        let (lane, deed) = (None, deed.into());
        Box::new(Self { kind, lane, deed })
    }

    /// `what` would be different if the wave's registers had started with other values.
    #[cold]
    pub fn unwritten(what: &str) -> Box<Self> {
        let deed = format!("took {what} from a register that nothing had written");
        Self::new(ReportKind::UnwrittenRegister, deed)
    }

    pub fn in_lane(mut self: Box<Self>, lane: usize) -> Box<Self> {
        self.lane = Some(lane);
        self
    }
}

pub(crate) type Result<T> = std::result::Result<T, Box<Fault>>;
