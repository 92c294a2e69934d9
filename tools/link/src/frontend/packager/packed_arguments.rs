//! Finds the `firstprivate` objects that libomptarget may hand to a kernel at a wrong alignment.
//!
//! It packs a launch's small ones into one buffer, and pads them wrongly after one whose size is not a
//! multiple of their alignment. Only the host's map types say which arguments those are.

use std::collections::BTreeSet;

use devicertl_llvm::{Function, Module};

use super::launches::{Launch, is_first_private, map_types};
use crate::ir::source_facts::Pair;

/// The most objects that a launch of `host` may pack. Its functions need not have been read.
pub fn most_in_a_launch(host: &Module<'_>) -> usize {
    let launches = host.variables().into_iter().filter_map(map_types);
    let packed = |types: Vec<i64>| types.into_iter().filter(|&it| is_first_private(it)).count();
    launches.map(packed).max().unwrap_or(0)
}

/// Each kernel of `device` with the position of each such parameter.
pub fn find(device: &Module<'_>, host: &Module<'_>) -> BTreeSet<Pair> {
    let mut found = BTreeSet::new();
    for launch in Launch::all(host, device) {
        let (kernel, mut sizes) = (launch.kernel, 0);
        let arguments = launch.arguments().filter(|_| !takes_array_length(kernel));
        for packed in arguments
            .into_iter()
            .flatten()
            .filter(|it| is_first_private(it.map_type))
        {
            let (bytes, alignment) = kernel.pointee(packed.position).unwrap_or((1, 1));
            found.extend(
                (sizes % alignment != 0).then(|| (kernel.name(), packed.position.to_string())),
            );
            sizes |= bytes;
        }
    }
    found
}

/// Whether `kernel` may get an array of run-time size, which its parameter describes by one element.
/// Such a kernel gets no packed objects at all, through `unpacked_launch.rs`.
pub fn takes_array_length(kernel: Function<'_>) -> bool {
    let is_length = |name: String| name.trim_end_matches(|it: char| it.is_ascii_digit()) == "vla";
    kernel.is_kernel() && kernel.parameters().iter().any(|it| is_length(it.name()))
}
