//! The list of a bundle's programs.

use crate::Case;
use serde::{Deserialize, Serialize};

/// What `cargo xtask bundle` tells the runner.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The architectures that the OpenMP programs have images for.
    pub archs: Vec<String>,
    /// Each program's path in the bundle, which is also its name, and its runs.
    pub programs: Vec<(String, Vec<Case>)>,
}

impl Manifest {
    /// Its name in the bundle.
    pub const FILE: &str = "suite.json";
}
