//! Finds the `firstprivate` objects that libomptarget may hand to a kernel at a wrong alignment.
//!
//! It packs a launch's small ones into one buffer, and pads them wrongly after one whose size is not a
//! multiple of their alignment. Only the host's map types say which arguments those are.

use std::collections::BTreeSet;

use devicertl_llvm::{Call, Function, Module, Opcode, Value, Variable};

use crate::ir::source_facts::Pair;

pub const LAUNCH: &str = "__tgt_target_kernel";
const MAP_TYPES: &str = ".offload_maptypes";
// Bits of a map type.
const TO: i64 = 0x1;
const TARGET_PARAMETER: i64 = 0x20;
const PRIVATE: i64 = 0x80;
/// The argument of the host's launch that is named `.KERNEL.region_id`.
const REGION: usize = 4;

fn map_types(variable: Variable<'_>) -> Option<Vec<i64>> {
    let array = variable
        .name()
        .starts_with(MAP_TYPES)
        .then(|| variable.initial_value())??;
    Some(Vec::from_iter(
        (0..).map_while(|index| array.part(index)?.as_integer()),
    ))
}

fn is_packed(map_type: i64) -> bool {
    map_type & (TO | PRIVATE) == TO | PRIVATE
}

/// The most objects that a launch of `host` may pack. Its functions need not have been read.
pub fn most_in_a_launch(host: &Module<'_>) -> usize {
    let launches = host.variables().into_iter().filter_map(map_types);
    let packed = |types: Vec<i64>| types.into_iter().filter(|&it| is_packed(it)).count();
    launches.map(packed).max().unwrap_or(0)
}

/// Each kernel of `device` with the position of each such parameter.
pub fn find(device: &Module<'_>, host: &Module<'_>) -> BTreeSet<Pair> {
    let launches = host.function(LAUNCH).map(Function::call_sites);
    let found = launches
        .into_iter()
        .flatten()
        .filter_map(|launch| misaligned(device, launch));
    found.flatten().collect()
}

/// Whether `kernel` may get an array of run-time size, which its parameter describes by one element.
/// Such a kernel gets no packed objects at all, through `unpacked_launch.rs`.
pub fn takes_array_length(kernel: Function<'_>) -> bool {
    let is_length = |name: String| name.trim_end_matches(|it: char| it.is_ascii_digit()) == "vla";
    kernel.is_kernel() && kernel.parameters().iter().any(|it| is_length(it.name()))
}

fn misaligned(device: &Module<'_>, launch: Call<'_>) -> Option<Vec<Pair>> {
    let region = launch.operand(REGION).name();
    let kernel = device.function(region.strip_prefix('.')?.strip_suffix(".region_id")?)?;
    if takes_array_length(kernel) {
        return None;
    }
    let mut earlier = std::iter::successors(launch.previous(), |each| each.previous());
    let mut types =
        earlier.find_map(|it| map_types(it.source(Opcode::LLVMStore)?.as_variable()?))?;
    types.retain(|map_type| map_type & TARGET_PARAMETER != 0);
    // The launch environment comes first or last, by release, and only the latter has a map type.
    let parameters = (0..).zip(kernel.parameters());
    let parameters = parameters.filter(|(_, it): &(usize, Value)| it.name() != "dyn_ptr");
    let (mut found, mut sizes) = (Vec::new(), 0);
    for ((position, _), _) in parameters.zip(types).filter(|&(_, it)| is_packed(it)) {
        let (bytes, alignment) = kernel.pointee(position).unwrap_or((1, 1));
        found.extend((sizes % alignment != 0).then(|| (kernel.name(), position.to_string())));
        sizes |= bytes;
    }
    Some(found)
}
