//! The parameters through which a kernel writes without `unsafe`.

mod elements;
#[cfg(not(devicertl_lowered))]
mod host;
mod rows;
mod scan;
mod scatter;
mod tiles;
mod total;

pub use elements::Out;
#[cfg(not(devicertl_lowered))]
pub use host::Output;
pub use rows::{Plane, Rows, WarpRows};
pub use scan::Scan;
pub use scatter::Scatter;
pub use tiles::{OutTile, Patch, Tiles};
pub use total::Total;
