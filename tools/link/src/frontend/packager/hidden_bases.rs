//! Finds the bases that are not public, which a `dynamic_cast` must not reach.
//!
//! Device code has no type information, so this reads the host's, in the layout of the Itanium C++ ABI.

use std::collections::BTreeSet;

use devicertl_llvm::{Module, Value, Variable, closure};

use crate::ir::source_facts::Pair;

/// How the mangled names of a class's virtual tables and of its type information start.
const TABLES: &str = "_ZTV";
const TYPE_INFORMATION: &str = "_ZTI";
/// The bit of a base's flags that says that it is public.
const PUBLIC: i64 = 2;

/// Each class that `device` has tables for, with each of its bases to which no way is public.
pub fn find(device: &Module<'_>, host: &Module<'_>) -> BTreeSet<Pair> {
    let tables = device.variables().into_iter().map(|it| it.name());
    let classes =
        tables.filter_map(|it| Some(format!("{TYPE_INFORMATION}{}", it.strip_prefix(TABLES)?)));
    let mut hidden = BTreeSet::new();
    for class in classes.filter_map(|name| host.variable(&name)) {
        let reached = |is_open: fn(bool) -> bool| {
            closure([class], |class| {
                let bases = bases_of(class).into_iter();
                Vec::from_iter(
                    bases.filter_map(|(base, is_public)| is_open(is_public).then_some(base)),
                )
            })
        };
        let bases = &reached(|_| true) - &reached(|is_public| is_public);
        hidden.extend(bases.iter().map(|base| (class.name(), base.name())));
    }
    hidden
}

/// The direct bases, and whether each is public. A sole public base has no flags after it.
fn bases_of(class: Variable<'_>) -> Vec<(Variable<'_>, bool)> {
    let fields = Vec::from_iter(class.initial_value().into_iter().flat_map(Value::operands));
    let base = |at: usize| {
        let base = fields[at].as_variable()?;
        let flags = fields.get(at + 1).and_then(|flags| flags.as_integer());
        (base.name().starts_with(TYPE_INFORMATION))
            .then_some((base, flags.is_none_or(|it| it & PUBLIC != 0)))
    };
    (0..fields.len()).filter_map(base).collect()
}
