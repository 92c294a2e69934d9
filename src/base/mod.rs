//! What the OpenMP runtime and the C and Fortran libraries all need. It knows nothing of them.

pub mod abort;
pub mod heap;
pub mod mutex;
