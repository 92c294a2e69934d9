//! A simulator of AMD's gfx90a and gfx942, which interprets their machine code in lockstep waves.
//!
//! `code_object` loads an ELF file into `memory`, whose addresses are the host's own. The first time
//! that a wave reaches an instruction, LLVM's `disassembler` prints it and `decode` reads the text.
//! `exec` runs the result, with arithmetic from `alu`. Nothing here knows of OpenMP.

mod alu;
mod chip;
mod code_object;
mod decode;
mod descriptor;
mod disassembler;
mod exec;
mod memory;
mod occupancy;
mod report;
mod simulator;

pub use alu::mnemonics as arithmetic_mnemonics;
pub use chip::{Chip, LANES, LDS_BYTES, MAX_BLOCK_THREADS, MAX_STACK_BYTES};
pub use code_object::{CodeObject, Symbol};
pub use descriptor::Descriptor;
pub use memory::{DEVICE_BYTES, Memory, Pool};
pub use occupancy::Occupancy;
pub use report::{Report, ReportKind};
pub use simulator::{Dispatch, Finished, Options, Simulator};
