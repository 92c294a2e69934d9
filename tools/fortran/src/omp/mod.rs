//! Typed views of the operations of MLIR's dialect for OpenMP, the same for each release of flang.

mod clauses;
mod construct;
mod loops;
mod maps;
mod privates;

pub use clauses::{Clause, check_forms};
pub use construct::Construct;
pub use loops::{Iterations, LOOP_WRAPPERS};
pub use maps::{DATA_CONSTRUCTS, Flags, MAPPING_CONSTRUCTS, Map};
pub use privates::{Private, Privatizer};

pub const TARGET: &str = "omp.target";
