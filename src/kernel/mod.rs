//! What Rust kernels call. It fixes the back end to the one being compiled for, and adds types.

pub mod atomic;
mod entry;
mod grid;
mod print;
pub mod shared;
mod slot;
mod team;
pub mod thread;
pub mod warp;
pub mod work;

pub use grid::Grid;
pub use slot::Slot;
pub use team::Team;
pub use warp::Warp;

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use super::entry::parameter;
    pub use super::print::{print, report_panic, report_panic_formatted};
}
