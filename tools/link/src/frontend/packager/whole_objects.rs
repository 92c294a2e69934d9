//! Maps all of `*this` for a target region that names some of its members and calls a method.
//!
//! ```text
//! #pragma omp target             =>   #pragma omp target map(tofrom : this[:1])
//! x = size + weight(0);               x = size + weight(0);
//! ```
//!
//! clang maps only the members that the region names, so the method would read past them. Legal since OpenMP
//! gives an unmapped member that meaning. The map stays implicit, so that a part which is present will do.

use devicertl_llvm::{Call, Function, Opcode, Value, closure};
use rustc_hash::FxHashSet;

use super::launches::{FROM, IMPLICIT, Launch, TO, is_member, member_of};
use crate::analysis::addresses::root;
use crate::analysis::scalars::{ScalarCopy, region_parts};
use crate::ir::kernel::parts_from;
use crate::ir::names::is_named;

pub const THIS: &str = "this";

/// Whether `launch` needs that clause.
pub fn is_needed(launch: &Launch<'_, '_>) -> bool {
    let Some(entry) = launch.entry_of(THIS) else {
        return false;
    };
    let entries = launch.entries();
    let own = &entries[entry];
    let is_one_member =
        own.map_type & IMPLICIT != 0 && (own.start.is_none() || own.start != own.base);
    let mut members = entries.iter().filter(|it| is_member(it.map_type, entry));
    (is_one_member || members.any(|it| it.map_type & IMPLICIT != 0))
        && reaches_other_members(launch.kernel)
}

/// Marks the map that the clause has given to `launch`. False if there is none.
pub fn keep_implicit(launch: &Launch<'_, '_>) -> bool {
    let (Some(entry), Some((_, mut types))) = (launch.entry_of(THIS), launch.map_types()) else {
        return false;
    };
    types[entry] |= IMPLICIT;
    let whole = TO | FROM | member_of(entry);
    (types.iter_mut().filter(|it| **it == whole)).for_each(|it| *it |= IMPLICIT);
    launch.set_map_types(&types)
}

/// Whether `kernel` may use `this` for more than the members that its constructs name.
fn reaches_other_members(kernel: Function<'_>) -> bool {
    let parts = [parts_from(kernel, kernel), region_parts(kernel)].concat();
    let (mut pending, mut seen) = (parts.clone(), FxHashSet::from_iter(parts.clone()));
    while let Some(function) = pending.pop() {
        for object in objects_in(function) {
            for user in object.users() {
                let method = user
                    .as_call()
                    .and_then(|call| method_called_on(object, call));
                pending.extend(method.filter(|&it| seen.insert(it)));
                let is_capture = user.operation() == Some(Opcode::LLVMStore)
                    && is_named(&root(user.operand(1)).name(), "captured_vars_addrs");
                let is_step = user.operation() == Some(Opcode::LLVMGetElementPtr);
                let is_mapped = parts.contains(&function) && (is_capture || is_step);
                if method.is_none() && !is_mapped && !is_base(user) {
                    return true;
                }
            }
        }
    }
    false
}

/// The values of `this` in `function`, and of its base classes.
fn objects_in(function: Function<'_>) -> impl Iterator<Item = Value<'_>> {
    let home = ScalarCopy::of(function, THIS).map(|it| it.first_store.operand(1));
    let mut reads = home.map(Value::users).unwrap_or_default();
    reads.retain(|it| it.operation() == Some(Opcode::LLVMLoad));
    let all = closure(reads, |object| {
        Vec::from_iter(object.users().into_iter().filter(|&it| is_base(it)))
    });
    all.into_iter()
}

/// A base class lies at an offset in bytes, and a member has two indices.
fn is_base(address: Value<'_>) -> bool {
    address.operation() == Some(Opcode::LLVMGetElementPtr) && address.operands().count() == 2
}

/// The callee, if it is in sight and gets `object` only as its `this`.
fn method_called_on<'m>(object: Value<'m>, call: Call<'m>) -> Option<Function<'m>> {
    let callee = call
        .target()
        .filter(|&it| it.is_defined() && ScalarCopy::of(it, THIS).is_some())?;
    let (parameters, mut arguments) = (
        callee.parameters(),
        call.arguments().into_iter().enumerate(),
    );
    let is_this = |at: usize| parameters.get(at).is_some_and(|it| it.name() == THIS);
    arguments
        .all(|(at, it)| it != object || is_this(at))
        .then_some(callee)
}
