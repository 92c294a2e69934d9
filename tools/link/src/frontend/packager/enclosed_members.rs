//! Has a launch copy the members of `this` that it maps apart from the others.
//!
//! ```text
//! block: ALLOC;  first, last: MEMBER_OF(block);  sum: TO | FROM   =>   …  sum: TO | FROM | MEMBER_OF(block)
//! ```
//!
//! clang maps the members that a target region names as one block, from the first to the last. One that is
//! reduced, `lastprivate` or named by a reference gets a map apart. If it lies within the block, libomptarget
//! takes it for present already, and release 23 copies it back from a wrong address. Legal since a construct
//! counts each storage once. Where the host's code cannot be rewritten or hides its addresses, a
//! [clause](super::final_values) does the rest.

use devicertl_llvm::{Module, Opcode, Value};

use super::launches::{Argument, IMPLICIT, Launch, is_first_private, is_member, member_of};
use super::whole_objects::THIS;
use crate::analysis::addresses::{root, without_constant_offset};

/// The names of the kernel's parameters that may be such.
pub fn of(host: &Module<'_>, launch: &Launch<'_, '_>) -> Vec<String> {
    let enclosed = Block::of(host, launch)
        .into_iter()
        .flat_map(|it| it.enclosed);
    Vec::from_iter(enclosed.map(|it| launch.kernel.parameters()[it.position].name()))
}

/// Makes those of `launch` part of their block. `has_clause` tells the names that were given a `map` clause.
/// False if there are none.
pub fn join(host: &Module<'_>, launch: &Launch<'_, '_>, has_clause: impl Fn(&str) -> bool) -> bool {
    let (Some(mut block), Some((_, mut types))) = (Block::of(host, launch), launch.map_types())
    else {
        return false;
    };
    // The clause for a local replaces its implicit map, but that for a member does not.
    let is_mapped_twice = |it: &Argument| {
        it.map_type & IMPLICIT != 0 && has_clause(&launch.kernel.parameters()[it.position].name())
    };
    (block.enclosed)
        .retain(|it| it.entry > block.entry && (block.is_certain || is_mapped_twice(it)));
    for argument in &block.enclosed {
        types[argument.entry] |= member_of(block.entry);
    }
    !block.enclosed.is_empty() && launch.set_map_types(&types)
}

/// The map that spans the members of `this`.
struct Block<'h> {
    entry: usize,
    enclosed: Vec<Argument<'h>>,
    /// A deferred launch hides its addresses, so there all objects count as enclosed.
    is_certain: bool,
}

impl<'h> Block<'h> {
    fn of(host: &Module<'_>, launch: &Launch<'h, '_>) -> Option<Self> {
        let entry = launch.entry_of(THIS)?;
        let (kernel, mut arguments, entries) =
            (launch.kernel, launch.arguments()?, launch.entries());
        let members = Vec::from_iter(entries.iter().filter(|it| is_member(it.map_type, entry)));
        members.first()?;
        let place = |address| origin(host, address);
        let block = (entries[entry].base.map(place)).zip(entries[entry].start.map(place));
        if let Some(((object, _), (_, first))) = block {
            let offset = |address| {
                Some(place(address))
                    .filter(|it| it.0 == object)
                    .map(|it| it.1)
            };
            let addresses = members.iter().flat_map(|it| [it.base, it.start]).flatten();
            let span = first..=addresses.filter_map(offset).max()?;
            let start = |it: &Argument<'h>| offset(root(entries[it.entry].start?));
            arguments.retain(|it| start(it).is_some_and(|start| span.contains(&start)));
        }
        arguments
            .retain(|it| kernel.pointee(it.position).is_some() && !is_first_private(it.map_type));
        Some(Self {
            entry,
            enclosed: arguments,
            is_certain: block.is_some(),
        })
    }
}

/// The pointer that `address` is a constant distance from, also by way of references, and that distance.
fn origin<'h>(host: &Module<'_>, address: Value<'h>) -> (Value<'h>, i64) {
    let (mut place, mut seen) = (without_constant_offset(address, host.layout()), Vec::new());
    while let Some(earlier) = sole_value_read_by(place.0).filter(|it| !seen.contains(it)) {
        let (base, more) = without_constant_offset(earlier, host.layout());
        place = (base, place.1.wrapping_add(more));
        seen.push(earlier);
    }
    place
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
