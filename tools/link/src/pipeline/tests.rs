//! The structure of the step. `ptx-tests/passes` tests what each pass does.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::*;

const PASS_STAGES: [&str; 8] = [
    "frontend", "repair", "lower", "program", "unit", "spmd", "tune", "amd",
];

/// The modules of the crate that the sources at `path` name.
fn imports(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries
            .flat_map(|entry| imports(&entry.unwrap().path()))
            .collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let paths = text.split("crate::").skip(1);
    let first_names = paths.flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => Vec::from_iter(list.split('}').next().unwrap().split(',')),
        None => vec![rest],
    });
    let name = |text: &str| {
        text.trim()
            .split(|it: char| !it.is_alphanumeric() && it != '_')
            .next()
            .map(String::from)
    };
    first_names.filter_map(name).collect()
}

#[test]
fn a_stage_imports_only_earlier_ones() {
    let allows = |stage: &str, others: &[&str]| {
        let used = imports(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("src")
                .join(stage),
        );
        let is_allowed = |it: &&String| {
            [stage, "options", "fault"]
                .iter()
                .chain(others)
                .any(|own| own == it)
        };
        assert!(!used.is_empty(), "{stage} imports nothing");
        let forbidden = Vec::from_iter(used.iter().filter(|it| !is_allowed(it)));
        assert!(forbidden.is_empty(), "{stage} imports {forbidden:?}");
    };
    allows("ir", &[]);
    allows("analysis", &["ir"]);
    for stage in PASS_STAGES {
        allows(stage, &["ir", "analysis"]);
    }
    allows("emit", &["ir", "analysis", "pipeline", "inputs", "imports"]);
}

#[test]
fn the_table_has_distinct_names_and_needs_only_its_own() {
    let names = BTreeSet::from_iter(PASSES.iter().map(|pass| pass.name));
    assert_eq!(names.len(), PASSES.len());
    assert!(
        PASSES
            .iter()
            .flat_map(|pass| pass.needs)
            .all(|it| names.contains(it))
    );
}

#[test]
fn a_pass_goes_with_one_that_it_needs() {
    let runs = |name, options: &PassOptions| Pass::named(name).unwrap().is_enabled(options);
    let without = |name: &str| PassOptions {
        disabled: vec![name.into()],
        ..PassOptions::default()
    };
    assert!(!runs("thread-teams", &without("split-units")));
    assert!(runs("thread-teams", &without("batches")));
    assert!(check(&without("optimize")).is_err() && check(&without("no-such-pass")).is_err());
    let reference = PassOptions {
        is_reference: true,
        ..PassOptions::default()
    };
    assert!(
        PASSES
            .iter()
            .all(|it| it.is_enabled(&reference) == (it.kind != Kind::Optimization))
    );
}
