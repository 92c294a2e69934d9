//! `cargo xtask build`

use anyhow::Result;
use devicertl_toolkit::Vendor;

pub fn run() -> Result<()> {
    for vendor in Vendor::ALL {
        println!("{}", crate::project().runtime(vendor)?.folder().display());
    }
    Ok(())
}
