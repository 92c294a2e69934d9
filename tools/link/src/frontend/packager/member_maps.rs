//! The `map` clauses that a target region in a method lacks, for [a member](enclosed_members) or for
//! [the whole object](whole_objects).

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use devicertl_llvm::{Function, Module};
use devicertl_toolkit::Release;

use super::directive::Directive;
use super::enclosed_members;
use super::launches::Launch;
use super::source::Source;
use super::whole_objects::{self, THIS};

/// The kernels of `device`, each with a member or with `this`, which the host's code at `path` may not copy.
pub fn find<'m>(
    device: &'m Module<'_>,
    path: &Path,
    release: Release,
) -> Result<Vec<(Function<'m>, String)>> {
    let takes_this =
        |it: &Function| it.is_kernel() && it.parameters().iter().any(|it| it.name() == THIS);
    if !device.definitions().iter().any(takes_this) {
        return Ok(Vec::new());
    }
    let (host, mut found) = (device.context().parse(std::fs::read(path)?)?, Vec::new());
    for launch in Launch::all(&host, device) {
        let mut names = enclosed_members::of(&host, &launch);
        // An earlier release's host code cannot be rewritten, so its map would not stay implicit.
        names.extend(
            (release >= Release::CLANG_22 && whole_objects::is_needed(&launch))
                .then(|| THIS.into()),
        );
        found.extend(names.into_iter().map(|name| (launch.kernel, name)));
    }
    Ok(found)
}

/// The names for which `directive` could get such a clause, each with its item.
pub fn unmapped(source: &Source<'_>, directive: &Directive<'_>) -> BTreeMap<String, String> {
    let mapped = directive.variables(&["map"]);
    if !directive.combines(&["target"])
        || directive.moves_data()
        || mapped.iter().any(|it| it == THIS)
    {
        return BTreeMap::new();
    }
    let results = directive.items(&["reduction", "lastprivate"]).into_iter();
    let results = results.filter(|(name, _)| !mapped.contains(name));
    let items = results.map(|(name, range)| (name, source.text(range)));
    items.chain([(THIS.into(), "this[:1]".into())]).collect()
}
