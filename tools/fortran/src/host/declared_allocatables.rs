//! Copies the data of a `declare target` allocatable or pointer that a region uses and nothing has mapped.
//!
//! ```text
//! map(implicit: %a.data)   =>   map(implicit, tofrom: %a.data)
//! ```
//!
//! Only the descriptor is on the device from the start, and flang would give the region new storage with
//! no values. Data that is there already is not copied, as before.

use anyhow::Result;

use crate::mlir::Module;
use crate::omp::{Flags, TARGET};
use crate::scope::rewrite_maps;

pub fn run(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &[TARGET], |construct, _, _| {
        for map in construct.entries.iter_mut().map(|it| &mut it.map) {
            if map.is_indirect() && map.flags() == Flags::of("implicit") {
                map.set_flags(&Flags::of("to|from|implicit"));
            }
        }
        Ok(())
    })
}
