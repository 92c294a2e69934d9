//! Keeps instrumentation that is meant for the host off the device.
//!
//! ```text
//! define @f() "instrument-function-entry"="…" { call @llvm.instrprof.increment(…) … }   =>   define @f() { … }
//! ```
//!
//! clang gives the device the same flags, and the hooks that they call exist only on the host. Legal since
//! instrumentation is no part of what a program computes.

use anyhow::Result;
use devicertl_llvm::{Call, Function};

use crate::ir::code::Code;

/// Those of `-finstrument-functions`, `-pg`, `-fpatchable-function-entry`, `-fxray-instrument`,
/// `-fsplit-stack` and `-fstack-clash-protection`.
const ATTRIBUTES: [&str; 11] = [
    "instrument-function-entry",
    "instrument-function-exit",
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
    "fentry-call",
    "patchable-function-entry",
    "patchable-function-prefix",
    "function-instrument",
    "xray-instruction-threshold",
    "split-stack",
    "probe-stack",
];

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    ATTRIBUTES.iter().for_each(|key| function.remove_text(key));
    // `-fprofile-instr-generate` counts with these.
    let is_counter = |call: &Call| call.target_name().starts_with("llvm.instrprof.");
    let counters: Vec<_> = function.calls().filter(is_counter).collect();
    counters.into_iter().for_each(|call| call.erase());
    Ok(())
}
