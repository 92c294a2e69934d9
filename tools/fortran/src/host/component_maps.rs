//! Maps a component that lies behind an allocatable or a pointer as a variable of its own.
//!
//! ```text
//! map(%q) members(%q.data, %q(e).v, %q(e).v.data)   =>   map(%q) members(%q.data); map(%q(e).v) members(%q(e).v.data)
//! ```
//!
//! flang makes each a member of the outermost variable, although it is not inside that. libomptarget then
//! neither copies the component's descriptor nor counts its references. What only leads to the component is
//! neither copied back nor deleted with it. Legal since the same storage is mapped, outermost first.

use anyhow::Result;

use crate::mlir::{Module, Value, list};
use crate::omp::{Construct, MAPPING_CONSTRUCTS, Map};
use crate::scope::rewrite_maps;

/// An entry, and its path of components from the outermost variable.
type Member = (Value, String);

pub fn run(module: &mut Module) -> Result<()> {
    // `target update`, the last, maps nothing.
    rewrite_maps(module, &MAPPING_CONSTRUCTS[..4], |construct, _, _| {
        for parent in Vec::from_iter(construct.entries.iter().map(|it| it.map.clone())) {
            split(construct, &parent);
        }
        Ok(())
    })
}

fn is_inside(inner: &Member, outer: &Member) -> bool {
    inner != outer && list(&inner.1).starts_with(&list(&outer.1))
}

fn split(construct: &mut Construct, parent: &Map) {
    let members = parent.members();
    let is_data = |it: &&Member| construct.entry(&it.0).is_some_and(Map::is_indirect);
    let data = Vec::from_iter(members.iter().filter(is_data).cloned());
    let (mut behind, kept): (Vec<_>, Vec<_>) = members
        .iter()
        .cloned()
        .partition(|it| data.iter().any(|outer| is_inside(it, outer)));
    if behind.is_empty() {
        return;
    }
    behind.sort_by_key(|it| list(&it.1).len());
    construct.change(parent.value(), |map| map.set_members(&kept));
    for member in &behind {
        let is_own =
            |it: &&Member| is_inside(it, member) && list(&it.1).len() == list(&member.1).len() + 1;
        if let Some((own, _)) = data.iter().find(is_own) {
            construct.change(&member.0, |map| {
                map.set_members(&[(own.clone(), "[0]".into())])
            });
        }
        construct.move_last(&member.0);
    }
    for member in members.iter().map(|it| &it.0).chain([parent.value()]) {
        let path = members.iter().find(|it| it.0 == *member);
        let leads_on = path.is_none_or(|outer| members.iter().any(|it| is_inside(it, outer)));
        if leads_on {
            construct.change(member, |map| {
                map.set_flags(&map.flags().without(&["from", "del"]))
            });
        }
    }
}
