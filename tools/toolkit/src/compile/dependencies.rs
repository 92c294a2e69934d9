//! The rules for `make` that clang writes with `-M` and its relatives.
//!
//! clang reads a source once for the host and once for each GPU, and each run would overwrite the
//! rule of the last. So only the host's run writes it, and the device's headers are added afterwards.

use crate::Runtime;
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::Path;

/// For the device's front end, which would not accept a file without a target.
pub const DISCARD_OPTION: &str = "-Wp,-dependency-file,/dev/null,-MT,unused";

/// What the device's compile of each source has read.
pub struct DeviceDependencies<'a> {
    /// Rules as clang prints them.
    pub rules: &'a [u8],
    /// Whether each header gets an empty rule of its own, as with `-MP`.
    pub has_phony_targets: bool,
}

impl DeviceDependencies<'_> {
    /// `host`, with the headers added to the rule of each source that only the device has read.
    pub fn merged(&self, host: &[u8]) -> Vec<u8> {
        let (mut merged, mut added) = (Vec::new(), Vec::new());
        for rule in rules(host) {
            merged.extend(rule);
            let own = prerequisites(rule);
            let mut named = HashSet::<_>::from_iter(own.iter().copied());
            // Targets may differ between the two runs, but the first prerequisite is the source.
            let all = rules(self.rules).map(prerequisites);
            let matching = all.filter(|files| files.first().is_some_and(|it| own.contains(it)));
            for file in matching.flatten() {
                if !Runtime::is_header(file) && named.insert(file) {
                    merged.extend([b" \\\n  ", file].concat());
                    added.push(file);
                }
            }
            merged.push(b'\n');
        }
        if self.has_phony_targets {
            merged.extend(added.into_iter().flat_map(|it| [it, b":\n"].concat()));
        }
        merged
    }

    /// Adds them to the host's rules in `file`, which may be `-` for standard output.
    pub fn add_to(&self, file: &Path) -> Result<()> {
        let add = || {
            if file.is_file() {
                return fs::write(file, self.merged(&fs::read(file)?));
            }
            // What has gone into a stream cannot be edited, but `make` joins the rules of a target.
            let start = |rule: &[u8]| {
                let (targets, files) = split(rule);
                Some([&targets.join(&b' ')[..], b" ", files.first()?, b"\n"].concat())
            };
            let starts = Vec::from_iter(rules(self.rules).filter_map(start).flatten());
            match file == "-" {
                true => std::io::stdout().write_all(&self.merged(&starts)),
                false => fs::write(file, self.merged(&starts)),
            }
        };
        add().with_context(|| format!("cannot add the device's headers to {}", file.display()))
    }
}

/// The parts of `text` between those `separators` that no backslash escapes.
fn unescaped_split<'a>(text: &'a [u8], separators: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut previous = 0;
    text.split(move |&byte| {
        std::mem::replace(&mut previous, byte) != b'\\' && separators.contains(&byte)
    })
}

fn rules(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    unescaped_split(text, b"\n").filter(|rule| !rule.is_empty())
}

/// The targets of `rule`, with the colon, and its prerequisites. All keep their escapes.
fn split(rule: &[u8]) -> (Vec<&[u8]>, Vec<&[u8]>) {
    let words = unescaped_split(rule, b" ").filter(|word| !matches!(*word, b"" | b"\\\n"));
    let mut targets = Vec::from_iter(words);
    let colon = targets.iter().position(|word| word.ends_with(b":"));
    let files = targets.split_off(colon.map_or(targets.len(), |at| at + 1));
    (targets, files)
}

fn prerequisites(rule: &[u8]) -> Vec<&[u8]> {
    split(rule).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_gains_the_headers_of_its_own_source_once() {
        let device = DeviceDependencies {
            rules: b"x: a.c both.h \\\n  my\\ gpu.h\nmy\\ gpu.h:\nx: a.c my\\ gpu.h\nx: b.c b.h\n",
            has_phony_targets: true,
        };
        let merged = device.merged(b"a.o \\\n a.d: a.c \\\n  both.h\n\nboth.h:\nb.o: b.c b.h\n");
        assert_eq!(
            String::from_utf8_lossy(&merged),
            "a.o \\\n a.d: a.c \\\n  both.h \\\n  my\\ gpu.h\nboth.h:\nb.o: b.c b.h\nmy\\ gpu.h:\n"
        );
    }
}
