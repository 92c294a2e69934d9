//! A PTX simulator with a race checker.
//!
//! ```
//! use ptxsim::{Device, Launch, Options, Source};
//!
//! let text = "
//!     .version 8.0
//!     .target sm_70
//!     .address_size 64
//!     .visible .global .u32 threads;
//!     .visible .entry count() { red.global.add.u32 [threads], 1; }";
//! let mut device = Device::new(Options { check: true, ..Options::default() });
//! let module = device.load(&[Source { name: "count.ptx", text }])?;
//! let launch = Launch { grid: [3, 1, 1], block: [40, 1, 1], dynamic_shared: 0, arguments: &[] };
//! device.launch(&module.kernel("count").unwrap(), &launch)?;
//! let threads = module.global("threads").unwrap();
//! assert_eq!(device.bytes(threads.start, 4)?, 120u32.to_le_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Text passes through `syntax`, `link` and `decode` to become a `program`. `exec` runs that,
//! with arithmetic from `alu`, and tells `check` what happens.

mod address;
mod alu;
mod check;
mod decode;
mod device;
mod error;
mod exec;
mod join;
mod lanes;
mod limits;
mod link;
mod memory;
mod module;
mod opcode;
mod program;
mod syntax;
mod types;
mod unwritten;

use ptxsim_common::{host, random};

pub use address::GLOBALS as GLOBAL_ADDRESSES;
pub use device::{Contents, Counting, Device, Launch, Options, Source, Stats};
pub use error::{LaunchError, LoadError, MemoryError, Report, ReportKind};
pub use limits::*;
pub use module::{Kernel, Module};
pub use opcode::INSTRUCTIONS;
pub use program::Parameter;
pub use ptxsim_records::{Counts, Place};
pub use random::Choices;
