//! The functions whose frame grows at run time. The machine code has no record of that, but the PTX has.

use std::collections::{HashMap, HashSet};

/// The functions of a `unit` of PTX that have an `alloca`, and those that name one of them, since
/// `ptxas` may have inlined it there.
pub fn allocating_functions(unit: &str) -> HashSet<&str> {
    let mut found = HashSet::new();
    if !unit.contains("alloca.") {
        return found;
    }
    let (mut function, mut pending, mut users) = (None, Vec::new(), HashMap::<_, Vec<_>>::new());
    for line in unit.lines().filter_map(|line| line.split("//").next()) {
        if let Some(name) = declared_function(line) {
            function = Some(name);
        } else if let Some(function) = function {
            for word in line.split([' ', '\t', ',', ';', '{']) {
                match word.starts_with("alloca.") {
                    true => pending.push(function),
                    false => users.entry(word).or_default().push(function),
                }
            }
        }
    }
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(users.get(function).into_iter().flatten());
        }
    }
    found
}

/// The name in a line such as `.visible .func (.param .b32 result) name(`.
fn declared_function(line: &str) -> Option<&str> {
    let (_, rest) = (line.split_once(".entry ")).or_else(|| line.split_once(".func "))?;
    let rest = match rest.trim_start().strip_prefix('(') {
        Some(result) => result.split_once(')')?.1,
        None => rest,
    };
    rest.trim_start().split(['(', ' ', '\t', ';']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_allocates_too_and_a_neighbour_does_not() {
        let unit = ".visible .entry caller(\n)\n{\n\tcall.uni (r), grows$1, ();\n}\n\
            .func  (.param .b32 r) grows$1()\n{\n\talloca.u64 \t%rd1, 8, 16;\n}\n\
            .weak .func neighbour()\n{\n\tret; // alloca.u64, grows$1\n}\n";
        assert_eq!(allocating_functions(unit), ["caller", "grows$1"].into());
    }
}
