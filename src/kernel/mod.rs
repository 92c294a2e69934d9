//! What Rust kernels call. It fixes the back end to the one being compiled for, and adds types.

pub mod atomic;
mod constant;
mod described;
mod entry;
mod grid;
mod matrix;
#[cfg(feature = "half")]
pub mod mma;
pub(crate) mod output;
mod panic;
pub(crate) mod parameter;
mod print;
pub mod shared;
pub(crate) mod signature;
mod slot;
mod team;
pub mod thread;
pub mod tile;
pub mod warp;
pub mod work;

pub use constant::Constant;
pub use grid::Grid;
pub use matrix::Matrix;
pub use output::{Out, OutTile, Patch, Plane, Rows, Scan, Scatter, Tiles, Total, WarpRows};
pub use slot::Slot;
pub use team::Team;
pub use warp::Warp;

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use super::described::Described;
    #[cfg(devicertl_lowered)]
    pub use super::panic::device::{
        report_index, report_panic, report_panic_formatted, report_range, report_text,
    };
    pub use super::parameter::{
        OtherForms, Parameter, Probe, block_size, check_alignment, check_block_size,
    };
    pub use super::print::print;
    pub use super::signature::Signature;
}
