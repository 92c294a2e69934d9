//! From the symbols of the PTX to the names in the user's source.

use super::summary::Summary;
use devicertl_toolkit::records::LoopBodies;
use devicertl_toolkit::{demangle, target_region};

/// How the names of a device runtime's functions begin: ours, and LLVM's.
const RUNTIME_FUNCTIONS: [&str; 7] = [
    "__kmpc_",
    "omp_get_",
    "omp_set_",
    "__devicertl_",
    "devicertl::",
    "<devicertl::",
    "ompx::",
];

/// The function around a target region and the region's line, or else the kernel's own name.
pub fn kernel(symbol: &str) -> (String, Option<u32>) {
    match target_region(symbol) {
        Some((function, line)) => (function, Some(line)),
        None => (demangle(symbol), None),
    }
}

/// Gives the kernels of a library such as RAJA the name and the place of the user's code that they run.
pub fn name_after_bodies(summary: &mut Summary, bodies: &LoopBodies) {
    for kernel in &mut summary.kernels {
        if let Some(body) = bodies.0.get(&kernel.symbol).cloned() {
            (kernel.name, kernel.file, kernel.line) = (body.name, Some(body.file), Some(body.line));
        }
    }
}

pub fn is_runtime_function(symbol: &str) -> bool {
    let name = demangle(symbol);
    RUNTIME_FUNCTIONS
        .iter()
        .any(|start| name.starts_with(start))
}

/// What a variable in shared memory is for.
pub fn shared_variable(symbol: &str) -> String {
    if let Some(name) = symbol.strip_prefix("__devicertl_") {
        let name = name
            .trim_start_matches("PerThread_")
            .trim_start_matches("PerWarp_");
        format!("the runtime's {}", name.to_lowercase().replace('_', " "))
    } else if symbol.starts_with("__openmp_nvptx_data_transfer") {
        "reductions".into()
    } else if let Some(purpose) = made_by_link_step(symbol) {
        purpose.into()
    } else if let Some((name, count)) = symbol.rsplit_once("_shared")
        && count.bytes().all(|byte| byte.is_ascii_digit())
    {
        // OpenMPOpt's name for a local that it moved. clang may not have kept the local's own.
        match name {
            "" => "locals that threads share".into(),
            _ => format!("the shared local `{name}`"),
        }
    } else {
        // PTX has no dots in names, so LLVM writes this for them.
        format!("`{}`", demangle(&symbol.replace("_$_", ".")))
    }
}

/// The step's variables have one of two names, with a number if there are several.
fn made_by_link_step(symbol: &str) -> Option<&'static str> {
    match symbol.trim_end_matches(|it: char| it.is_ascii_digit() || "_$".contains(it)) {
        "local" => Some("locals that threads share"),
        "broadcast" => Some("results of serial code"),
        _ => None,
    }
}
