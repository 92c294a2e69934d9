//! The Fortran stage. flang runs it in place of its own front end, for the host and for each GPU.
//!
//! flang drops clauses and maps some variables wrongly as it turns its MLIR into LLVM's IR. It also takes
//! that MLIR back in, so the stage repairs it in between. The source is read once, for the host, and the
//! device's code is cut from the same module.
//!
//! | Module | Has |
//! | --- | --- |
//! | `mlir` | The generic form: reading, writing and building it |
//! | `omp` | Typed views of OpenMP's constructs |
//! | `scope` | How a pass visits operations |
//! | `host`, `device` | The passes that both sides get, and those for the device alone |
//! | `pipeline` | Their ordered table |
//! | `stand_in` | What flang's driver runs |

mod device;
mod host;
mod mlir;
mod omp;
mod pipeline;
mod scope;
mod stand_in;

pub use device::nowait::NOWAIT_MARK;
pub use stand_in::{STAGE_MARK, assemble, front_end};
