//! Keeps a launch from copying an object back into read-only memory, at which the host would crash.
//!
//! ```text
//! store @.offload_maptypes, %field   =>   %is = call @__devicertl_is_read_only(%object)
//!                                         %own[k] = select %is, TO, TO | FROM; store %own, %field
//! ```
//!
//! Up to OpenMP 5.2, a `const` object that no clause names is mapped `tofrom`. Legal since a valid program
//! cannot have changed such an object. In C++, only the running program knows where a reference, `this`
//! or an `extern` object lies.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Linkage, Module, Opcode, Value};
use rustc_hash::FxHashMap;

use super::launches::{Entry, FROM, IMPLICIT, Launch};
use crate::analysis::addresses::root;
use crate::ir::calls::SLOT_BYTES;

const IS_READ_ONLY: &str = "__devicertl_is_read_only";

enum Place {
    Writable,
    ReadOnly,
    Unknown,
}

impl Place {
    /// Where the object lies that `entry` may copy back.
    fn of(entry: &Entry<'_>, is_cxx: bool) -> Self {
        let object = entry.start.map(root);
        match object.and_then(Value::as_variable) {
            _ if entry.map_type & FROM == 0 => Self::Writable,
            Some(it) if it.never_changes() => Self::ReadOnly,
            _ if entry.map_type & IMPLICIT == 0 || object.is_some() && !is_cxx => Self::Writable,
            Some(it) if it.is_defined() => Self::Writable,
            _ if object.and_then(Value::operation) == Some(Opcode::LLVMAlloca) => Self::Writable,
            _ => Self::Unknown,
        }
    }
}

/// Changes the launches of the kernels of `device` that need it. False if none does.
pub fn protect(host: &mut Module<'_>, device: &Module<'_>) -> Result<bool> {
    let is_cxx = device.is_cxx();
    let is_at_risk = |launch: &Launch| {
        let mut entries = launch.entries().into_iter();
        entries.any(|it| !matches!(Place::of(&it, is_cxx), Place::Writable))
    };
    if !Launch::all(host, device).iter().any(is_at_risk) {
        return Ok(false);
    }
    let addition = host.context().parse(include_str!("read_only_objects.ll"))?;
    addition.target_like(host);
    host.absorb(addition)?;
    let test = host.function(IS_READ_ONLY).expect("it was just added");
    test.set_linkage(Linkage::Internal);
    for launch in Launch::all(host, device).into_iter().filter(is_at_risk) {
        compute_map_types(host, &launch, test, is_cxx);
    }
    Ok(true)
}

fn compute_map_types<'h>(
    host: &'h Module<'_>,
    launch: &Launch<'h, '_>,
    test: Function<'h>,
    is_cxx: bool,
) -> Option<()> {
    let (store, starts, entries) = (launch.map_types()?.0, launch.starts()?, launch.entries());
    let (builder, word) = (Builder::before(store), host.context().integer(64));
    let types = store.function().add_local(word.array(entries.len() as u64));
    // The members of `this` lie in one object, which is tested once.
    let mut answers = FxHashMap::default();
    for (offset, entry) in (0..).step_by(SLOT_BYTES as usize).zip(entries) {
        let [whole, kept] = [0, FROM].map(|bit| word.constant((entry.map_type & !bit) as u64));
        let ask = || {
            let start = builder.load(host.context().pointer(), builder.offset(starts, offset));
            builder.call(test, &[start.value()]).value()
        };
        let map_type = match (Place::of(&entry, is_cxx), entry.start) {
            (Place::Writable, _) => whole,
            (Place::ReadOnly, _) => kept,
            (Place::Unknown, None) => builder.select(ask(), kept, whole),
            (Place::Unknown, Some(start)) => {
                builder.select(*answers.entry(root(start)).or_insert_with(ask), kept, whole)
            }
        };
        builder.store(map_type, builder.offset(types.value(), offset));
    }
    store.set_operand(0, types.value());
    Some(())
}
