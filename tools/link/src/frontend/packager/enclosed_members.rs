//! Finds the members of `this` that a launch allocates on the device, and never copies.
//!
//! clang maps the members that a target region names as one block, from the first to the last. A member
//! that is reduced or `lastprivate` gets a map apart from those. If it lies within the block, libomptarget
//! takes it for present already.

use std::path::Path;

use anyhow::Result;
use devicertl_llvm::{Function, Module, Opcode, Value};

use super::launches::{Launch, is_member};
use crate::analysis::addresses::without_constant_offset;

/// The kernels of `device` with their parameters that may be such, by the host's code at that `path`.
pub fn find<'m>(device: &'m Module<'_>, path: &Path) -> Result<Vec<(Function<'m>, String)>> {
    let takes_this =
        |it: &Function| it.is_kernel() && it.parameters().iter().any(|it| it.name() == "this");
    if !device.definitions().iter().any(takes_this) {
        return Ok(Vec::new());
    }
    let (host, mut found) = (device.context().parse(std::fs::read(path)?)?, Vec::new());
    for launch in Launch::all(&host, device) {
        found.extend(
            of(&host, &launch)
                .into_iter()
                .map(|name| (launch.kernel, name)),
        );
    }
    Ok(found)
}

/// A deferred launch hides its addresses, so there all objects count.
fn of(host: &Module<'_>, launch: &Launch<'_, '_>) -> Vec<String> {
    let (kernel, entries) = (launch.kernel, launch.entries());
    let parameters = kernel.parameters();
    let mut arguments = launch.arguments().unwrap_or_default();
    let members = Vec::from_iter(entries.iter().filter(|it| is_member(it.map_type)));
    let this = (arguments.iter()).find(|it| parameters[it.position].name() == "this");
    let Some(this) = this.filter(|_| !members.is_empty()) else {
        return Vec::new();
    };
    let offset = |address| {
        let (mut place, mut seen) = (without_constant_offset(address, host.layout()), Vec::new());
        while let Some(earlier) = sole_value_read_by(place.0).filter(|it| !seen.contains(it)) {
            let (base, more) = without_constant_offset(earlier, host.layout());
            place = (base, place.1.wrapping_add(more));
            seen.push(earlier);
        }
        place
    };
    if let Some(((object, _), (_, first))) = this.value.map(offset).zip(this.start.map(offset)) {
        let within = |address| {
            Some(offset(address))
                .filter(|it| it.0 == object)
                .map(|it| it.1)
        };
        let addresses = members.iter().flat_map(|it| [it.base, it.start]).flatten();
        let last = addresses.filter_map(within).max().unwrap_or(first);
        arguments.retain(|it| {
            it.value
                .and_then(within)
                .is_some_and(|it| first < it && it < last)
        });
    }
    arguments.retain(|it| kernel.pointee(it.position).is_some());
    Vec::from_iter(arguments.iter().map(|it| parameters[it.position].name()))
}

/// What `load` gives, if it reads a local that is set in one place and otherwise only read.
fn sole_value_read_by(load: Value<'_>) -> Option<Value<'_>> {
    let local = load.source(Opcode::LLVMLoad)?;
    let mut users = local.source(Opcode::LLVMAlloca).map(|_| local.users())?;
    users.retain(|it| it.operation() != Some(Opcode::LLVMLoad));
    users.retain(|it| {
        !it.as_instruction()
            .is_some_and(|it| it.is_lifetime_marker())
    });
    let [store] = users[..] else {
        return None;
    };
    store.source(Opcode::LLVMStore).filter(|&it| it != local)
}
